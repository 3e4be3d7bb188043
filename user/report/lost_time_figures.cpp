// The figures of a run that accounts for lost time.
#include "report/figure_entry.hpp"

namespace corebusy {
namespace {

template <double LostTime::*sum>
Figure known(const Usage& usage) {
  return usage.lost.accounts > 0 ? Figure(usage.lost.*sum) : std::nullopt;
}

template <Cause cause>
Figure lost_to(const Usage& usage) {
  return usage.lost_ns(cause);
}

Figure running_ns(const Usage& usage) {
  return usage.lost.accounts > 0 ? Figure(usage.lost.running_ns()) : std::nullopt;
}

Figure seconds(Figure ns) { return ratio(ns, 1e9); }
Figure of_row(Figure ns, const Usage& usage) { return ratio(ns, usage.wall_ns, 100); }

// A row that wanted no CPU time lost 0%, which is not the same as unknown.
Figure lost_percent(const Usage& usage) {
  return usage.lost.wanted_ns > 0 ? ratio(usage.lost_ns(), usage.lost.wanted_ns, 100)
                                  : usage.lost_ns();
}

bool always(const Row& /*row*/) { return true; }
bool throttling_is_estimate(const Row& row) { return is_estimate(Throttled, row); }
bool waiting_is_estimate(const Row& row) { return is_estimate(Waiting, row); }
bool steal_is_estimate(const Row& row) { return is_estimate(Steal, row); }
bool clock_is_estimate(const Row& row) { return is_estimate(SlowClock, row); }

// True if the estimated causes are large enough to change LOST% as it is shown.
bool loss_is_estimate(const Row& row) {
  double estimated_ns = 0;
  for (const Cause cause : all_causes)
    estimated_ns += is_estimate(cause, row) ? row.usage.lost_ns(cause).value_or(0) : 0;
  return estimated_ns > row.usage.lost.wanted_ns / 1000;
}

constexpr Export counter(const char* name, const char* help, Figure (*formula)(const Usage&),
                         double unit = 1e9) {
  return {.kinds = stat_rows, .name = name, .help = help, .unit = unit, .formula = formula};
}

constexpr unsigned timed_rows = stat_rows | WhyRows;

// clang-format off
constexpr FigureEntry table[] = {
  {"lost_s", "Lost", Style::Seconds, WhyRows, WhyRows,
   FIGURE(seconds(usage.lost_ns())),
   {.is_estimate = loss_is_estimate, .compared = WhyRows}},
  {"lost_percent", "LOST%", Style::Percent, WhyRows, WhyRows,
   FIGURE(lost_percent(usage)),
   {.is_estimate = loss_is_estimate, .compared = WhyRows}},
  {"wanted_s", "Wanted", Style::Seconds, WhyRows, WhyRows,
   FIGURE(seconds(known<&LostTime::wanted_ns>(usage))),
   {.compared = WhyRows, .exports = {
     counter("wanted_seconds_total", "Time for which threads were runnable or running.",
             known<&LostTime::wanted_ns>)}}},
  {"running_s", "Running", Style::Seconds, 0, WhyRows,
   FIGURE(seconds(running_ns(usage)))},
  {"throttled_s", "Throttled", Style::Seconds, WhyRows, WhyRows,
   FIGURE(seconds(usage.lost_ns(Throttled))), {.is_estimate = throttling_is_estimate}},
  {"waiting_s", "Waiting", Style::Seconds, WhyRows, WhyRows,
   FIGURE(seconds(usage.lost_ns(Waiting))), {.is_estimate = waiting_is_estimate}},
  {"irq_s", "IRQ", Style::Seconds, WhyRows, WhyRows,
   FIGURE(seconds(usage.lost_ns(Irq)))},
  {"softirq_s", "Softirq", Style::Seconds, WhyRows, WhyRows,
   FIGURE(seconds(usage.lost_ns(Softirq)))},
  {"nmi_s", "NMI", Style::Seconds, 0, WhyRows,
   FIGURE(row.context.run->nmis_observed ? seconds(usage.lost_ns(Nmi)) : Figure())},
  {"steal_s", "Steal", Style::Seconds, 0, WhyRows,
   FIGURE(seconds(usage.lost_ns(Steal))), {.is_estimate = steal_is_estimate}},
  {"slow_clock_s", "Slow clock", Style::Seconds, 0, WhyRows,
   FIGURE(seconds(usage.lost_ns(SlowClock))), {.is_estimate = clock_is_estimate}},
  {"sleeping_s", "Sleeping", Style::Seconds, 0, WhyRows,
   FIGURE(row.context.run->times_sleep ? seconds(known<&LostTime::sleeping_ns>(usage)) : Figure())},
  {"io_wait_s", "I/O wait", Style::Seconds, 0, WhyRows,
   FIGURE(seconds(known<&LostTime::io_wait_ns>(usage)))},

  {"user_percent", "USER%", Style::Percent, 0, stat_rows,
   FIGURE(of_row(usage.user_ns(), usage)),
   {.is_estimate = always, .exports = {
     counter("user_seconds_total", "Time in user code, as the kernel's ticks sample it.",
             known<&LostTime::user_ticks_ns>)}}},
  {"system_percent", "SYS%", Style::Percent, 0, stat_rows,
   FIGURE(of_row(usage.system_ns(), usage)),
   {.is_estimate = always, .exports = {
     counter("system_seconds_total", "Time in the kernel, as its ticks sample it.",
             known<&LostTime::system_ticks_ns>)}}},
  {"irq_percent", "IRQ%", Style::Percent, 0, stat_rows,
   FIGURE(of_row(known<&LostTime::all_irq_ns>(usage), usage)),
   {.exports = {
     counter("irq_seconds_total", "Time in hard interrupts.", known<&LostTime::all_irq_ns>)}}},
  {"softirq_percent", "SOFT%", Style::Percent, 0, stat_rows,
   FIGURE(of_row(known<&LostTime::all_softirq_ns>(usage), usage)),
   {.exports = {
     counter("softirq_seconds_total", "Time in softirqs.", known<&LostTime::all_softirq_ns>)}}},
  {"wait_percent", "WAIT%", Style::Percent, 0, stat_rows,
   FIGURE(of_row(usage.lost_ns(Waiting), usage)),
   {.is_estimate = waiting_is_estimate, .exports = {
     counter("wait_seconds_total", "Time that threads waited for a CPU, throttling left out.",
             lost_to<Waiting>)}}},
  {"throttled_percent", "THROT%", Style::Percent, 0, stat_rows,
   FIGURE(of_row(usage.lost_ns(Throttled), usage)),
   {.is_estimate = throttling_is_estimate, .exports = {
     counter("throttled_seconds_total", "Time that a quota kept threads from running.",
             lost_to<Throttled>)}}},
  {"voluntary_switches", "Yielded", Style::Count, 0, timed_rows,
   FIGURE(known<&LostTime::voluntary_switches>(usage)),
   {.exports = {
     counter("voluntary_switches_total", "Switches at which a thread went to sleep.",
             known<&LostTime::voluntary_switches>, 1)}}},
  {"involuntary_switches", "Preempted", Style::Count, 0, timed_rows,
   FIGURE(known<&LostTime::involuntary_switches>(usage)),
   {.exports = {
     counter("involuntary_switches_total", "Switches at which a thread could have gone on.",
             known<&LostTime::involuntary_switches>, 1)}}},
  {"wait_p99_ns", "Wait p99", Style::Nanoseconds, 0, timed_rows,
   FIGURE(usage.lost.waits.percentile(99)), {.is_estimate = always}},
};
// clang-format on

}  // namespace

bool is_estimate(Cause cause, const Row& row) {
  if (cause == SlowClock) return row.usage.core_busy_is_estimate();
  if (cause == Steal) return row.usage.lost.steal_ns > 0;
  return cause <= Waiting && row.context.run->throttling_is_estimate &&
         row.usage.lost.throttled_ns > 0;
}

std::span<const FigureEntry> lost_time_figures() { return table; }

}  // namespace corebusy
