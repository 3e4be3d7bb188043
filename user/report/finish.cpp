#include "report/finish.hpp"

#include <algorithm>

#include "model/quantities.hpp"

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

void explain_unknowns(Report& report) {
  std::vector<Note>& notes = report.period.unavailable;
  const auto explain = [&](std::string_view subject, std::string reason) {
    if (std::ranges::find(notes, subject, &Note::subject) != notes.end()) return;
    notes.push_back({std::string(subject), std::move(reason)});
  };
  const std::string not_counting =
      "the counter stands still or leaps; the NMI watchdog or another perf user may hold it";
  const Usage& total = report.total.usage;
  const Usage& machine = report.all_cpus.usage;
  std::vector<int> partial;
  for (const Row& cpu : report.cpus) {
    if (cpu.usage.partial) partial.push_back(cpu.key.cpu);
  }
  if (!partial.empty()) {
    notes.push_back({.subject = "CPU " + cpu_list_text(partial),
                     .reason = "offline or suspended for part of the time, which is left out",
                     .recurs = true});
  }
  if (report.options.view == View::Nmi) return;
  for (size_t role = 0; role < role_names.size(); role++) {
    if ((machine.stalled_roles >> role & 1) != 0) explain(role_names[role], not_counting);
  }
  for (size_t i = 0; i < report.event_names.size() && i < total.events.size(); i++) {
    if (total.events[i].enabled_ns > 0 && !total.events[i].count())
      explain(report.event_names[i], not_counting);
  }
  if (!total.freq_mhz()) {
    const auto probe = std::ranges::find(notes, "probe", &Note::subject);
    explain("freq_mhz", probe != notes.end() && !machine.freq_mhz()
                            ? probe->reason
                            : "nothing ran while the clock was known");
  } else if (!total.core_busy_percent()) {
    explain("core_busy_percent", "the nominal frequency of these CPUs is unknown");
  }
  const bool shows_steal = report.options.view == View::Stat && !report.options.by_tasks();
  if (shows_steal && machine.wall_ns > 0 &&
      !machine.steal_percent(report.total.context.duration_ns)) {
    explain("steal_percent", "too coarse for times under 0.1 s");
  }
}

}  // namespace

void finish_report(Report& report) {
  const double runs = std::max<double>(report.period.command_runs, 1);
  const RowContext context{&report.run, report.period.duration_ns / runs,
                           report.total.usage.cpu_ns / runs};
  const auto finish = [&](Row& row) {
    row.context = context;
    if (report.kind == TaskRows) count_zero_if_never_ran(row.usage, report.all_cpus.usage);
    if (runs > 1) row.usage.divide(runs);
  };
  finish(report.total);
  finish(report.all_cpus);
  std::ranges::for_each(report.rows, finish);
  std::ranges::for_each(report.cpus, finish);
  report.total.label = report.all_cpus.label = "all";
  explain_unknowns(report);
}

}  // namespace corebusy
