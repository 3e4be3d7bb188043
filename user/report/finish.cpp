#include "report/finish.hpp"

#include <algorithm>
#include <utility>

#include "model/quantities.hpp"
#include "report/descriptor.hpp"

namespace corebusy {
namespace {

void explain_partial_cpus(Report& report) {
  std::vector<int> partial;
  for (const Row& cpu : report.cpus) {
    if (cpu.usage.partial) partial.push_back(cpu.key.cpu);
  }
  if (partial.empty()) return;
  report.period.unavailable.push_back(
      {.subject = "CPU " + cpu_list_text(partial),
       .reason = "offline or suspended for part of the time, which is left out",
       .recurs = true});
}

// Stacks keep their indexes, as they are added in order.
void take_mean_of_samples(Report& report, double runs) {
  report.sampling.unresolved /= runs;
  report.sampling.unsampled_ns /= runs;
  if (!report.stacks) return;
  auto means = std::make_shared<StackTable>();
  std::string bytes;
  for (uint32_t stack = 0; stack < report.stacks->size(); stack++) {
    bytes.clear();
    for (PackedFrames frames = report.stacks->frames(stack); !frames.empty();)
      PackedFrames::append(bytes, frames.pop_front());
    Usage usage = report.stacks->sums(stack).usage();
    usage.divide(runs);
    std::vector<double> events;
    for (const double count : report.stacks->events(stack)) events.push_back(count / runs);
    means->add(report.stacks->row(stack), bytes, true, StackSums::of(usage), events);
  }
  report.stacks = std::move(means);
}

}  // namespace

void explain_unknown(Report& report, std::string_view subject, std::string reason) {
  std::vector<Note>& notes = report.period.unavailable;
  if (find_note(notes, subject) == nullptr)
    notes.push_back({std::string(subject), std::move(reason)});
}

void explain_counters(Report& report) {
  const std::string not_counting =
      "the counter stands still or leaps; the NMI watchdog or another perf user may hold it";
  const Usage& total = report.total.usage;
  const Usage& machine = report.all_cpus.usage;
  for (size_t role = 0; role < role_names.size(); role++) {
    if ((machine.stalled_roles >> role & 1) != 0)
      explain_unknown(report, role_names[role], not_counting);
  }
  for (size_t i = 0; i < report.event_names.size() && i < total.events.size(); i++) {
    if (total.events[i].enabled_ns > 0 && !total.events[i].count())
      explain_unknown(report, report.event_names[i], not_counting);
  }
  if (!total.freq_mhz()) {
    const Note* probe = find_note(report.period.unavailable, Topic::Probe);
    explain_unknown(report, "freq_mhz",
                    probe != nullptr && !machine.freq_mhz()
                        ? probe->reason
                        : "nothing ran while the clock was known");
  } else if (!total.core_busy_percent()) {
    explain_unknown(report, "core_busy_percent", "the nominal frequency of these CPUs is unknown");
  }
}

void finish_report(Report& report) {
  const double runs = std::max<double>(report.period.command_runs, 1);
  const RowContext context{&report.run, report.period.duration_ns / runs,
                           weight_of(report.total.usage, report.run) / runs};
  const auto finish = [&](Row& row) {
    const double own_ns = std::exchange(row.context, context).duration_ns;
    if (row.unix_time_ns > 0) row.context.duration_ns = own_ns;
    if (runs > 1) row.usage.divide(row.runs > 0 ? row.runs : runs);
  };
  finish(report.total);
  finish(report.all_cpus);
  std::ranges::for_each(report.rows, finish);
  std::ranges::for_each(report.cpus, finish);
  if (runs > 1) take_mean_of_samples(report, runs);
  if (const CommandResult& sum = report.period.command;
      report.period.command_runs > 0 && !report.options.periodic) {
    const uint64_t count = report.period.command_runs;
    report.total.context.command = std::make_shared<const CommandResult>(
        CommandResult{sum.elapsed_ns / count, sum.user_ns / count, sum.system_ns / count});
  }
  report.total.label = report.all_cpus.label = "all";
  explain_partial_cpus(report);
  if (const auto explain = report.options.descriptor().explain) explain(report);
}

}  // namespace corebusy
