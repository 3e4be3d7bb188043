#include "symbols/file_helper.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <optional>
#include <thread>

#include "base/clock.hpp"
#include "symbols/records.hpp"

namespace corebusy {
namespace {

// A job has stalled once the helper has done nothing for the first time, or it has had the second.
constexpr uint64_t max_standstill_ns = 250'000'000;
constexpr uint64_t max_errand_ns = 3'000'000'000;
constexpr int wait_step_ms = 25;
constexpr size_t max_pending_errands = 512;
constexpr ptrdiff_t max_overdue_per_device = 8;
constexpr int max_helper_starts = 8;
constexpr size_t max_parcel_bytes = 8192;
constexpr size_t max_parcel_files = 2;

// Each message begins with this. The helper is a fork, so it has the job at the same address.
struct Envelope {
  uint64_t number;
  FileHelper::Job job;
};

struct alignas(cmsghdr) FileList {
  std::array<char, CMSG_SPACE(max_parcel_files * sizeof(int))> bytes{};
};

bool send_parcel(int socket, const Envelope& envelope, const Parcel& parcel) {
  std::string bytes = bytes_of(envelope) + parcel.bytes;
  iovec content{bytes.data(), bytes.size()};
  msghdr message{.msg_iov = &content, .msg_iovlen = 1};
  std::string numbers;
  for (const Fd& file : parcel.files) numbers += bytes_of(file.get());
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

// Nothing if no message is waiting; a number of 0 if the other side has gone.
std::optional<std::pair<Envelope, Parcel>> receive_parcel(int socket, int flags) {
  std::array<char, max_parcel_bytes> bytes;
  iovec content{bytes.data(), bytes.size()};
  FileList list;
  msghdr message{
      .msg_iov = &content, .msg_iovlen = 1, .msg_control = &list, .msg_controllen = sizeof list};
  const ssize_t size = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
  if (size < ssize_t{sizeof(Envelope)}) return std::pair<Envelope, Parcel>();
  const std::string_view text(bytes.data(), size);
  Parcel parcel{std::string(text.substr(sizeof(Envelope)))};
  if (cmsghdr* header = CMSG_FIRSTHDR(&message)) {
    const std::string_view numbers(reinterpret_cast<const char*>(CMSG_DATA(header)),
                                   header->cmsg_len - CMSG_LEN(0));
    for (const int number : records_in<int>(numbers)) parcel.files.emplace_back(number);
  }
  if ((message.msg_flags & MSG_CTRUNC) != 0) parcel = {};  // we are out of descriptors
  return std::pair(record_in<Envelope>(text), std::move(parcel));
}

[[noreturn]] void serve_errands(int inherited_socket) noexcept {
  // Above the standard descriptors, so that no stray message is written to it.
  constexpr int socket = 3;
  dup2(inherited_socket, socket);
  close_range(0, socket - 1, 0);
  close_range(socket + 1, ~0U, 0);
  prctl(PR_SET_NAME, "corebusy-files");
  if (chdir("/") != 0) _exit(1);
  for (;;) {
    auto received = receive_parcel(socket, 0);
    if (!received) continue;
    const Envelope envelope = received->first;
    if (envelope.number == 0) _exit(0);
    try {
      std::thread([envelope, question = std::move(received->second.bytes)] {
        if (!send_parcel(socket, envelope, envelope.job(question)))
          send_parcel(socket, envelope, {});
      }).detach();
    } catch (const std::system_error&) {
      send_parcel(socket, envelope, {});
    }
  }
}

void wait_until_readable(const Fd& file, int timeout_ms) {
  pollfd readable{.fd = file.get(), .events = POLLIN};
  poll(&readable, 1, timeout_ms);
}

}  // namespace

bool FileHelper::start() {
  std::array<int, 2> ends{};
  if (starts_++ >= max_helper_starts ||
      socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return false;
  }
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  const timeval patience{.tv_usec = max_standstill_ns / 1000};
  setsockopt(ours.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  try {
    // A child of the main thread would be measured as part of the wrapped command.
    std::thread([&] {
      pid_ = fork();
      if (pid_ == 0) serve_errands(theirs.get());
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

void FileHelper::stop() {
  if (!socket_) return;
  syscall(SYS_pidfd_send_signal, process_.get(), SIGKILL, nullptr, 0);
  socket_ = Fd();
  // With a thread that has stalled, it ends only when the file system answers.
  wait_until_readable(process_, 2 * wait_step_ms);
  waitpid(pid_, nullptr, WNOHANG);
  for (auto& [number, errand] : std::exchange(pending_, {})) errand->is_done = true;
}

size_t FileHelper::pending_on(uint64_t device) const {
  return std::ranges::count(pending_, device,
                            [](const auto& entry) { return entry.second->device; });
}

bool FileHelper::accepts(uint64_t device) const {
  return pending_.size() < max_pending_errands &&
         std::ranges::count_if(pending_, [&](const auto& entry) {
           return entry.second->is_overdue && entry.second->device == device;
         }) < max_overdue_per_device;
}

FileHelper::Ticket FileHelper::ask(Job job, std::string_view question, uint64_t device) {
  receive();
  auto errand = std::make_shared<Errand>(Errand{.device = device, .asked_ns = clock_ns()});
  errand->is_done = !accepts(device) || (!socket_ && !start()) ||
                    !send_parcel(socket_.get(), {++last_number_, job}, {std::string(question)});
  if (!errand->is_done) pending_.emplace(last_number_, errand);
  return errand;
}

void FileHelper::receive() {
  while (!pending_.empty()) {
    auto received = receive_parcel(socket_.get(), MSG_DONTWAIT);
    if (!received) return;
    if (received->first.number == 0) return stop();
    if (const auto entry = pending_.extract(received->first.number)) {
      entry.mapped()->answer = std::move(received->second);
      entry.mapped()->is_done = true;
    }
  }
}

bool FileHelper::wait_for(Errand& errand) {
  for (receive(); !errand.is_done && !errand.is_overdue; receive()) {
    const uint64_t now_ns = clock_ns();
    // A slow disk or a busy machine lets the helper run now and then; a stalled server does not.
    clockid_t cpu_clock{};
    const uint64_t used_ns = clock_getcpuclockid(pid_, &cpu_clock) == 0 ? clock_ns(cpu_clock) : 0;
    if (std::exchange(used_cpu_ns_, used_ns) != used_ns) last_progress_ns_ = now_ns;
    errand.is_overdue = now_ns - std::max(errand.asked_ns, last_progress_ns_) > max_standstill_ns ||
                        now_ns - errand.asked_ns > max_errand_ns;
    if (!errand.is_overdue) wait_until_readable(socket_, wait_step_ms);
  }
  return errand.is_done;
}

}  // namespace corebusy
