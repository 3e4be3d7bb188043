#pragma once

#include "model/event_rates.hpp"
#include "report/column.hpp"
#include "report/stack_table.hpp"

namespace corebusy {

// One run of a repeated command.
struct RunFigures {
  Figure elapsed_s;
  Figure user_s;
  Figure system_s;
  Figure cpu_time_s;
  Figure freq_mhz;
  std::vector<Figure> events;
};

// How repeated runs of a command differed: as in perf, the standard error of each mean, in percent.
struct Spread {
  Figure elapsed;
  Figure cpu_time;
  Figure freq;
  std::vector<Figure> events;
  RunFigures minimum;  // these two take each figure from whichever run has it
  RunFigures median;
  std::vector<RunFigures> runs;
};

// What the windows of a report add up to, beside its rows.
struct Period {
  uint64_t unix_time_ns = 0;
  uint64_t elapsed_ns = 0;
  uint64_t duration_ns = 0;
  std::vector<SlowNmi> slow_nmis;  // slowest first
  std::vector<Note> unavailable;
  Losses lost;
  uint64_t self_cpu_ns = 0;
  std::vector<ProgramCost> programs;
  CommandResult command;
  uint64_t command_runs = 0;

  void add(const Window& window);
  // The time in our programs, if they were timed.
  [[nodiscard]] Figure bpf_ns() const;
};

// How a profile's samples were taken, and what they could not tell.
struct Sampling {
  std::vector<std::string> events;  // more than one if the sampler had to change
  uint32_t lowest_rate = 0;
  uint32_t highest_rate = 0;
  double unresolved = 0;  // the weight of code without a name
  double unsampled_ns = 0;
  double user_stacks = 0;  // these two count samples
  double whole_stacks = 0;
};

// What is the same in every report of a view.
struct Layout {
  std::vector<Column> all_columns;
  std::vector<Column> columns;           // those to show
  std::vector<Column> columns_of_total;  // that only the total has
  std::vector<std::string> event_names;
};

// Throws a usage Error if `options` names a field that the view lacks.
std::shared_ptr<const Layout> lay_out_view(const Run& run, const ViewOptions& options);

// One view of a period, ready for any format. The run and options must outlive it.
struct Report {
  const Run& run;
  const ViewOptions& options;
  RowKind kind;
  Period period;
  Row total;
  std::vector<Row> rows;
  std::shared_ptr<const Layout> layout;
  std::span<const Column> all_columns;  // these three are the layout's
  std::span<const Column> columns;
  std::span<const std::string> event_names;
  Row all_cpus;
  std::vector<Row> cpus;  // the whole of each CPU, whatever the rows are
  Sampling sampling;
  std::vector<Culprit> culprits;  // cause by cause, and largest first
  std::vector<Frame> frames;      // that the stacks refer to
  std::vector<Origin> origins;    // that the frames refer to
  std::shared_ptr<const StackTable> stacks;
  std::optional<Spread> spread;
  bool is_summary = false;
  bool is_comparison = false;
  std::array<std::string, 2> compared_files;
  std::shared_ptr<const Report> second;  // in a comparison, the second recording's own report

  void use(std::shared_ptr<const Layout> chosen);
  [[nodiscard]] std::vector<EventRate> events_of(const Row& row) const;
  [[nodiscard]] bool rows_have_events() const {
    return kind == TaskRows || (run.events_chosen && !event_names.empty());
  }
  // A comparison or a dump is its rows alone, without notes and costs below.
  [[nodiscard]] bool is_bare() const;
  // The figures of the total: those of the rows, and for handlers also those of their CPUs.
  [[nodiscard]] std::vector<Column> total_columns() const;
  // For `cpus`.
  [[nodiscard]] std::vector<Column> nmi_cpu_columns() const;
};

Report empty_report(const Run& run, const ViewOptions& options,
                    std::shared_ptr<const Layout> layout);

void sort_rows(Report& report);
// Keeps `top` rows, or all for 0, and sums the rest in one. The first rows stay, but if the rows
// are sorted by a key, such as a name, the heaviest do.
void cut_rows(Report& report, size_t top);
inline void cut_rows(Report& report) { cut_rows(report, report.options.top); }

}  // namespace corebusy
