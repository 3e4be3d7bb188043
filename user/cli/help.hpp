#pragma once

#include <array>
#include <string_view>

namespace corebusy {

struct CommandHelp {
  std::string_view name;
  std::string_view summary;
  std::string_view keys;  // for --by
  std::string_view examples;
};

// In the order of Command.
inline constexpr auto command_help = std::to_array<CommandHelp>({
    {"stat", "Freq, CPU%, CORE_BUSY% and NMI overhead, then event rates",
     "cpu (default), core, socket, node, type, process, thread, comm or cgroup",
     R"(  corebusy                                  every CPU, for one second
  corebusy stat -I 1s --by socket           each socket, every second
  corebusy stat --by process --top 10       who uses the cores
  corebusy stat -r 5 -- ./bench             one command, five times
  corebusy stat --fail-if 'freq_mhz<2800' -- ./bench)"},
    {"why", "How much CPU time was lost, and to what",
     "list who lost most by process (default), thread, comm, cgroup or cpu",
     R"(  corebusy why                              the whole machine, for one second
  corebusy why -G /svc -d 10                one service or container
  corebusy why -p 1234 -I 1s --by thread    each thread, every second
  corebusy why --fail-if 'lost_percent>2' -- ./bench)"},
    {"nmi", "NMIs per CPU and handler, and what profiling costs",
     "cpu,handler (default), cpu or handler",
     R"(  corebusy nmi                              until Ctrl-C
  corebusy nmi -d 10 --hist                 with each handler's latencies
  corebusy nmi -I 1s --profiling-cost       what perf users cost each CPU)"},
    {"profile", "Overhead, Freq, CPU% and CORE_BUSY% per symbol",
     "any of comm, pid, tid, cgroup, cpu, dso, symbol, line (default comm,dso,symbol)",
     R"(  corebusy profile -- ./app                 one command and its descendants
  corebusy profile -d 10 --by cgroup,symbol --top 20
  corebusy profile -d 10 -g --format svg -o flames.svg)"},
    {"record", "Save a run, to show later or elsewhere",
     "process, thread, comm or cgroup also records exact figures per task",
     R"(  corebusy record -d 60                     into corebusy.data
  corebusy record -g -o app.data -- ./app   one command, with stacks
  corebusy record --samples -d 5            keep each sample for `report -D`)"},
    {"report", "Show a recording; needs no root", "any keys of the view",
     R"(  corebusy report                           the profile in corebusy.data
  corebusy report --view stat -I 1s         each CPU, second by second
  corebusy report fast.data --compare slow.data --by cpu)"},
    {"top", "Live view of CPUs, processes, cgroups, symbols, NMIs and lost time",
     "the first tab: cpu (default), process, cgroup, symbol or handler",
     R"(  corebusy top                              ? shows the keys
  corebusy top --by cgroup -I 2s)"},
    {"serve", "Prometheus endpoint, or a textfile for node_exporter",
     "cgroup adds series for up to --top cgroups (default 200)",
     R"(  corebusy serve                            http://127.0.0.1:9847/metrics
  corebusy serve --listen 0.0.0.0:9847 --by cgroup
  corebusy serve --textfile /var/lib/prometheus/node-exporter/corebusy.prom)"},
    {"check", "What this machine can measure, and how to get the rest", "",
     R"(  corebusy check
  corebusy check --self-test                check the sources against a known load)"},
});

}  // namespace corebusy
