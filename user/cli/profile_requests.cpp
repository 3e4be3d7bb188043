#include "cli/profile_requests.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/messages.hpp"
#include "model/quantities.hpp"

namespace corebusy {
namespace {

constexpr uint64_t usual_profile_seconds = 30;  // as in Go, whose clients rely on it
constexpr uint64_t most_profile_seconds = 300;
constexpr uint64_t most_finishing_seconds = 30;
constexpr size_t most_profile_bytes = size_t{64} << 20;
constexpr size_t most_complaint_bytes = 4096;

std::vector<std::string> profile_command(const Options& options, uint64_t seconds) {
  std::vector<std::string> words{"corebusy", "profile", "-g", "-F99", "--format=pprof"};
  const auto add = [&](std::string_view option, const std::string& value) {
    if (!value.empty()) words.push_back(fmt::format("--{}={}", option, value));
  };
  add("duration", std::to_string(seconds));
  add("cpu", cpu_list_text(options.cpus));
  add("btf", options.btf);
  add("source", options.source);
  for (const std::string& counter : options.counters) add("counter", counter);
  if (options.no_lines) words.emplace_back("--no-lines");
  return words;
}

// Not posix_spawn, which cannot make the child end with us.
pid_t start_ourselves(std::vector<std::string> command, int output, int errors) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  const pid_t pid = vfork();
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    execv("/proc/self/exe", words.data());
    _exit(127);
  }
  // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  if (pid < 0) throw system_error("cannot start a profile");
  return pid;
}

}  // namespace

// Collects what comes through a pipe, up to a limit.
class PipeReader {
 public:
  PipeReader(EventLoop& loop, size_t most_bytes) : most_bytes_(most_bytes) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("cannot make a pipe");
    output_ = Fd(ends[0]);
    input = Fd(ends[1]);
    fcntl(output_.get(), F_SETFL, O_NONBLOCK);
    watch_.emplace(loop, output_.get(), [this] { read_some(); });
  }

  // False if there was nothing.
  bool read_some() {
    std::array<char, 64 << 10> block;
    const ssize_t size = read(output_.get(), block.data(), block.size());
    if (size == 0 && watch_) watch_->set_paused(true);
    if (size <= 0) return false;
    is_cut |= bytes.size() + size > most_bytes_;
    if (!is_cut) bytes.append(block.data(), size);
    return true;
  }

  Fd input;
  std::string bytes;
  bool is_cut = false;

 private:
  size_t most_bytes_;
  Fd output_;
  std::optional<Watch> watch_;
};

class ProfileRequests::Job {
 public:
  Job(ProfileRequests& owner, MetricsServer::Request request, uint64_t seconds)
      : owner_(owner),
        request_(std::move(request)),
        profile_(owner.loop_, most_profile_bytes),
        complaints_(owner.loop_, most_complaint_bytes),
        time_limit_(owner.loop_, [this] { cancel(); }),
        client_watch_(owner.loop_, request_.socket, [this] { on_client_readable(); }) {
    time_limit_.set(clock_ns() + (seconds + most_finishing_seconds) * second_ns);
    pid_ = start_ourselves(profile_command(owner.options_, seconds), profile_.input.get(),
                           complaints_.input.get());
    profile_.input = Fd();
    complaints_.input = Fd();
    process_ = Fd(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
    if (!process_) {
      const int code = errno;
      cancel();
      waitpid(pid_, nullptr, 0);
      throw system_error("cannot wait for a profile", code);
    }
    end_watch_.emplace(owner.loop_, process_.get(), [this] { finish(); });
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() { cancel(); }

  [[nodiscard]] bool is_done() const { return pid_ == 0; }

 private:
  void cancel() const {
    if (pid_ > 0) kill(pid_, SIGKILL);
  }

  // A readable socket means that the client has gone, or has sent its next request, which must
  // wait.
  void on_client_readable() {
    char next = 0;
    client_watch_.set_paused(true);
    has_client_ = recv(request_.socket, &next, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
    if (!has_client_) cancel();
  }

  void finish() {
    int outcome = 0;
    waitpid(std::exchange(pid_, 0), &outcome, 0);
    if (end_watch_) end_watch_->set_paused(true);
    client_watch_.set_paused(true);
    while (profile_.read_some() || complaints_.read_some()) continue;
    owner_.clean_up_.set(clock_ns());
    if (outcome == 0 && !profile_.is_cut)
      return request_.reply({200, "application/octet-stream", std::move(profile_.bytes)});
    std::string reason(trim(complaints_.bytes));
    if (WIFSIGNALED(outcome)) reason = "it took too long, or was killed";
    if (profile_.is_cut) reason = "it is over 64 MiB; ask for fewer seconds";
    if (has_client_) say("a profile failed: " + reason);
    request_.reply({.status = 500, .body = "the profile failed: " + reason + '\n'});
  }

  ProfileRequests& owner_;
  MetricsServer::Request request_;
  PipeReader profile_;
  PipeReader complaints_;
  Alarm time_limit_;
  Watch client_watch_;
  pid_t pid_ = 0;
  Fd process_;
  std::optional<Watch> end_watch_;
  bool has_client_ = true;
};

ProfileRequests::ProfileRequests(EventLoop& loop, MetricsServer& server, const Options& options)
    : loop_(loop), options_(options), clean_up_(loop, [this] {
        if (job_ && job_->is_done()) job_.reset();
      }) {
  server.answer_later("/debug/pprof/profile",
                      [this](MetricsServer::Request request) { take(std::move(request)); });
}

ProfileRequests::~ProfileRequests() = default;

void ProfileRequests::take(MetricsServer::Request request) {
  const auto refuse = [reply = request.reply](int status, const std::string& reason) {
    reply({.status = status, .body = reason + '\n'});
  };
  const auto given = request.parameters.find("seconds");
  const uint64_t seconds = given == request.parameters.end()
                               ? usual_profile_seconds
                               : parse_number<uint64_t>(given->second).value_or(0);
  if (seconds < 1 || seconds > most_profile_seconds)
    return refuse(400, fmt::format("give seconds from 1 to {}", most_profile_seconds));
  if (job_ && !job_->is_done()) return refuse(429, "a profile is being taken; ask again after it");
  try {
    job_.reset();
    job_ = std::make_unique<Job>(*this, std::move(request), seconds);
  } catch (const Error& error) {
    refuse(500, error.what());
  }
}

}  // namespace corebusy
