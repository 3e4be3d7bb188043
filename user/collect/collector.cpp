#include "collect/collector.hpp"

#include <sys/epoll.h>

#include <atomic>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/worker.hpp"
#include "collect/delay_collector.hpp"
#include "collect/host_readings.hpp"
#include "collect/nmi_collector.hpp"
#include "collect/profiler.hpp"
#include "host/processes.hpp"
#include "model/quantities.hpp"
#include "model/topics.hpp"

namespace corebusy {
namespace {

ProbeConfig with_counters(const Host& host, const Setup& setup, const Counters& counters) {
  ProbeConfig config = setup.config;
  cb_settings& settings = config.settings;
  counters.describe(settings);
  settings.idle_polls = settings.has_idle_clock && idle_polls(host, setup.online);
  settings.rows_per_cpu |= counters.pmus().size() > 1;  // each kind of core has its nominal rate
  return config;
}

constexpr std::string_view why_no_probe =
    "the clock probe's readings are not credible here: the CPU is emulated, the clock source is "
    "coarse, or the BPF JIT is off";

void forget_probe(Window& window) {
  const auto forget = [](auto& rows) {
    for (auto& row : rows) row.activity.probe_cycles = row.activity.probe_ns = 0;
  };
  forget(window.cpus);
  forget(window.tasks);
  forget(window.code);
  forget(window.samples);
  window.unavailable.push_back(note_on(Topic::Probe, std::string(why_no_probe)));
}

}  // namespace

class Collector::Parts {
 public:
  Parts(const Host& given_host, const Plan& plan, Fd& given_attention)
      : host(given_host),
        attention(given_attention),
        setup(host, plan),
        counters(host, setup.plan, setup.online),
        probes(with_counters(host, setup, counters)),
        names(host, setup.hierarchies),
        cpus(
            counters, probes, [this](int cpu) { return locate(cpu); }, setup.online),
        readings(host, setup.plan, cpus.online()) {
    describe_run();
    if (plan.self_cost) probes.count_runs();
    if (plan.nmi_handlers) nmis.emplace(probes, plan.profiling_cost, setup.run);
    if (setup.plan.charges_tasks()) tasks.emplace(probes, counters.layout(), cpus);
    if (probes.config().notice_bytes > 0) {
      if (!attention) attention = Fd(epoll_create1(EPOLL_CLOEXEC));
      notices.emplace(probes.map_fd("notices"),
                      [this](const cb_record_header& record, size_t) { read(record); });
      wait_on(probes.map_fd("notices"));
    }
    if (plan.sample_rate > 0) profiler.emplace(host, setup, counters, probes, names);
    select_processes();
    follow_chosen_cgroup();
    cpus.start();
    if (setup.run.has_lost_time) delays.emplace(host, probes, counters.layout(), cpus);
    readings.start();
    names.end_window(cpus.kernel_time_ns());
    for (const Place& place : cpus.online()) start_sampling(place.cpu);
    if (profiler) profiler->name_event(setup.run);
    // The sampler's periods are set from the first window.
    drain_within_ns = std::min(setup.drain_every_ns, profiler ? second_ns / 4 : second_ns);
  }

  Window collect(bool is_last) {
    Window window;
    if (delays) delays->scan();
    const unsigned bank = cpus.collect(window);
    readings.collect(is_last, window);
    if (profiler) profiler->drain(bank);
    attend();
    if (nmis) nmis->collect(bank, names, cpus.kernel_time_ns(), window);
    collect_tasks(bank, window);
    if (probe_is_withheld()) forget_probe(window);
    if (std::exchange(cgroup_was_gone_, cgroup_is_gone_)) {
      window.unavailable.push_back({.subject = "cgroup " + setup.plan.cgroup,
                                    .reason = "it did not exist for some of the time",
                                    .is_warning = true});
    }
    names.end_window(cpus.kernel_time_ns());
    if (!cpus.changed().empty()) follow_hotplug();
    drain_within_ns = setup.drain_every_ns;
    add_own_cost(window);
    return window;
  }

  bool attend() {
    const bool code_was_replaced = profiler && profiler->attend();
    if (notices) notices->drain();
    if (std::exchange(cgroups_changed_, false)) follow_chosen_cgroup();
    if (std::exchange(task_was_moved_, false)) cpus.settle_outdated_slices();
    return (std::exchange(rows_were_added_, false) && tasks && tasks->is_filling_up()) ||
           code_was_replaced;
  }

  // Not while the chosen cgroup is gone, as new parts could not start without it.
  [[nodiscard]] bool is_outgrown() const {
    return setup.most_threads > 0 && !cgroup_is_gone_ && thread_count(host) > setup.most_threads;
  }

  const Host& host;
  Fd& attention;
  Setup setup;
  Counters counters;
  KernelProbes probes;
  TaskNames names;
  CpuCollector cpus;
  HostReadings readings;
  std::optional<NmiCollector> nmis;
  std::optional<TaskCollector> tasks;
  std::optional<DelayCollector> delays;
  std::optional<NoticeRing> notices;
  std::optional<Profiler> profiler;
  uint64_t drain_within_ns = 0;

 private:
  // The topology takes several files for each CPU, which adds up on a large machine.
  [[nodiscard]] Place locate(int cpu) const {
    Place place = setup.plan.topology ? place_of(host, counters.pmus(), cpu) : Place{.cpu = cpu};
    // Asking for the nominal rate can send the firmware a command.
    const bool is_hybrid = counters.pmus().size() > 1;
    if (is_hybrid || counters.layout().roles[Tsc] == no_slot)
      place.nominal_mhz = nominal_mhz(host, cpu);
    place.has_own_nominal = is_hybrid && place.nominal_mhz > 0;
    return place;
  }

  void describe_run() {
    Run& run = setup.run;
    run.sources = counters.sources().order;
    run.unavailable.insert(run.unavailable.begin(), counters.unavailable().begin(),
                           counters.unavailable().end());
    run.nmis_observed = probes.observes_nmis();
    if (!run.nmis_observed)
      run.unavailable.push_back(note_on(
          Topic::Nmi, "NMIs cannot be observed on a kernel without the nmi_handler tracepoint"));
    std::ranges::copy(readings.unavailable(), std::back_inserter(run.unavailable));
    probe_runs_natively_ = probes.config().settings.has_probe && probes.is_compiled();
    if (setup.plan.source == FromProbe && probe_is_withheld())
      throw source_error(FromProbe, why_no_probe);
  }

  [[nodiscard]] bool probe_is_withheld() const {
    return counters.sources().wants_probe && !(probe_runs_natively_ && cpus.probe_is_credible());
  }

  void wait_on(int fd) const {
    epoll_event readable{.events = EPOLLIN};
    if (fd >= 0 && epoll_ctl(attention.get(), EPOLL_CTL_ADD, fd, &readable) != 0) {
      throw system_error("cannot wait for the kernel's records");
    }
  }

  void start_sampling(int cpu) {
    if (!profiler) return;
    for (const int fd : profiler->start(cpu)) wait_on(fd);
  }

  void follow_hotplug() {
    const std::vector<Place> online = cpus.online();
    readings.open_sensors(online);
    for (const int cpu : cpus.changed()) {
      if (std::ranges::find(online, cpu, &Place::cpu) != online.end()) start_sampling(cpu);
    }
  }

  // The hooks follow forks already. The second look finds children born during the first.
  void select_processes() {
    for (int look = 0; look < 2 && !setup.plan.pids.empty(); look++)
      probes.select_processes(with_descendants(host, setup.plan.pids));
    probes.globals().is_finding_family = 0;
  }

  // A service that restarts gets a new cgroup, with a new id, under the old name.
  void follow_chosen_cgroup() {
    if (!setup.chosen_cgroup) return;
    const auto keys = setup.chosen_cgroup->keys();
    cb_globals& globals = probes.globals();
    cgroup_was_gone_ |= cgroup_is_gone_ = std::ranges::max(keys) == 0;
    for (size_t i = 0; i < keys.size(); i++) {
      // Tasks that are exiting still run in the old one.
      if (keys[i] != 0 && std::exchange(globals.cgroup_filter[i], keys[i]) != keys[i])
        std::atomic_ref(globals.generation)++;
    }
  }

  void read(const cb_record_header& record) {
    if (record.type == CB_CGROUP_RECORD)
      names.note(reinterpret_cast<const cb_cgroup_record&>(record));
    if (record.type == CB_CUT_RECORD && tasks)
      tasks->note(reinterpret_cast<const cb_cut_record&>(record));
    if (record.type == CB_PROCESS_RECORD && profiler) profiler->watch_process(record.id);
    cgroups_changed_ |= record.type == CB_CGROUP_RECORD;
    task_was_moved_ |= record.type == CB_MOVE_RECORD;
    rows_were_added_ |= record.type == CB_FILLING_RECORD;
  }

  void collect_tasks(unsigned bank, Window& window) {
    if (!tasks) return;
    std::vector<Account> accounts = tasks->collect(bank, window);
    for (const Account& account : accounts) names.note_if_main_thread(account.key);
    if (profiler) profiler->collect(bank, cpus, accounts, window);
    if (delays) delays->collect(accounts, names, window);
    if (!setup.run.has_tasks) return;
    window.tasks.reserve(accounts.size());
    for (Account& account : accounts)
      window.tasks.push_back(
          {task_of(account, names), cpu_of(account.key), std::move(account.activity)});
  }

  void add_own_cost(Window& window) {
    if (nmis || tasks) {
      const uint64_t missed = probes.missed_runs();
      window.lost.reads += missed - std::exchange(missed_runs_, missed);
    }
    if (setup.plan.self_cost) {
      window.programs = probes.program_costs();
      if (nmis) std::ranges::move(nmis->program_costs(), std::back_inserter(window.programs));
      program_totals_.resize(window.programs.size());
      for (size_t i = 0; auto& [name, cost] : window.programs) {
        const Cost last = std::exchange(program_totals_[i++], cost);
        cost = {cost.calls - last.calls, cost.ns - last.ns};
      }
    }
    // Across collectors, so that a process's time is reported once, its start-up included.
    static uint64_t reported_ns = 0;
    const uint64_t used_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) + workers_cpu_ns();
    window.self_cpu_ns += used_ns - std::exchange(reported_ns, used_ns);
  }

  bool probe_runs_natively_ = false;
  bool cgroups_changed_ = false;  // these three say what the latest notices were about
  bool task_was_moved_ = false;
  bool rows_were_added_ = false;
  bool cgroup_is_gone_ = false;
  bool cgroup_was_gone_ = false;  // at any time in this window
  uint64_t missed_runs_ = 0;
  std::vector<Cost> program_totals_;
};

// Lost time asks the most of a kernel. A view that only adds it must work where that fails.
Collector::Collector(Host host, Plan plan) : host_(std::move(host)), plan_(std::move(plan)) {
  try {
    parts_ = std::make_unique<Parts>(host_, plan_, attention_);
  } catch (const Error& error) {
    if (!plan_.lost_time || plan_.needs_lost_time || error.kind() == Error::Kind::Usage) throw;
    plan_.lost_time = plan_.culprits = false;
    parts_ = std::make_unique<Parts>(host_, plan_, attention_);
    parts_->setup.run.unavailable.push_back(note_on(Topic::LostTime, error.what()));
  }
  run_ = parts_->setup.run;
}
Collector::~Collector() = default;

Window Collector::collect(bool is_last) {
  const bool must_grow = !is_last && parts_->is_outgrown();
  Window window = parts_->collect(is_last || must_grow);
  window.elapsed_ns += earlier_ns_;
  if (must_grow) enlarge_maps(window);
  return window;
}

// A map cannot grow, and a service that starts with the machine has seen few of its threads.
// The old parts go first, as the new ones need their hardware counters.
void Collector::enlarge_maps(Window& last) {
  const uint64_t stopped_ns = clock_ns();
  parts_.reset();
  parts_ = std::make_unique<Parts>(host_, plan_, attention_);
  const uint64_t gap_ns = clock_ns() - stopped_ns;
  earlier_ns_ = last.elapsed_ns + gap_ns;
  last.unavailable.push_back({.subject = "a gap of " + duration_text(gap_ns),
                              .reason = "the kernel's maps were made anew, for more threads",
                              .is_warning = true});
}

uint64_t Collector::drain_within_ns() const { return parts_->drain_within_ns; }
bool Collector::attend() { return parts_->attend(); }

}  // namespace corebusy
