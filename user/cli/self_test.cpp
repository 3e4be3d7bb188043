#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "cli/findings.hpp"
#include "collect/collector.hpp"
#include "host/topology.hpp"
#include "model/formulas.hpp"

namespace corebusy {
namespace {

// What the load measured by itself, without BPF or counters.
struct KnownLoad {
  double mhz = 0;
  double cpu_ns = 0;
  double interrupted_mhz = 0;  // with the time that interrupts took from the additions
};

constexpr int round_cycles = 256;

uint64_t time_chain_ns(int rounds) {
  const uint64_t start_ns = clock_ns();
  uint64_t sum = start_ns;
  for (int round = 0; round < rounds; round++) {
#ifdef __x86_64__
    asm volatile(".rept %c2\nadd %1, %0\n.endr" : "+&r"(sum) : "r"(start_ns), "i"(round_cycles));
#else
    asm volatile(".rept %c2\nadd %0, %0, %1\n.endr"
                 : "+&r"(sum)
                 : "r"(start_ns), "i"(round_cycles));
#endif
  }
  return clock_ns() - start_ns;
}

// An interrupt spoils one timing, while a change of the clock shows in all of them.
uint64_t fastest_chain_ns(int rounds, int tries) {
  uint64_t fastest_ns = UINT64_MAX;
  for (int i = 0; i < tries; i++) fastest_ns = std::min(fastest_ns, time_chain_ns(rounds));
  return fastest_ns;
}

// Half busy, so that the sources of CPU% have idle time to disagree about.
KnownLoad run_known_load() {
  constexpr uint64_t burst_ns = 100'000'000;
  constexpr int rounds = 100;
  constexpr int tries = 3;
  const uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  const double clock_read_ns = fastest_chain_ns(0, 100);
  double cycles = 0;
  double chains_ns = 0;
  for (int burst = 0; burst < 5; burst++) {
    for (const uint64_t end_ns = clock_ns() + burst_ns; clock_ns() < end_ns;) {
      chains_ns += fastest_chain_ns(rounds, tries) - clock_read_ns;
      cycles += rounds * round_cycles;
    }
    usleep(burst_ns / 1000);
  }
  const double cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns;
  return {1000 * cycles / chains_ns, cpu_ns, 1000 * cycles * tries / cpu_ns};
}

Usage usage_from_only(Activity activity, std::initializer_list<Role> roles,
                      const Reference& reference) {
  for (size_t role = 0; role < activity.roles.size(); role++) {
    if (std::ranges::find(roles, role) == roles.end()) activity.roles[role] = {};
  }
  return usage_of(activity, reference, {});
}

class CpuVerdicts {
 public:
  CpuVerdicts(std::vector<Finding>& findings, int cpu) : findings_(findings), cpu_(cpu) {}

  void compare(std::string_view field, const std::string& source, Figure measured, double expected,
               double tolerance, std::string_view oracle) {
    Finding finding{fmt::format("CPU {} {}", cpu_, field), Finding::Status::Unavailable, source,
                    "this source does not work here"};
    if (measured) {
      const bool agrees = std::abs(*measured - expected) <= tolerance;
      finding.status = agrees ? Finding::Status::Passed : Finding::Status::Failed;
      finding.detail = fmt::format("{:.1f}; {}: {:.1f}", *measured, oracle, expected);
      if (!agrees)
        finding.remedy = "repeat it on a quiet machine; if it still fails, distrust this source";
    }
    findings_.push_back(std::move(finding));
  }

 private:
  std::vector<Finding>& findings_;
  int cpu_;
};

// The first period of a sampler on cycles is a guess, and so its count may be well off. What the
// samples stand for must be right all the same.
void test_sampler(CpuVerdicts& verdicts, const Run& run, const Window& window,
                  const KnownLoad& load) {
  double samples = 0;
  double sampled_ns = 0;
  for (const CodeWindow& code : window.code) {
    if (code.task.tid != gettid() || code.samples == 0) continue;
    samples += code.samples;
    sampled_ns += code.weight_ns;
  }
  const double due = load.cpu_ns / 1e9 * run.sample_rate;
  const double spread = run.sample_event == "cpu-clock" ? 0.1 : 0.6;
  verdicts.compare("sampler, count", run.sample_event, samples, due,
                   due * spread + window.cpus[0].steal_ns / 1e6, "the rate");
  verdicts.compare("sampler, ms", run.sample_event, sampled_ns / 1e6, load.cpu_ns / 1e6,
                   (load.cpu_ns * 0.03 + window.cpus[0].steal_ns) / 1e6, "the thread's clock");
}

void test_cpu(Plan plan, int cpu, std::vector<Finding>& findings) {
  plan.cpus = {cpu};
  plan.tasks = plan.needs_threads = plan.every_source = true;
  plan.sample_rate = 999;
  plan.source = 0;
  Collector collector(Host(), plan);
  const KnownLoad load = run_known_load();
  const Window window = collector.collect(true);
  if (window.cpus.empty() || window.cpus[0].partial)
    throw Error(fmt::format("CPU {} went offline; repeat the test", cpu));
  const Activity& whole = window.cpus[0].activity;
  const Reference reference = reference_of(window.cpus[0]);
  Activity ours;
  for (const TaskWindow& row : window.tasks) {
    if (row.task.tid == gettid()) ours += row.activity;
  }

  CpuVerdicts verdicts(findings, cpu);
  // Without the kernel's types, stolen time is taken off the thread's clock but not off ours.
  verdicts.compare("task time, ms", "sched", ours.billed_ns.value_or(0) / 1e6, load.cpu_ns / 1e6,
                   (load.cpu_ns * 0.03 + window.cpus[0].steal_ns) / 1e6, "the thread's clock");
  test_sampler(verdicts, collector.run(), window, load);
  const auto check_freq = [&](Source source, std::initializer_list<Role> roles) {
    const Usage usage = usage_from_only(ours, roles, reference);
    // A VM's cycles stop while the hypervisor delivers an interrupt, such as our sampler's.
    const bool may_lack_interrupts = source == FromCyclesTime && usage.freq_mhz() < load.mhz;
    const double slack_mhz =
        may_lack_interrupts ? std::max(load.mhz - load.interrupted_mhz, 0.0) : 0;
    verdicts.compare("freq_mhz", source_names(source),
                     usage.freq_sources == source ? usage.freq_mhz() : Figure(), load.mhz,
                     load.mhz * 0.05 + slack_mhz, "additions");
  };
  check_freq(FromCycles, {Cycles, RefCycles});
  check_freq(FromAperf, {Aperf, Mperf});
  check_freq(FromCyclesTime, {Cycles});
  check_freq(FromProbe, {});
  const double accounted = usage_from_only(whole, {}, reference).cpu_percent().value_or(0);
  for (const auto& [source, role] :
       {std::pair(FromRefCycles, RefCycles), std::pair(FromMperf, Mperf)}) {
    const Usage usage = usage_from_only(whole, {role, Tsc}, reference);
    if (usage.cpu_sources == source && usage.cpu_percent() > accounted + 3 &&
        idle_polls(Host(), {cpu})) {
      findings.push_back({fmt::format("CPU {} cpu_percent", cpu), Finding::Status::Unavailable,
                          source_names(source),
                          "idle CPUs poll here, which this source counts as busy"});
      continue;
    }
    verdicts.compare("cpu_percent", source_names(source),
                     usage.cpu_sources == source ? usage.cpu_percent() : Figure(), accounted, 3,
                     "idle accounting");
  }
  double task_ns = 0;
  for (const TaskWindow& row : window.tasks)
    task_ns += row.task.pid != 0 && row.task.comm != interrupts_label ? row.activity.span_ns : 0;
  verdicts.compare("cpu_percent", "sched", accounted, task_ns / whole.span_ns * 100, 3,
                   "the time in tasks");
}

}  // namespace

std::vector<Finding> self_test(const Plan& plan) {
  const Host host;
  const std::vector<CorePmu> pmus = core_pmus(host);
  std::vector<Finding> findings;
  std::set<std::string> tested_types;
  std::vector<int> cpus = online_cpus(host);
  std::ranges::reverse(cpus);  // CPU 0 takes the most interrupts
  for (const int cpu : cpus) {
    const std::string type = place_of(host, pmus, cpu).type;
    std::array<cpu_set_t, 8> only{};
    CPU_SET_S(cpu, sizeof(only), only.data());
    if (tested_types.contains(type) || sched_setaffinity(0, sizeof(only), only.data()) != 0)
      continue;
    tested_types.insert(type);
    test_cpu(plan, cpu, findings);
  }
  if (findings.empty()) throw system_error("cannot move to any CPU");
  return findings;
}

}  // namespace corebusy
