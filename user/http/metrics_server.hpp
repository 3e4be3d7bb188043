#pragma once

#include <list>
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
  // `address` is "HOST:PORT" with a numeric host, or just a port, which means loopback.
  MetricsServer(EventLoop& loop, std::string_view address, std::function<std::string()> metrics);
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;
  ~MetricsServer();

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
  void enforce_limits();

  EventLoop& loop_;
  std::function<std::string()> metrics_;
  std::unique_ptr<evhttp, void (*)(evhttp*)> http_;
  std::string address_;
  std::list<Connection> connections_;  // the one that has waited longest first
  Alarm sweep_;
};

}  // namespace corebusy
