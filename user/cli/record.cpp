#include <fmt/format.h>
#include <unistd.h>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "cli/planning.hpp"
#include "cli/reporter.hpp"
#include "cli/session.hpp"
#include "format/cells.hpp"
#include "format/formats.hpp"
#include "model/quantities.hpp"
#include "recording/writer.hpp"

namespace corebusy {

int run_record(const Options& options) {
  Session session(options);
  Run run = session.start(recording_plan(options));
  run.machine = describe_machine(Host());
  if (options.repeat > 1) run.repeats = options.repeat;
  // Columns also choose what is recorded, and then need not suit any one view.
  const bool prints = options.view_chosen || options.format_chosen;
  Options shown = options;
  if (!prints) shown.view.columns.clear();
  // With nothing to show or judge, only the warnings are left, and they need no rows kept.
  if (!prints && options.thresholds.empty()) shown.view = {.by = {Key::Cpu}, .periodic = true};
  Reporter reporter(shown, run);
  // The recording goes on when the reader of the reports has left or stalled.
  const auto report = [&](const std::function<void()>& step) {
    try {
      step();
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::Stalled) {
        say(error.what());
      } else if (error.kind() != Error::Kind::ClosedPipe) {
        throw;
      }
      reporter.stop_printing();
    }
  };
  for (const Note& note : run.unavailable) {
    if (!prints && note.is_warning)
      say(fmt::format("Unavailable: {}: {}", note.subject, note.reason));
  }
  const std::string path = options.output.empty() ? options.input : options.output;
  if (prints) {
    reporter.print_to(
        Output("", options.wrapped.empty() && path != "-" ? STDOUT_FILENO : STDERR_FILENO));
  }
  RecordingWriter writer(path, run);

  Period whole_run;
  const auto on_window = [&](const Window& window) {
    writer.append(window);
    if (whole_run.duration_ns == 0 && !writer.moved_to().empty())
      say(fmt::format("moved the existing {} to {}", path, writer.moved_to()));
    whole_run.add(window);
    report([&] { reporter.add(window); });
  };
  const auto on_end = [&] {
    writer.finish();
    report([&] { reporter.finish(); });
    if (const std::string lost = loss_sentence(whole_run.lost); !lost.empty()) say(lost);
    say(fmt::format("recorded {} in {} ({} bytes)", duration_text(whole_run.duration_ns), path,
                    grouped(writer.size())));
  };
  const int command_status =
      session.run({.on_window = on_window,
                   .on_report_wanted = [&] { report([&] { reporter.report_so_far(); }); },
                   .on_end = on_end});
  return command_status != 0 ? command_status : reporter.status();
}

}  // namespace corebusy
