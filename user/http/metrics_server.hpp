#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>

#include "base/event_loop.hpp"

struct bufferevent;
struct evhttp;
struct evhttp_request;

namespace corebusy {

// Answers GET /metrics. It never blocks, so a slow client holds up nothing but itself.
class MetricsServer {
 public:
  struct Reply {
    int status = 200;
    const char* content_type = "text/plain; charset=utf-8";
    std::string body;
  };
  struct Request {
    std::map<std::string, std::string> parameters;
    int socket = -1;                   // readable if the client goes away; open until the reply
    std::function<void(Reply)> reply;  // to be called once, while the server lives
  };

  // `address` is "HOST:PORT" with a numeric host, or just a port, which means loopback.
  MetricsServer(EventLoop& loop, std::string_view address, std::function<std::string()> metrics);
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;
  ~MetricsServer();

  // Hands GET requests for a second path to `take`. No time limit runs until their replies.
  void answer_later(const char* path, std::function<void(Request)> take);

  // With the port that the kernel chose, if it was 0.
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  struct Connection {
    bufferevent* stream;
    uint64_t deadline_ns;
  };

  void listen(std::string_view address);
  bufferevent* accept();
  void answer(evhttp_request* request);
  void hand_over(evhttp_request* request);
  void enforce_limits();

  EventLoop& loop_;
  std::function<std::string()> metrics_;
  std::unique_ptr<evhttp, void (*)(evhttp*)> http_;
  std::string address_;
  std::list<Connection> connections_;  // the one that has waited longest first
  std::list<Connection> awaiting_reply_;
  std::function<void(Request)> take_;
  Alarm sweep_;
};

}  // namespace corebusy
