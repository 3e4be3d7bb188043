#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/page_options.hpp"
#include "cli/planning.hpp"
#include "cli/reporter.hpp"
#include "cli/session.hpp"

namespace corebusy {

int run_measure(const Options& options) {
  Session session(options);
  Run run = session.start(plan_for(options));
  if (makes_page(options)) run.machine = describe_machine(Host());
  Reporter reporter(options, run);
  reporter.print_to(
      Output(options.output, options.wrapped.empty() ? STDOUT_FILENO : STDERR_FILENO));
  const int command_status =
      session.run({.on_window = [&](const Window& window) { reporter.add(window); },
                   .on_report_wanted = [&] { reporter.report_so_far(); },
                   .on_end = [&] { reporter.finish(); },
                   .shows_progress = !options.view.periodic});
  return command_status != 0 ? command_status : reporter.status();
}

}  // namespace corebusy
