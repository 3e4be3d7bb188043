#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/planning.hpp"
#include "cli/reporter.hpp"
#include "cli/session.hpp"

namespace corebusy {

int run_measure(const Options& options) {
  Session session(options);
  const Run run = session.start(plan_for(options));
  Reporter reporter(options, run);
  reporter.print_to(
      Output(options.output, options.wrapped.empty() ? STDOUT_FILENO : STDERR_FILENO));
  const int command_status =
      session.run({.on_window = [&](const Window& window) { reporter.add(window); },
                   .on_report_wanted = [&] { reporter.report_so_far(); },
                   .on_end = [&] { reporter.finish(); },
                   .shows_progress = options.interval_ns == 0});
  return command_status != 0 ? command_status : reporter.status();
}

}  // namespace corebusy
