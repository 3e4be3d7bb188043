// The three figures and the events, by CPU or by task.
#include <set>
#include <utility>

#include "model/formulas.hpp"
#include "report/descriptor.hpp"
#include "report/finish.hpp"

namespace corebusy {
namespace {

// A task that never ran caused no events. That is a zero, where the CPUs could count them.
void count_zero_if_never_ran(Usage& usage, const Usage& all_cpus) {
  if (usage.cpu_sources != 0 || usage.partial) return;
  usage.cpu_sources = FromSched;
  usage.events.resize(all_cpus.events.size());
  for (size_t i = 0; i < usage.events.size(); i++) {
    constexpr double instant_ns = 1e-9;
    if (all_cpus.events[i].count()) usage.events[i] = {0, instant_ns, instant_ns, instant_ns};
  }
}

// Which runs of a repeated command each process took part in. Most take part in only one.
class Attendance {
 public:
  void note(const Row& row) {
    if (runs_of_[&row].ends != ended_ + 1) present_.push_back(&row);
    runs_of_[&row].ends = ended_ + 1;
  }

  void follow(const Window& window) {
    run_ns_ += window.duration_ns;
    if (!window.command) return;
    for (const Row* row : std::exchange(present_, {})) {
      runs_of_[row].count++;
      runs_of_[row].ns += run_ns_;
    }
    run_ns_ = 0;
    ended_++;
  }

  // `shown` is the report's copy of `row`.
  void limit_to_own_runs(const Row& row, Row& shown) const {
    const auto found = runs_of_.find(&row);
    if (ended_ < 2 || found == runs_of_.end()) return;
    const bool is_running = found->second.ends > ended_;
    shown.runs = found->second.count + (is_running ? 1 : 0);
    shown.usage.wall_ns = found->second.ns + (is_running ? run_ns_ : 0);
  }

 private:
  struct Runs {
    uint64_t ends = 0;  // the number of the latest run, from 1
    uint64_t count = 0;
    uint64_t ns = 0;
  };

  std::unordered_map<const Row*, Runs> runs_of_;
  std::vector<const Row*> present_;
  uint64_t ended_ = 0;
  uint64_t run_ns_ = 0;
};

class TaskGatherer : public Gatherer {
 public:
  explicit TaskGatherer(const Scope& scope) : scope_(scope), rows_(scope.limits.rows) {}

  void add(const Window& window, const CpuSums& cpus) override {
    const ViewOptions& options = scope_.options;
    const References references(window);
    // A CPU's row leaves out the time of a window in which the CPU was partly offline, and so must
    // leave out what ran there in that window.
    std::set<int> partial;
    for (const CpuWindow& cpu : window.cpus) {
      if (cpu.partial && !options.by_tasks()) partial.insert(cpu.place.cpu);
    }
    const bool by_pid = options.has(Key::Process) || options.has(Key::Thread);
    for (const TaskWindow& charged : window.tasks) {
      if (partial.contains(charged.cpu)) continue;
      const auto cpu = cpus.find(charged.cpu);
      Row& row =
          rows_[key_of(options, cpu != cpus.end() ? &cpu->second.place : nullptr, &charged.task)];
      row.comm = options.has(Key::Process) ? charged.task.process_name : charged.task.comm;
      row.usage += usage_of(charged.activity, references.of(charged.cpu), scope_.run);
      if (by_pid && charged.task.pid >= 0 && row.label.empty()) attendance_.note(row);
    }
    attendance_.follow(window);
  }

  void fill(Report& report, const CpuSums& cpus) const override {
    report.rows.reserve(rows_.rows().size());
    // A task's share is of one CPU's time; any other row's is of the CPUs that it spans.
    for (const auto& [key, sums] : rows_.rows()) {
      Row& row = add_row(report, key, sums);
      row.usage.wall_ns = report.period.duration_ns;
      attendance_.limit_to_own_runs(sums, row);
    }
    report.total.usage.wall_ns = report.period.duration_ns;
    if (!scope_.options.by_tasks()) {
      // A CPU that the chosen tasks never ran on still gets its row.
      for (const auto& [key, group] : rows_by_place(report, cpus)) {
        if (!rows_.rows().contains(key)) add_row(report, key, {});
      }
      take_times_of_cpus(report, cpus);
    }
    report.total.usage.partial = report.all_cpus.usage.partial;
    count_zero_if_never_ran(report.total.usage, report.all_cpus.usage);
    for (Row& row : report.rows) count_zero_if_never_ran(row.usage, report.all_cpus.usage);
    rows_.tell_losses(report.period);
  }

 private:
  Scope scope_;
  RowMap rows_;
  Attendance attendance_;
};

std::vector<std::string> stat_event_names(const Run& run, RowKind kind) {
  std::vector<std::string> names = run.events;
  for (std::string& name : names) {
    if (!run.events_chosen && is_clock_event(name))
      name = kind == TaskRows ? "task-clock" : "cpu-clock";
  }
  return names;
}

void explain_stat(Report& report) {
  explain_counters(report);
  const Usage& machine = report.all_cpus.usage;
  if (!report.options.by_tasks() && machine.wall_ns > 0 &&
      !machine.steal_percent(report.total.context.duration_ns)) {
    explain_unknown(report, "steal_percent", "too coarse for times under 0.1 s");
  }
}

Sections stat_sections(const Report& report, bool is_first) {
  Sections sections = clock_heading(report, is_first);
  if (std::ranges::any_of(report.rows, [](const Row& row) { return row.runs > 0; }))
    sections.emplace_back(Remark{"A PID's row is the mean of only the runs that it ran in."});
  sections.emplace_back(own_rows(report, true));
  sections.emplace_back(EventCounts{});
  return sections;
}

constexpr auto stat_keys = std::to_array<NamedKey>({{"cpu", Key::Cpu},
                                                    {"core", Key::Core},
                                                    {"socket", Key::Socket},
                                                    {"node", Key::Node},
                                                    {"type", Key::Type},
                                                    {"process", Key::Process},
                                                    {"thread", Key::Thread},
                                                    {"comm", Key::Comm},
                                                    {"cgroup", Key::Cgroup}});

RowKind stat_row_kind(const ViewOptions& options, const Run& run) {
  return options.by_tasks() || !run.subject.empty() ? TaskRows : CpuRows;
}

std::unique_ptr<Gatherer> stat_gatherer(const Scope& scope) {
  return scope.kind == TaskRows ? task_gatherer(scope) : cpu_gatherer(scope);
}

}  // namespace

std::unique_ptr<Gatherer> task_gatherer(const Scope& scope) {
  return std::make_unique<TaskGatherer>(scope);
}

constinit const ViewDescriptor stat_view{.name = "stat",
                                         .keys = stat_keys,
                                         .usual_keys = "cpu",
                                         .takes_one_key = true,
                                         .row_kind = stat_row_kind,
                                         .gatherer = stat_gatherer,
                                         .weight = "cpu_time_s",
                                         .event_names = stat_event_names,
                                         .explain = explain_stat,
                                         .sections = stat_sections};

}  // namespace corebusy
