#include "collect/collector.hpp"

#include <sys/epoll.h>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "collect/cpu_collector.hpp"
#include "collect/host_readings.hpp"
#include "collect/nmi_collector.hpp"
#include "collect/profiler.hpp"
#include "collect/setup.hpp"
#include "collect/task_rows.hpp"
#include "host/processes.hpp"
#include "model/usage.hpp"
#include "probes/record_ring.hpp"

namespace corebusy {
namespace {

constexpr uint64_t first_drain_ns = 250'000'000;

ProbeConfig with_counters(ProbeConfig config, const Counters& counters) {
  counters.describe(config.settings);
  return config;
}

void forget_probe(Window& window) {
  const auto forget = [](auto& rows) {
    for (auto& row : rows) row.activity.probe_cycles = row.activity.probe_ns = 0;
  };
  forget(window.cpus);
  forget(window.tasks);
  forget(window.code);
  forget(window.samples);
  window.unavailable.push_back(
      {"probe",
       "the clock probe's readings are not credible here: the CPU is emulated, the "
       "clock source is coarse, or the BPF JIT is off"});
}

}  // namespace

class Collector::Parts {
 public:
  Parts(const Host& given_host, const Plan& plan)
      : host(given_host),
        setup(host, plan),
        counters(host, setup.plan, setup.online),
        probes(with_counters(setup.config, counters)),
        names(host, setup.hierarchies) {
    Run& run = setup.run;
    run.unavailable.insert(run.unavailable.begin(), counters.unavailable().begin(),
                           counters.unavailable().end());
    run.nmis_observed = probes.observes_nmis();
    if (!run.nmis_observed)
      run.unavailable.push_back(
          {"nmi", "NMIs cannot be observed on a kernel without the nmi_handler tracepoint"});
    if (plan.self_cost) probes.count_runs();
    if (plan.nmi_handlers) nmis.emplace(probes, plan.profiling_cost, run);
    if (probes.config().ring_bytes > 0) {
      attention = Fd(epoll_create1(EPOLL_CLOEXEC));
      ring.emplace(probes.records_fd(),
                   [this](const cb_record_header& record, size_t size) { read(record, size); });
      wait_on(probes.records_fd());
    }
    if (run.sample_rate > 0) profiler.emplace(host, setup, counters, probes, names);
    select_processes();
    cpus.emplace(host, counters, probes, setup);
    readings.emplace(host, setup.plan, cpus->online());
    run.unavailable.insert(run.unavailable.end(), readings->unavailable().begin(),
                           readings->unavailable().end());
    names.end_window(cpus->kernel_time_ns());
    for (const int cpu : setup.online) start_sampling(cpu);
    if (profiler) run.sample_event = profiler->event_name();
    drain_within_ns = std::min(setup.drain_every_ns, first_drain_ns);
  }

  Window collect(bool is_last) {
    Window window;
    const unsigned bank = cpus->collect(window);
    const uint64_t now_ns = cpus->kernel_time_ns();
    readings->collect(is_last, window);
    if (profiler) profiler->drain(bank);
    attend();
    if (profiler) profiler->collect(bank, now_ns, window);
    if (setup.run.has_tasks) collect_tasks(probes, counters, names, bank, window);
    if (nmis) nmis->collect(bank, names, now_ns, window);
    if (!cpus->trusts_probe()) forget_probe(window);
    names.end_window(now_ns);
    if (!cpus->changed().empty()) readings->open_sensors(cpus->online());
    for (const int cpu : cpus->changed()) start_sampling(cpu);
    pace_drains(window);
    add_own_cost(window);
    return window;
  }

  bool attend() {
    const bool code_was_replaced = profiler && profiler->follow_mappings();
    if (ring) ring->drain();
    return code_was_replaced;
  }

  const Host host;
  Setup setup;
  Counters counters;
  Probes probes;
  TaskNames names;
  std::optional<NmiCollector> nmis;
  std::optional<RecordRing> ring;
  std::optional<Profiler> profiler;
  std::optional<CpuCollector> cpus;
  std::optional<HostReadings> readings;
  Fd attention;
  uint64_t drain_within_ns = 0;

 private:
  void wait_on(int fd) const {
    epoll_event readable{.events = EPOLLIN};
    if (fd >= 0 && epoll_ctl(attention.get(), EPOLL_CTL_ADD, fd, &readable) != 0) {
      throw system_error("cannot wait for the kernel's records");
    }
  }

  void start_sampling(int cpu) {
    if (profiler && probes.cpu(cpu).selected != 0) wait_on(profiler->start(cpu));
  }

  // The hooks follow forks already. The second look finds children born during the first.
  void select_processes() const {
    for (int look = 0; look < 2 && !setup.plan.pids.empty(); look++) {
      const std::vector<int> family = with_descendants(host, setup.plan.pids);
      probes.edge(setup.online.front(), 0, false);  // only to learn the kernel's time
      probes.select_processes(family, probes.cpu(setup.online.front()).edge.time_ns);
    }
  }

  void read(const cb_record_header& record, size_t size) {
    if (record.type == CB_CGROUP_RECORD) {
      names.note(reinterpret_cast<const cb_cgroup_record&>(record));
    } else if (profiler) {
      profiler->note(record, size);
    }
  }

  // Drains more often while the task map is filling up.
  void pace_drains(const Window& window) {
    const double filled = ratio(window.tasks.size(), probes.config().task_rows).value_or(0);
    const double until_half_full_ns =
        ratio(window.duration_ns, filled, 0.5).value_or(setup.drain_every_ns);
    drain_within_ns = std::min<double>(setup.drain_every_ns,
                                       std::max<double>(until_half_full_ns, first_drain_ns / 2.0));
  }

  void add_own_cost(Window& window) {
    if (nmis || setup.run.has_tasks) {
      const uint64_t missed = probes.missed_runs();
      window.lost.reads += missed - std::exchange(missed_runs_, missed);
    }
    if (setup.plan.self_cost) {
      window.programs = probes.program_costs();
      if (nmis && nmis->cost_probes()) {
        std::ranges::move(nmis->cost_probes()->program_costs(),
                          std::back_inserter(window.programs));
      }
      program_totals_.resize(window.programs.size());
      for (size_t i = 0; auto& [name, cost] : window.programs) {
        const Cost last = std::exchange(program_totals_[i++], cost);
        cost = {cost.calls - last.calls, cost.ns - last.ns};
      }
    }
    // Across collectors, so that a process's time is reported once, its start-up included.
    static uint64_t reported_ns = 0;
    const uint64_t used_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    window.self_cpu_ns = used_ns - std::exchange(reported_ns, used_ns);
  }

  uint64_t missed_runs_ = 0;
  std::vector<Cost> program_totals_;
};

Collector::Collector(const Host& host, const Plan& plan)
    : parts_(std::make_unique<Parts>(host, plan)) {}
Collector::~Collector() = default;

const Run& Collector::run() const { return parts_->setup.run; }
Window Collector::collect(bool is_last) { return parts_->collect(is_last); }
uint64_t Collector::drain_within_ns() const { return parts_->drain_within_ns; }
int Collector::attention_fd() const { return parts_->attention.get(); }
bool Collector::attend() { return parts_->attend(); }

}  // namespace corebusy
