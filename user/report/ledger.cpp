#include "report/ledger.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/cgroup_names.hpp"
#include "model/quantities.hpp"
#include "report/figure_entry.hpp"

namespace corebusy {
namespace {

constexpr double least_disturbing_percent = 1;
constexpr double least_told_percent = 0.05;

std::string on_cpu(const Culprit& culprit) {
  return culprit.cpu >= 0 ? fmt::format(" on CPU {}", culprit.cpu) : "";
}

std::string neighbour_words(const Culprit& culprit) {
  if (culprit.is_own) return fmt::format("its own {}{}", culprit.name, on_cpu(culprit));
  const bool has_cgroup = !culprit.cgroup.empty() && culprit.cgroup != "/";
  return culprit.name + (has_cgroup ? " (" + cgroup_label(culprit.cgroup) + ")" : "") +
         on_cpu(culprit);
}

std::string culprit_words(const Culprit& culprit) {
  if (culprit.cause == Throttled) {
    return fmt::format("the quota of {}, {:g} ms in every {:g} ms", cgroup_label(culprit.name),
                       culprit.quota_us / 1e3, culprit.period_us / 1e3);
  }
  if (culprit.cause != Waiting) return culprit.name;
  return culprit.name == idle_label ? "for an idle CPU to wake"
                                    : "behind " + neighbour_words(culprit);
}

std::string clock_words(const Usage& usage) {
  const Figure mhz = usage.freq_mhz();
  return mhz ? fmt::format(", at {}{:.0f} MHz", usage.freq_is_estimate() ? "~" : "", *mhz) : "";
}

std::string words_of(const Ledger::Entry& entry, Cause cause, const Usage& total) {
  if (cause == SlowClock) {
    return fmt::format("a slow clock, at {:.0f}% of nominal speed; this is part of running",
                       total.core_busy_percent().value_or(0));
  }
  constexpr std::array<std::string_view, 6> titles{
      "throttled", "waiting for a CPU",       "hard interrupts", "softirqs",
      "NMIs",      "stolen by the hypervisor"};
  std::string words(titles[cause]);
  if (cause == Throttled && !entry.culprits.empty() && entry.culprits[0].ns > 0.95 * entry.ns)
    return words + " by " + culprit_words(entry.culprits[0]);
  for (size_t i = 0; i < std::min<size_t>(entry.culprits.size(), 2); i++) {
    const Culprit& culprit = entry.culprits[i];
    if (culprit.name == other_label || (i > 0 && culprit.ns < entry.ns / 5)) break;
    words += fmt::format("{} {}{} {}{}", i == 0 ? ';' : ',', culprit.is_estimate() ? "~" : "",
                         duration_text(culprit.ns), cause == Throttled ? "by " : "",
                         culprit_words(culprit));
  }
  return words;
}

// Where no one neighbour took most of the time.
std::string rivals_words(const Ledger::Entry& entry) {
  const auto is_task = [](const Culprit& each) {
    return each.name != idle_label && each.name != other_label;
  };
  const auto& rivals = entry.culprits;
  if (rivals.size() < 2 || !is_task(rivals[0]) || !is_task(rivals[1]) ||
      rivals[0].ns + rivals[1].ns < 0.75 * entry.ns) {
    return "waiting behind several others";
  }
  return fmt::format("waiting behind {} and {}", neighbour_words(rivals[0]),
                     neighbour_words(rivals[1]));
}

std::string main_cause_words(const Ledger::Entry& entry, Cause cause) {
  const Culprit* first =
      !entry.culprits.empty() && entry.culprits[0].ns > entry.ns / 2 ? &entry.culprits[0] : nullptr;
  const std::string name = first != nullptr ? ": " + first->name : "";
  switch (cause) {
    case Throttled:
      if (first == nullptr) return "quotas";
      return fmt::format("the quota: cpu.max (cpu.cfs_quota_us in cgroup v1) of {}", first->name);
    case Waiting:
      if (first == nullptr) return rivals_words(entry);
      if (first->name == idle_label) return "the time that idle CPUs take to wake";
      return first->is_own ? "its own threads: more were runnable than they had CPUs"
                           : "sharing a CPU with " + neighbour_words(*first);
    case Irq:
      return "hard interrupts" + name;
    case Softirq:
      if (first != nullptr && first->name == "NET_RX")
        return "softirqs: NET_RX, which receives packets, also those that it sent over loopback";
      return "softirqs" + name;
    case Nmi:
      return "NMIs" + name + "; `corebusy nmi` tells more";
    case Steal:
      return "the hypervisor, which ran something else";
    default:
      return "the clock: see the governor, and power and thermal limits";
  }
}

std::string subject_words(const Report& report) {
  const std::string& subject = report.run.subject;
  if (subject.starts_with("cgroup /")) return subject.substr(subject.find('/'));
  if (!subject.empty()) return subject;
  std::vector<int> cpus;
  cpus.reserve(report.cpus.size());
  for (const Row& cpu : report.cpus) cpus.push_back(cpu.key.cpu);
  return "The tasks on CPU " + cpu_list_text(cpus);
}

}  // namespace

Ledger ledger_of(const Report& report) {
  const Usage& total = report.total.usage;
  const auto share = [&](double ns) { return ratio(ns, total.lost.wanted_ns, 100); };
  const bool is_told = is_disturbed(report);
  Ledger ledger;
  for (const Cause cause : all_causes) {
    const Figure ns = total.lost_ns(cause);
    if (!ns || (cause == Nmi && !report.run.nmis_observed)) continue;
    const auto is_of_cause = [cause](const Culprit& each) { return each.cause == cause; };
    const auto first = std::ranges::find_if(report.culprits, is_of_cause);
    Ledger::Entry entry{cause,
                        *ns,
                        share(*ns).value_or(0),
                        is_estimate(cause, report.total),
                        {first, std::find_if_not(first, report.culprits.end(), is_of_cause)}};
    if (is_told && entry.percent >= least_told_percent) entry.words = words_of(entry, cause, total);
    ledger.entries.push_back(std::move(entry));
  }
  std::ranges::stable_sort(ledger.entries, std::greater{}, &Ledger::Entry::ns);
  const double running_ns = total.lost.running_ns();
  ledger.entries.insert(ledger.entries.begin(),
                        {.ns = running_ns,
                         .percent = share(running_ns),
                         .words = is_told ? "running" + clock_words(total) : ""});
  return ledger;
}

bool is_disturbed(const Report& report) {
  const Usage& total = report.total.usage;
  return ratio(total.lost_ns(), total.lost.wanted_ns, 100) >= least_disturbing_percent;
}

std::string verdict_sentence(const Report& report) {
  const Usage& total = report.total.usage;
  const Figure percent = ratio(total.lost_ns(), total.lost.wanted_ns, 100);
  if (!percent) return subject_words(report) + " wanted no CPU time.";
  const std::string start = fmt::format("{} wanted {} of CPU", subject_words(report),
                                        duration_text(total.lost.wanted_ns));
  if (is_disturbed(report)) return fmt::format("{} and lost {:.1f}% of it.", start, *percent);
  return fmt::format("{} and ran undisturbed, losing {:.1f}%.", start, *percent);
}

std::string closing_sentences(const Report& report, const Ledger& ledger) {
  constexpr double least_told_ns = 1e6;
  const LostTime& lost = report.total.usage.lost;
  std::vector<std::string> pauses;
  if (report.run.times_sleep && lost.sleeping_ns >= least_told_ns)
    pauses.push_back("slept for " + duration_text(lost.sleeping_ns));
  if (lost.io_wait_ns >= least_told_ns)
    pauses.push_back("waited for I/O for " + duration_text(lost.io_wait_ns));
  std::string text;
  if (!pauses.empty())
    text = fmt::format("Summed over threads, it also {}. ", fmt::join(pauses, " and "));
  if (ledger.entries.size() < 2) return text;
  const Ledger::Entry& largest = ledger.entries[1];
  return fmt::format("{}Most was lost to {}.", text,
                     main_cause_words(largest, largest.cause.value_or(Waiting)));
}

}  // namespace corebusy
