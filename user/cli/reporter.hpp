#pragma once

#include <set>

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "report/repeats.hpp"
#include "report/timeline.hpp"

namespace corebusy {

// Turns windows, live or recorded, into reports: judges them, and prints them if it has an output.
class Reporter {
 public:
  // Throws a usage Error if the options name a field that the view lacks.
  Reporter(const Options& options, const Run& run);
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;

  void print_to(Output output) { output_.emplace(std::move(output)); }

  void stop_printing() { output_.reset(); }
  // For a command that prints no reports: says on stderr why figures are unavailable.
  void explain_on_stderr() { explains_ = true; }

  void add(const Window& window);
  // The figures so far, without starting a new period.
  void report_so_far();
  void finish();
  // Judges and prints a report whose rows are sorted, but not yet cut to --top.
  void deliver(Report report);

  // 0, or 3 if a threshold held, or 4 if one could not be judged.
  [[nodiscard]] int status() const;

 private:
  void deliver(const Tally& tally, bool is_summary);
  void judge_thresholds(const Report& report, std::string_view which);
  void print(const Report& report);
  std::vector<Note> take_new_notes(const Report& report);
  void warn_of_overhead(const Report& report);

  const Options& options_;
  const Run& run_;
  ViewOptions view_;
  std::optional<Output> output_;
  Tally period_;
  std::optional<Tally> whole_run_;
  std::optional<Repeats> repeats_;
  std::optional<Timeline> timeline_;
  std::set<std::string> explained_;
  std::vector<std::string> verdicts_;  // to be said after the report
  Verdict::Kind worst_ = Verdict::Kind::Passed;
  bool has_unreported_ = false;
  bool explains_ = false;
  uint64_t reports_ = 0;
  bool is_overloaded_ = false;
};

}  // namespace corebusy
