#include "http/metrics_server.hpp"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <optional>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "http/address.hpp"

namespace corebusy {
namespace {

constexpr size_t most_connections = 64;
constexpr size_t most_header_bytes = 8192;
constexpr uint64_t request_time_ns = 10'000'000'000;

// libevent's HTTP server clears a stream's callbacks when it is done with the connection.
bool is_closed(bufferevent* stream) {
  bufferevent_event_cb on_event = nullptr;
  bufferevent_getcb(stream, nullptr, nullptr, &on_event, nullptr);
  return on_event == nullptr;
}

// Connections inherit these from the listener.
void set_socket_options(int listener) {
  const auto set = [&](int level, int name, int value) {
    setsockopt(listener, level, name, &value, sizeof(value));
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);  // else the end of a long answer waits 40 ms for a delayed ACK
  // Left to itself, the kernel buffers megabytes for each client that asks and never reads.
  set(SOL_SOCKET, SO_SNDBUF, 64 << 10);
  set(SOL_SOCKET, SO_RCVBUF, 2 * most_header_bytes);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, request_time_ns / 1'000'000);  // holds after we close, too
}

// An ordinary close would leave unsent answers in the kernel, beyond our limit on connections.
void drop_unsent_answers_on_close(int socket) {
  int unsent = 0;
  const linger reset{.l_onoff = 1, .l_linger = 0};
  if (ioctl(socket, SIOCOUTQ, &unsent) == 0 && unsent > 0)
    setsockopt(socket, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
}

bufferevent* stream_of(evhttp_request* request) {
  return evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
}

std::optional<std::map<std::string, std::string>> parameters_of(evhttp_request* request) {
  const char* query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
  evkeyvalq pairs{};
  if (evhttp_parse_query_str(query != nullptr ? query : "", &pairs) != 0) return std::nullopt;
  std::map<std::string, std::string> parameters;
  for (const evkeyval* pair = pairs.tqh_first; pair != nullptr; pair = pair->next.tqe_next)
    parameters[pair->key] = pair->value;
  evhttp_clear_headers(&pairs);
  return parameters;
}

void send_reply(evhttp_request* request, const MetricsServer::Reply& reply) {
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", reply.content_type);
  evbuffer_add(evhttp_request_get_output_buffer(request), reply.body.data(), reply.body.size());
  evhttp_send_reply(request, reply.status, nullptr, nullptr);
}

}  // namespace

MetricsServer::MetricsServer(EventLoop& loop, std::string_view address,
                             std::function<std::string()> metrics)
    : loop_(loop),
      metrics_(std::move(metrics)),
      http_(evhttp_new(loop.base()), evhttp_free),
      sweep_(loop, [this] { enforce_limits(); }) {
  if (!http_) throw system_error("cannot start the HTTP server");
  event_set_log_callback([](int, const char*) {});  // libevent would log what clients send
  evhttp_set_max_headers_size(http_.get(), most_header_bytes);
  evhttp_set_max_body_size(http_.get(), 0);
  evhttp_set_allowed_methods(http_.get(), EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
  evhttp_set_bevcb(
      http_.get(),
      [](event_base*, void* self) { return static_cast<MetricsServer*>(self)->accept(); }, this);
  const auto deliver = [](evhttp_request* request, void* self) {
    auto* server = static_cast<MetricsServer*>(self);
    server->loop_.guarded([&] { server->answer(request); });
  };
  evhttp_set_cb(http_.get(), "/metrics", deliver, this);
  const auto point_the_way = [](evhttp_request* request, void*) {
    evhttp_send_error(request, HTTP_NOTFOUND, "Not Found; try /metrics");
  };
  evhttp_set_gencb(http_.get(), point_the_way, nullptr);
  listen(address);
}

MetricsServer::~MetricsServer() {
  http_.reset();
  connections_.splice(connections_.end(), awaiting_reply_);
  for (const Connection& connection : connections_) bufferevent_decref(connection.stream);
}

void MetricsServer::listen(std::string_view address) {
  SocketAddress local = parse_address(address);
  evconnlistener* listener =
      evconnlistener_new_bind(loop_.base(), nullptr, nullptr,
                              LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                              most_connections, &local.any, sizeof(local));
  if (listener == nullptr) {
    const int code = errno;
    throw Error("cannot listen on " + address_text(local) + ": " + error_text(code) +
                "; choose another with --listen");
  }
  evhttp_bind_listener(http_.get(), listener);
  set_socket_options(evconnlistener_get_fd(listener));
  socklen_t size = sizeof(local);
  getsockname(evconnlistener_get_fd(listener), &local.any, &size);
  address_ = address_text(local);
}

// libevent limits neither the number of connections nor a request's whole time, so we keep a list.
bufferevent* MetricsServer::accept() {
  enforce_limits();
  bufferevent* stream = bufferevent_socket_new(loop_.base(), -1, 0);
  if (stream == nullptr) return nullptr;
  bufferevent_setwatermark(stream, EV_READ, 0, 2 * most_header_bytes);  // for pipelined requests
  bufferevent_incref(stream);
  connections_.push_back({stream, clock_ns() + request_time_ns});
  if (connections_.size() == 1) sweep_.set(connections_.front().deadline_ns);
  return stream;
}

void MetricsServer::enforce_limits() {
  const uint64_t now_ns = clock_ns();
  const auto release = [](const Connection& connection) {
    return is_closed(connection.stream) && (bufferevent_decref(connection.stream), true);
  };
  connections_.remove_if(release);
  // The oldest gives way, so that stalled clients cannot lock out a scrape.
  while (!connections_.empty() &&
         (connections_.size() >= most_connections || connections_.front().deadline_ns <= now_ns)) {
    bufferevent* stream = connections_.front().stream;
    connections_.pop_front();
    drop_unsent_answers_on_close(bufferevent_getfd(stream));
    bufferevent_trigger_event(stream, BEV_EVENT_READING | BEV_EVENT_ERROR, 0);
    bufferevent_decref(stream);
  }
  if (!connections_.empty()) sweep_.set(connections_.front().deadline_ns);
}

void MetricsServer::answer(evhttp_request* request) {
  if (const auto own = std::ranges::find(connections_, stream_of(request), &Connection::stream);
      own != connections_.end()) {
    own->deadline_ns = clock_ns() + request_time_ns;
    connections_.splice(connections_.end(), connections_, own);
  }
  const bool wants_body = evhttp_request_get_command(request) == EVHTTP_REQ_GET;
  send_reply(request,
             {HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", wants_body ? metrics_() : ""});
}

void MetricsServer::answer_later(const char* path, std::function<void(Request)> take) {
  take_ = std::move(take);
  const auto deliver = [](evhttp_request* request, void* self) {
    auto* server = static_cast<MetricsServer*>(self);
    server->loop_.guarded([&] { server->hand_over(request); });
  };
  evhttp_set_cb(http_.get(), path, deliver, this);
}

void MetricsServer::hand_over(evhttp_request* request) {
  if (evhttp_request_get_command(request) != EVHTTP_REQ_GET)
    return send_reply(request, {.status = HTTP_BADMETHOD});
  auto parameters = parameters_of(request);
  const auto own = std::ranges::find(connections_, stream_of(request), &Connection::stream);
  if (!parameters || own == connections_.end())
    return send_reply(
        request, {.status = HTTP_BADREQUEST, .body = "bad query; write it like ?seconds=30\n"});
  awaiting_reply_.splice(awaiting_reply_.end(), connections_, own);
  take_({std::move(*parameters), bufferevent_getfd(own->stream),
         [this, request, own](const Reply& reply) {
           own->deadline_ns = clock_ns() + request_time_ns;
           connections_.splice(connections_.end(), awaiting_reply_, own);
           sweep_.set(connections_.front().deadline_ns);
           send_reply(request, reply);
         }});
}

}  // namespace corebusy
