#include "symbols/helper_process.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "base/clock.hpp"
#include "symbols/records.hpp"

namespace corebusy {
namespace {

constexpr size_t max_parcel_files = 2;

struct alignas(cmsghdr) FileList {
  std::array<char, CMSG_SPACE(max_parcel_files * sizeof(int))> bytes{};
};

[[noreturn]] void run_helper(const char* name, void (*serve)(int), int inherited_socket) noexcept {
  // Above the standard descriptors, so that no stray message is written to it.
  constexpr int socket = 3;
  dup2(inherited_socket, socket);
  close_range(0, socket - 1, 0);
  close_range(socket + 1, ~0U, 0);
  prctl(PR_SET_NAME, name);
  if (chdir("/") == 0) serve(socket);
  _exit(0);
}

void wait_until_readable(const Fd& file, int timeout_ms) {
  pollfd readable{.fd = file.get(), .events = POLLIN};
  poll(&readable, 1, timeout_ms);
}

}  // namespace

bool send_parcel(int socket, std::string bytes, std::span<const Fd> files) {
  iovec content{bytes.data(), bytes.size()};
  msghdr message{.msg_iov = &content, .msg_iovlen = 1};
  std::string numbers;
  for (const Fd& file : files) numbers += bytes_of(file.get());
  FileList list;
  if (!numbers.empty()) {
    message.msg_control = &list;
    message.msg_controllen = CMSG_SPACE(numbers.size());
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    *header = {CMSG_LEN(numbers.size()), SOL_SOCKET, SCM_RIGHTS};
    std::ranges::copy(numbers, CMSG_DATA(header));
  }
  return bytes.size() <= max_parcel_bytes && sendmsg(socket, &message, MSG_NOSIGNAL) >= 0;
}

std::optional<Parcel> receive_parcel(int socket, int flags, bool* lacks_files) {
  std::array<char, max_parcel_bytes> bytes;
  iovec content{bytes.data(), bytes.size()};
  FileList list;
  msghdr message{
      .msg_iov = &content, .msg_iovlen = 1, .msg_control = &list, .msg_controllen = sizeof list};
  const ssize_t size = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
  if (size <= 0) return Parcel();
  Parcel parcel{std::string(bytes.data(), size)};
  if (cmsghdr* header = CMSG_FIRSTHDR(&message)) {
    const std::string_view numbers(reinterpret_cast<const char*>(CMSG_DATA(header)),
                                   header->cmsg_len - CMSG_LEN(0));
    for (const int number : records_in<int>(numbers)) parcel.files.emplace_back(number);
  }
  if (lacks_files != nullptr) *lacks_files = (message.msg_flags & MSG_CTRUNC) != 0;
  return parcel;
}

bool HelperProcess::start(const char* name, void (*serve)(int socket)) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return false;
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  const timeval patience{.tv_usec = 250'000};
  setsockopt(ours.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  try {
    // A child of the main thread would be measured as part of the wrapped command.
    std::thread([&] {
      pid_ = fork();
      if (pid_ == 0) run_helper(name, serve, theirs.get());
    }).join();
  } catch (const std::system_error&) {
    pid_ = -1;
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (pid_ <= 0) return false;
  process_ = Fd(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  socket_ = std::move(ours);
  return true;
}

void HelperProcess::stop() {
  constexpr int longest_wait_ms = 50;
  if (!socket_) return;
  syscall(SYS_pidfd_send_signal, process_.get(), SIGKILL, nullptr, 0);
  socket_ = Fd();
  // If one of its threads has stalled, the helper process ends only when the file system answers.
  wait_until_readable(process_, longest_wait_ms);
  waitpid(pid_, nullptr, WNOHANG);
}

uint64_t HelperProcess::cpu_time_ns() const {
  clockid_t cpu_clock{};
  return socket_ && clock_getcpuclockid(pid_, &cpu_clock) == 0 ? clock_ns(cpu_clock) : 0;
}

void HelperProcess::wait_for_parcel(int timeout_ms) const {
  wait_until_readable(socket_, timeout_ms);
}

}  // namespace corebusy
