#include "cli/reporter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/messages.hpp"
#include "format/formats.hpp"
#include "model/quantities.hpp"

namespace corebusy {

Reporter::Reporter(const Options& options, const Run& run)
    : options_(options), run_(run), period_(run, options.view) {
  if (options.compare.empty() && (!options.thresholds.empty() || !options.view.sort.empty())) {
    Report nothing = period_.report();
    sort_rows(nothing);
    for (const Threshold& threshold : options.thresholds) judge(threshold, nothing);
  }
  if (options.summary && options.view.periodic) whole_run_.emplace(run, options.view);
  if (options.repeat > 1) repeats_.emplace(run, options.view);
}

void Reporter::add(const Window& window) {
  if (options_.view.view == View::Samples) {
    Report dump = sample_dump(run_, options_.view, window);
    sort_rows(dump);
    return deliver(std::move(dump));
  }
  period_.add(window);
  if (whole_run_) whole_run_->add(window);
  if (repeats_) repeats_->add(window);
  has_unreported_ = !window.ends_interval || !options_.view.periodic;
  if (has_unreported_) return;
  deliver(period_, false);
  period_.clear();
}

void Reporter::report_so_far() {
  // An svg file holds one picture.
  if (has_unreported_ && options_.view.format != Format::Svg) deliver(period_, false);
}

void Reporter::finish() {
  if (has_unreported_) deliver(period_, false);
  if (whole_run_) deliver(*whole_run_, true);
}

void Reporter::deliver(const Tally& tally, bool is_summary) {
  Report report = tally.report();
  report.is_summary = is_summary;
  if (repeats_) report.spread = repeats_->spread();
  sort_rows(report);
  deliver(std::move(report));
}

void Reporter::deliver(Report report) {
  std::vector<Verdict> verdicts;
  verdicts.reserve(options_.thresholds.size());
  for (const Threshold& threshold : options_.thresholds)
    verdicts.push_back(judge(threshold, report));
  for (const Verdict& verdict : verdicts) worst_ = std::max(worst_, verdict.kind);
  if (output_) {
    cut_rows(report);
    print(report);
  } else if (explains_) {
    for (const std::string& sentence : unavailable_sentences(report, take_new_notes(report)))
      say(sentence);
  }
  warn_of_overhead(report);
  for (const Verdict& verdict : verdicts) {
    if (verdict.kind != Verdict::Kind::Passed) say(verdict.message);
  }
}

std::vector<Note> Reporter::take_new_notes(const Report& report) {
  std::vector<Note> notes;
  for (const Note& note : report.period.unavailable) {
    if (explained_.insert(note.subject).second || note.subject.starts_with("CPU "))
      notes.push_back(note);
  }
  return notes;
}

void Reporter::print(const Report& report) {
  std::vector<Note> notes = take_new_notes(report);
  const Format format = options_.view.format;
  const bool is_first = std::exchange(is_first_, false);
  if (output_) output_->write(render(report, notes, is_first));
  // A table has these in it, and JSON has fields for them.
  if (format == Format::Table && report.kind != SampleRows && !report.is_comparison) return;
  if (format == Format::Json)
    std::erase_if(notes, [](const Note& note) {
      return note.subject != "kernel symbols" && !note.subject.ends_with(" Hz");
    });
  for (const std::string& sentence : unavailable_sentences(report, notes)) say(sentence);
  if (const std::string lost = loss_sentence(report.period.lost); !lost.empty()) say(lost);
}

// Once each time that it starts, as a storm would otherwise fill the log.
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
