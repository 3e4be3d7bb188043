#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/fd.hpp"

namespace corebusy {

// A message with descriptors.
struct Parcel {
  std::string bytes;
  std::vector<Fd> files;
};

inline constexpr size_t max_parcel_bytes = size_t{128} << 10;

// `bytes` must not be empty. It takes up to two files.
bool send_parcel(int socket, std::string bytes, std::span<const Fd> files = {});
// Nothing if no message is waiting; no bytes if the other side has gone. `lacks_files` is set if
// we are out of descriptors.
std::optional<Parcel> receive_parcel(int socket, int flags, bool* lacks_files = nullptr);

// A fork of ourselves that holds none of our descriptors but a socket to us, and takes no signals.
class HelperProcess {
 public:
  HelperProcess() = default;
  ~HelperProcess() { stop(); }
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;

  // The process ends when `serve` returns.
  bool start(const char* name, void (*serve)(int socket));
  void stop();

  [[nodiscard]] bool is_running() const { return static_cast<bool>(socket_); }
  [[nodiscard]] int socket() const { return socket_.get(); }
  [[nodiscard]] uint64_t cpu_time_ns() const;
  void wait_for_parcel(int timeout_ms) const;

 private:
  Fd socket_;
  Fd process_;
  int pid_ = 0;
};

}  // namespace corebusy
