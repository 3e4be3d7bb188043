#include <fmt/format.h>

#include <algorithm>
#include <forward_list>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "cli/findings.hpp"
#include "collect/collector.hpp"
#include "host/restrictions.hpp"
#include "report/tally.hpp"

namespace corebusy {
namespace {

using Status = Finding::Status;

std::string reason_for(const Report& report, std::string_view subject) {
  const Note* note = find_note(report.period.unavailable, subject);
  return note != nullptr ? note->reason : "";
}

std::string remedy_for_role(size_t role) {
  const bool is_msr = role == Aperf || role == Mperf;
  if (role == Tsc) return "it needs an x86 kernel with the msr PMU";
  if (!is_virtual_machine(Host())) return is_msr ? "it needs an x86 CPU" : "";
  return is_msr ? "use bare metal, or a hypervisor that passes APERF and MPERF through"
                : "use bare metal, or a VM with a virtual PMU";
}

std::string remedy_for_sensor(const Sensor& sensor) {
  if (is_virtual_machine(Host())) return "use bare metal";
  if (sensor.kind == Sensor::Kind::Joules) return "it needs an x86 CPU and the rapl driver";
  if (sensor.kind == Sensor::Kind::Residency)
    return "it needs an Intel CPU and the intel_cstate driver";
  return sensor.kind == Sensor::Kind::Count ? "it needs an Intel CPU"
                                            : "it needs an x86 CPU and that driver";
}

void add_figures(std::vector<Finding>& findings, const Report& report) {
  const Usage& usage = report.total.usage;
  const auto add = [&](const char* field, unsigned sources) {
    const bool is_probed = (sources & FromProbe) != 0;
    std::string detail = is_probed ? "an estimate, from timing a chain of additions" : "";
    if ((sources & usage.estimated_sources) != 0)
      detail = "an estimate: cycles stop while the hypervisor runs";
    if (sources == 0) detail = reason_for(report, usage.freq_mhz() ? field : "freq_mhz");
    findings.push_back(
        {field, sources != 0 ? Status::Available : Status::Unavailable, source_names(sources),
         detail, is_probed || !usage.freq_mhz() ? "the cycles counter would make it exact" : ""});
  };
  add("freq_mhz", usage.freq_sources);
  findings.push_back({"cpu_percent", Status::Available, source_names(usage.cpu_sources)});
  add("core_busy_percent", usage.core_busy_sources);
}

void add_counters(std::vector<Finding>& findings, const Report& report) {
  const auto add = [&](std::string_view subject, const std::string& source,
                       const std::string& remedy) {
    const std::string reason = reason_for(report, subject);
    findings.push_back(
        reason.empty() ? Finding{std::string(subject), Status::Available, source}
                       : Finding{std::string(subject), Status::Unavailable, "", reason, remedy});
  };
  for (size_t role = 0; role < role_names.size(); role++)
    add(role_names[role], "perf", remedy_for_role(role));
  for (const std::string& event : report.run.events) add(event, "perf", remedy_for_role(Cycles));
  add(subject_of(Topic::Nmi), "nmi_handler", "it needs an x86 kernel");
  add(subject_of(Topic::SideBand), "fentry",
      "it needs a kernel with BTF that allows fentry programs");
  add(subject_of(Topic::Multiplexing), "fentry",
      "it needs a kernel with BTF that allows fentry programs");
  add(subject_of(Topic::KernelSymbols), "kallsyms", "");
  add("removed cgroups", "BTF", "");
  for (const std::string& sensor : report.run.sensors) {
    const Sensor& known = *find_sensor(sensor);
    const std::string source = known.kind == Sensor::Kind::Temperature ? "hwmon"
                               : known.source.empty()                  ? "/proc/interrupts"
                                                                       : std::string(known.source);
    add(sensor, source, remedy_for_sensor(known));
  }
}

// Each view is tried for real, as only a load shows what a kernel allows. All stay loaded until the
// end: hooking a tracepoint right after its last user has left waits 50 ms in the kernel.
void add_views(std::vector<Finding>& findings, const Plan& plan) {
  std::forward_list<Collector> loaded;
  const auto add = [&](const char* subject, const Plan& view,
                       const std::function<std::string(const Run&)>& source) {
    try {
      findings.push_back(
          {subject, Status::Available, source(loaded.emplace_front(Host(), view).run())});
    } catch (const Error& error) {
      findings.push_back({subject, Status::Unavailable, "", error.what()});
    }
  };
  Plan sampling = plan;
  sampling.sample_rate = 99;
  add("profile", sampling, [](const Run& tried) { return tried.sample_event; });
  Plan tasks = plan;
  tasks.tasks = tasks.needs_pids = true;
  add("processes", tasks, [](const Run&) { return "sched_switch"; });
  tasks.needs_pids = false;
  tasks.needs_cgroups = true;
  add("cgroups", tasks, [](const Run& tried) { return tried.cgroup_hierarchy; });
  tasks.needs_cgroups = false;
  tasks.lost_time = tasks.needs_lost_time = tasks.culprits = true;
  add("why", tasks, [](const Run&) { return "sched_wakeup"; });
}

}  // namespace

std::vector<Finding> survey_machine(const Plan& plan) {
  constexpr uint64_t busy_for_ns = 60'000'000;
  Plan everything = plan;
  everything.every_source = everything.nmi_handlers = everything.profiling_cost =
      everything.wants_cgroups = true;
  for (const char* name : {"instructions", "page-faults"})
    everything.events.push_back(parse_event(Host(), name));
  for (const Sensor& sensor : sensor_table) everything.sensors.emplace_back(sensor.field);
  std::optional<Collector> collector;
  try {
    collector.emplace(Host(), everything);
  } catch (const Error& error) {
    return {{"bpf", Status::Failed, "", error.what()}};
  }
  // A counter shows that it counts only on a busy CPU.
  for (const uint64_t end_ns = clock_ns() + busy_for_ns; clock_ns() < end_ns;) {
  }
  Run run = collector->run();
  if (const auto note = kernel_symbols_hidden(Host())) run.unavailable.push_back(*note);
  const ViewOptions by_cpu{.by = {Key::Cpu}};
  Tally tally(run, by_cpu);
  tally.add(collector->collect());
  const Report report = tally.report();

  const Machine machine = describe_machine(Host());
  std::vector<Finding> findings{
      {"bpf", Status::Available, "Linux " + machine.kernel.substr(0, machine.kernel.find('-')),
       fmt::format("{} CPUs, {}", report.cpus.size(),
                   machine.cpu_model.empty() ? machine.architecture : machine.cpu_model)}};
  add_figures(findings, report);
  add_views(findings, plan);
  add_counters(findings, report);
  return findings;
}

}  // namespace corebusy
