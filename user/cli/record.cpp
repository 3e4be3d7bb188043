#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "cli/planning.hpp"
#include "cli/reporter.hpp"
#include "cli/session.hpp"
#include "format/formats.hpp"
#include "model/quantities.hpp"
#include "recording/segments.hpp"
#include "report/numbers.hpp"

namespace corebusy {
namespace {

uint64_t parse_size(std::string_view text) {
  constexpr std::string_view prefixes = "kmgt";
  const std::string lower = lowercase(trim(text));
  const size_t digits = std::min(lower.find_first_not_of("0123456789."), lower.size());
  double bytes = parse_number<double>(lower.substr(0, digits)).value_or(0);
  std::string_view unit = trim(std::string_view(lower).substr(digits));
  if (const size_t power = prefixes.find(unit.substr(0, 1));
      !unit.empty() && power < prefixes.size()) {
    bytes *= std::pow(1024.0, power + 1);
    unit.remove_prefix(1);
  }
  if ((!unit.empty() && unit != "b" && unit != "ib") || bytes < 16 * 1024 || bytes > 1e18)
    throw usage_error(fmt::format("bad --keep-size '{}': give 16K or more, like 500M or 1G", text));
  return static_cast<uint64_t>(bytes);
}

// Nothing for a recording in one file.
std::optional<Retention> retention_of(const Options& options) {
  if (options.keep.empty() && options.keep_size.empty()) return std::nullopt;
  if (options.output.empty() || options.output == "-")
    throw usage_error("--keep and --keep-size record into a directory; name it with -o");
  if (options.repeat > 1)
    throw usage_error("-r needs all of its runs; leave out --keep and --keep-size");
  Retention retention;
  if (!options.keep.empty()) retention.ns = parse_duration(options.keep).count();
  if (!options.keep_size.empty()) retention.bytes = parse_size(options.keep_size);
  return retention;
}

}  // namespace

int run_record(const Options& options) {
  const std::optional<Retention> retention = retention_of(options);
  Session session(options);
  Run run = session.start(recording_plan(options));
  run.machine = describe_machine(Host());
  // A shorter -d is the length of the only interval, however late its edge comes.
  if (options.duration_ns > 0) run.interval_ns = std::min(run.interval_ns, options.duration_ns);
  if (options.repeat > 1) run.repeats = options.repeat;
  // When no report is printed, --columns only chooses what is recorded, and need not suit a view.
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
  std::set<std::string> warned_of;
  const auto warn_unless_printed = [&](std::span<const Note> notes) {
    for (const Note& note : notes) {
      if (!prints && note.is_warning && warned_of.insert(note.subject).second)
        say(fmt::format("Unavailable: {}: {}", note.subject, note.reason));
    }
  };
  warn_unless_printed(run.unavailable);
  const std::string path = options.output.empty() ? options.input : options.output;
  if (prints) {
    reporter.print_to(
        Output("", options.wrapped.empty() && path != "-" ? STDOUT_FILENO : STDERR_FILENO));
  }
  std::optional<RecordingWriter> file;
  std::optional<SegmentWriter> segments;
  if (retention) {
    segments.emplace(path, run, *retention);
  } else {
    file.emplace(path, run);
  }

  Period whole_run;
  const auto on_window = [&](const Window& window) {
    if (segments) segments->append(window);
    if (file) file->append(window);
    if (file && whole_run.duration_ns == 0 && !file->moved_to().empty())
      say(fmt::format("moved the existing {} to {}", path, file->moved_to()));
    whole_run.add(window);
    warn_unless_printed(window.unavailable);
    report([&] { reporter.add(window); });
  };
  const auto on_end = [&] {
    if (segments) segments->finish();
    if (file) file->finish();
    report([&] { reporter.finish(); });
    if (const std::string lost = loss_sentence(whole_run.lost); !lost.empty()) say(lost);
    say(fmt::format("recorded {} in {} ({} bytes)", duration_text(whole_run.duration_ns), path,
                    grouped(file       ? file->size()
                            : segments ? segments->size()
                                       : 0)));
  };
  const int command_status =
      session.run({.on_window = on_window,
                   .on_report_wanted = [&] { report([&] { reporter.report_so_far(); }); },
                   .on_end = on_end});
  return command_status != 0 ? command_status : reporter.status();
}

}  // namespace corebusy
