#include <fcntl.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/patience.hpp"
#include "base/worker.hpp"
#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "probes/bpf_calls.hpp"

namespace corebusy {
namespace {

// If stdin, stdout or stderr was closed, a BPF map would take its number and receive our output.
void occupy_standard_descriptors() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

int run_command(const Options& options) {
  show_bpf_logs(options.verbose);
  switch (options.command) {
    case Command::Record:
      return run_record(options);
    case Command::Report:
      return run_report(options);
    case Command::Top:
      return run_top(options);
    case Command::Serve:
      return run_serve(options);
    case Command::Check:
      return run_check(options);
    default:
      return run_measure(options);
  }
}

int exit_status_of(std::span<char*> arguments) noexcept {
  int failure = 1;
  try {
    occupy_standard_descriptors();
    const std::optional<Options> options = parse_options(arguments);
    if (!options) return 0;
    if (!options->wrapped.empty()) failure = 125;
    const int status = run_command(*options);
    return status == 0 && has_given_up_on_output() ? failure : status;
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::ClosedPipe) return 0;
    say(error.what());
    return error.kind() == Error::Kind::Usage ? 2 : failure;
  } catch (const std::bad_alloc&) {
    say("out of memory; a report needs less in intervals (-I), without stacks, or with fewer keys "
        "in --by");
    return failure;
  } catch (const std::exception& error) {
    say(error.what());
    return failure;
  }
}

}  // namespace
}  // namespace corebusy

int main(int count, char** arguments) {
  const int status = corebusy::exit_status_of({arguments + 1, arguments + count});
  corebusy::exit_if_worker_is_stuck(status);
  return status;
}
