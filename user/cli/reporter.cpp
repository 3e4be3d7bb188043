#include "cli/reporter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "cli/messages.hpp"
#include "cli/page_options.hpp"
#include "cli/screenful.hpp"
#include "format/formats.hpp"
#include "model/quantities.hpp"
#include "report/descriptor.hpp"
#include "report/numbers.hpp"

namespace corebusy {
namespace {

// In `serve`, columns name the sensors to export, and need not suit the rows that are judged.
ViewOptions view_to_report(const Options& options) {
  ViewOptions view = options.view;
  if (options.command == Command::Serve) view.columns.clear();
  return view;
}

std::string what_was_judged(const Report& report) {
  if (report.is_comparison)
    return fmt::format("comparing {}", fmt::join(report.compared_files, " with "));
  return fmt::format("in the {} up to {}", duration_text(report.period.duration_ns),
                     utc_text(report.period.unix_time_ns));
}

}  // namespace

Reporter::Reporter(const Options& options, const Run& run)
    : options_(options), run_(run), view_(view_to_report(options)), period_(run, view_) {
  if (options.compare.empty() && (!options.thresholds.empty() || !options.view.sort.empty())) {
    Report nothing = period_.report();
    sort_rows(nothing);
    for (const Threshold& threshold : options.thresholds) judge(threshold, nothing);
  }
  if (options.summary && options.view.periodic) whole_run_.emplace(run, view_);
  if (options.repeat > 1 || (run.repeats > 1 && options.compare.empty()))
    repeats_.emplace(run, view_);
  if (makes_page(options)) timeline_.emplace(run, options.interval_ns);
}

void Reporter::add(const Window& window) {
  if (const auto report_of_window = view_.descriptor().report_of_window)
    return deliver(report_of_window(run_, view_, window));
  period_.add(window);
  if (timeline_) timeline_->add(window);
  if (whole_run_) whole_run_->add(window);
  if (const auto run = repeats_ ? repeats_->add(window) : std::nullopt)
    judge_thresholds(*run, fmt::format("run {}: ", repeats_->runs()));
  has_unreported_ = !window.ends_interval || !view_.periodic;
  if (has_unreported_) return;
  deliver(period_, false);
  period_.clear();
}

void Reporter::report_so_far() {
  if (has_unreported_ && format_of(view_).series == Format::Series::Listed) deliver(period_, false);
}

void Reporter::finish() {
  if (timeline_) timeline_->settle();
  if (has_unreported_) deliver(period_, options_.summary && !view_.periodic);
  if (whole_run_) deliver(*whole_run_, true);
}

void Reporter::deliver(const Tally& tally, bool is_summary) {
  Report report = tally.report();
  report.is_summary = is_summary;
  if (repeats_) report.spread = repeats_->spread();
  sort_rows(report);
  deliver(std::move(report));
}

void Reporter::judge_thresholds(const Report& report, std::string_view which) {
  // The end of a run can leave an interval too short to say anything, which is no failure.
  const bool is_sliver = reports_ > 0 && report.period.duration_ns * 2 < options_.interval_ns;
  for (const Threshold& threshold : options_.thresholds) {
    const Verdict verdict = judge(threshold, report);
    if (verdict.kind == Verdict::Kind::Passed ||
        (verdict.kind == Verdict::Kind::Unmeasured && is_sliver))
      continue;
    worst_ = std::max(worst_, verdict.kind);
    verdicts_.push_back(
        fmt::format("--fail-if: {}{}, {}", which, verdict.message, what_was_judged(report)));
  }
}

void Reporter::deliver(Report report) {
  // A mean of repeated runs would hide a bad one, so each of those was judged alone.
  if (!repeats_ || repeats_->runs() == 0) judge_thresholds(report, "");
  reports_++;
  const auto say_verdicts = [&] {
    for (const std::string& verdict : std::exchange(verdicts_, {})) say(verdict);
  };
  try {
    if (output_) {
      cut_rows(report);
      const std::string cut = cut_to_screenful(report, output_->screen_lines());
      print(report);
      if (!cut.empty()) say(cut);
    } else if (explains_) {
      for (const std::string& sentence : unavailable_sentences(report, take_new_notes(report)))
        say(sentence);
    }
  } catch (const Error&) {
    say_verdicts();
    throw;
  }
  warn_of_overhead(report);
  say_verdicts();
}

std::vector<Note> Reporter::take_new_notes(const Report& report) {
  std::vector<Note> notes;
  for (const Note& note : report.period.unavailable) {
    if (explained_.insert(note.subject).second || note.recurs) notes.push_back(note);
  }
  return notes;
}

void Reporter::print(const Report& report) {
  std::vector<Note> notes = take_new_notes(report);
  const Format& format = format_of(view_);
  const Page page{notes, reports_ == 1,
                  [&](std::string_view text) {
                    if (output_) output_->write(text);
                  },
                  timeline_ ? &*timeline_ : nullptr};
  page.write(render(report, page));
  if (format.caveat != nullptr && page.is_first) {
    if (const std::string caveat = format.caveat(report); !caveat.empty()) say(caveat);
  }
  if (format.notes == Format::Notes::InSentences && !report.is_bare()) return;
  if (format.notes == Format::Notes::InFields) std::erase_if(notes, std::not_fn(&Note::is_warning));
  // Parsers of -x read stderr too, and an event's own line already says that it is not supported.
  if (&format == &separated_format && messages_are_comments()) {
    std::erase_if(notes, [&](const Note& note) {
      const auto is_unsupported = [&](const EventRate& event) {
        return event.name == note.subject && !event.supported;
      };
      return std::ranges::any_of(report.events_of(report.total), is_unsupported);
    });
  }
  for (const std::string& sentence : unavailable_sentences(report, notes)) say(sentence);
  if (const std::string lost = loss_sentence(report.period.lost); !lost.empty()) say(lost);
  const bool has_room_for_cost =
      format.own_cost == Format::OwnCost::Always ||
      (format.own_cost == Format::OwnCost::WithUsualColumns && view_.has_usual_columns());
  if (options_.self_cost && !has_room_for_cost) say(own_cost_sentence(report.period));
}

// Warns only when an overload begins, as an NMI storm would otherwise fill the log.
void Reporter::warn_of_overhead(const Report& report) {
  constexpr double most_percent = 10;
  std::vector<int> cpus;
  double highest = 0;
  for (const Row& cpu : report.cpus) {
    const Usage& usage = cpu.usage;
    const double percent =
        ratio(usage.nmi_ns + usage.multiplexing_ns + usage.side_band_ns, usage.wall_ns, 100)
            .value_or(0);
    if (percent > most_percent) cpus.push_back(cpu.key.cpu);
    highest = std::max(highest, percent);
  }
  if (!std::exchange(is_overloaded_, !cpus.empty()) && !cpus.empty()) {
    say(
        fmt::format("warning: NMIs and profiling take up to {:.1f}% of CPU {}; `corebusy nmi "
                    "--profiling-cost` shows what for",
                    highest, cpu_list_text(cpus)));
  }
}

int Reporter::status() const {
  if (worst_ == Verdict::Kind::Held) return 3;
  return worst_ == Verdict::Kind::Unmeasured ? 4 : 0;
}

}  // namespace corebusy
