#include <unistd.h>

#include <csignal>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/replay.hpp"
#include "cli/reporter.hpp"
#include "format/formats.hpp"

namespace corebusy {
namespace {

Report whole_run(Replay& replay, const ViewOptions& view) {
  Tally tally(replay.run(), view);
  replay.play([&](const Window& window) { tally.add(window); });
  return tally.report();
}

void fit_view(Options& options, const Replay& replay) {
  const Run& run = replay.run();
  ViewOptions& view = options.view;
  view.profiling_cost |= run.has_profiling_cost && options.compare.empty();
  // Without exact figures per task, the samples answer the question.
  const bool needs_tasks =
      view.by_tasks() || (replay.narrows_tasks() && (view.has(Key::Time) || view.has(Key::Cpu)));
  if (!options.view_chosen && view.view == View::Stat && needs_tasks && !view.has(Key::Thread) &&
      !run.has_tasks && view.format != &separated_format) {
    view.by = parse_keys(View::Profile, view.name_of(view.by.front()));
    view.view = View::Profile;
  }
  if (view.view == View::Profile && view.has(Key::Time) && view.has_usual_columns())
    view.columns.emplace_back("+cpu_time_s");
  // A comparison shows all three sides of each field that is chosen.
  for (std::string& field : view.columns) {
    const bool is_side = field.ends_with("_a") || field.ends_with("_b") || field.ends_with("_diff");
    if (!options.compare.empty() && is_side) field.erase(field.rfind('_'));
  }
}

}  // namespace

int run_report(const Options& given) {
  std::signal(SIGPIPE, SIG_IGN);
  Options options = given;
  Replay first(options.input, options);
  fit_view(options, first);
  first.require_what_is_asked_for();
  Reporter reporter(options, first.run());
  try {
    if (options.compare.empty()) {
      reporter.print_to(Output(options.output, STDOUT_FILENO));
      first.play([&](const Window& window) { reporter.add(window); });
      reporter.finish();
    } else {
      Replay second(options.compare, options);
      second.require_what_is_asked_for();
      Report comparison = compare(whole_run(first, options.view), whole_run(second, options.view));
      comparison.compared_files = {options.input, options.compare};
      reporter.print_to(Output(options.output, STDOUT_FILENO));
      reporter.deliver(std::move(comparison));
    }
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::ClosedPipe) throw;
  }
  return reporter.status();
}

}  // namespace corebusy
