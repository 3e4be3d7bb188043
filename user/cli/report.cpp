#include <unistd.h>

#include <csignal>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "cli/replay.hpp"
#include "cli/reporter.hpp"
#include "format/formats.hpp"
#include "report/compare.hpp"

namespace corebusy {
namespace {

// Also notes how the runs of a repeated command differ.
Report whole_run(Replay& replay, const ViewOptions& view, Variation& variation) {
  Tally tally(replay.run(), view);
  Repeats repeats(replay.run(), view);
  replay.play([&](const Window& window) {
    tally.add(window);
    if (replay.run().repeats < 2) return;
    if (const std::optional<Report> run = repeats.add(window)) variation.add(*run);
  });
  Report report = tally.report();
  report.spread = repeats.spread();
  return report;
}

// The report refers to the runs of both replays, which must outlive it.
Report compare_recordings(Replay& first, Replay& second, const Options& options) {
  second.require_what_is_asked_for();
  if (options.view.descriptor().is_sampled && first.run().sample_on != second.run().sample_on)
    throw Error(
        "the recordings were sampled on different events; record both with the same --sample-on");
  Variation first_runs;
  Variation second_runs;
  Report before = whole_run(first, options.view, first_runs);
  Report after = whole_run(second, options.view, second_runs);
  const auto needs_noise = [](const Threshold& threshold) {
    return threshold.field.find("_significant") != std::string::npos;
  };
  if (std::min(first_runs.runs(), second_runs.runs()) < 2 &&
      std::ranges::any_of(options.thresholds, needs_noise))
    say("the noise is unknown; make both recordings with -r 10, and compare all of their time");
  Report comparison = compare(std::move(before), std::move(after), first_runs, second_runs);
  comparison.compared_files = {options.input, options.compare};
  return comparison;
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
  if (options.compare.empty()) return;
  // A comparison shows A, B and their difference for each chosen field, so endings such as "_diff"
  // are dropped.
  for (std::string& field : view.columns) field.resize(compared_field(field).size());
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
      Report comparison = compare_recordings(first, second, options);
      reporter.print_to(Output(options.output, STDOUT_FILENO));
      reporter.deliver(std::move(comparison));
    }
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::ClosedPipe) throw;
  }
  return reporter.status();
}

}  // namespace corebusy
