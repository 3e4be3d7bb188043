#include "cli/planning.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "cli/page_options.hpp"
#include "collect/counters.hpp"
#include "model/event_rates.hpp"
#include "report/figure_entry.hpp"

namespace corebusy {
namespace {

void plan_roles(const Options& options, Plan& plan) {
  for (const std::string_view text : options.counters) {
    const size_t equals = text.find('=');
    const size_t role =
        std::ranges::find(role_names, lowercase(trim(text.substr(0, equals)))) - role_names.begin();
    if (equals == std::string_view::npos || role == role_names.size()) {
      throw usage_error(
          fmt::format("bad --counter '{}': write ROLE=EVENT, where ROLE is one of: {}", text,
                      fmt::join(role_names, ", ")));
    }
    plan.roles[role] = parse_event(Host(), text.substr(equals + 1));
  }
}

uint32_t source_named(std::string_view text) {
  for (const Source source : {FromAperf, FromCycles, FromCyclesTime, FromProbe}) {
    if (source_names(source) == lowercase(trim(text))) return source;
  }
  throw usage_error(
      fmt::format("unknown source '{}'; give one of: aperf, cycles, cycles-time, probe", text));
}

bool is_flight_recorder(const Options& options) {
  return !options.keep.empty() || !options.keep_size.empty();
}

void plan_events(const Options& options, Plan& plan) {
  const std::vector<std::string> usual{"cpu-clock",
                                       "context-switches",
                                       "cpu-migrations",
                                       "page-faults",
                                       "cycles",
                                       "stalled-cycles-frontend",
                                       "stalled-cycles-backend",
                                       "instructions",
                                       "branches",
                                       "branch-misses"};
  plan.events_chosen = !options.events.empty();
  if (options.events.size() > max_events)
    throw usage_error(fmt::format("too many events; give at most {}", max_events));
  // Hardware counters are few, so a command that runs for long takes only those it is asked for.
  const bool is_brief = options.command == Command::Stat ||
                        (options.command == Command::Record && !is_flight_recorder(options));
  for (const std::string& name : plan.events_chosen || !is_brief ? options.events : usual) {
    plan.events.push_back(parse_event(Host(), name));
  }
}

Plan common_plan(const Options& options) {
  Plan plan{.cpus = options.cpus,
            .self_cost = options.self_cost,
            .pids = options.pids,
            .cgroup = options.cgroup,
            .max_keys = options.max_keys,
            .btf_path = options.btf};
  if (!options.btf.empty() && access(options.btf.c_str(), R_OK) != 0)
    throw system_error("cannot read --btf " + options.btf);
  plan_roles(options, plan);
  if (!options.source.empty()) plan.source = source_named(options.source);
  if (measures_only_command(options)) {
    plan.command = fmt::format("{}", fmt::join(options.wrapped, " "));
    if (plan.command.empty()) plan.command = " ";
  }
  plan.needs_cgroups = options.view.has(Key::Cgroup);
  plan.needs_pids = options.view.has(Key::Process);
  plan.needs_threads = options.view.has(Key::Thread) || !options.tids.empty();
  plan.tids = options.tids;
  plan.interval_ns = options.interval_ns;
  plan.needs_comms = options.view.has(Key::Comm);
  return plan;
}

bool names_field(const Options& options, std::string_view field, std::string_view heading) {
  std::vector<std::string> given = options.view.columns;
  given.push_back(options.view.sort.substr(0, options.view.sort.find(':')));
  for (const Threshold& threshold : options.thresholds) given.push_back(threshold.field);
  return std::ranges::any_of(given, [&](std::string_view text) {
    const std::string name = lowercase(trim(text.substr(text.starts_with('+') ? 1 : 0)));
    return name == field || name == lowercase(heading);
  });
}

void plan_stat(const Options& options, Plan& plan) {
  plan_events(options, plan);
  plan.sensors = sensors_named_in(options);
  plan.tasks = options.view.by_tasks() || plan.filters_tasks() || !plan.cgroup.empty();
  plan.tasks_per_cpu = !options.view.by_tasks();
  const bool keeps_watch = options.command == Command::Top || options.command == Command::Serve;
  plan.needs_lost_time = asks_for_lost_time(options);
  plan.lost_time = plan.needs_lost_time || (keeps_watch && !options.no_lost_time);
  plan.culprits = options.view.view == View::Why;
  plan.nmi_handlers |= plan.culprits;
}

void plan_nmis(const Options& options, Plan& plan) {
  plan.nmi_handlers = plan.kernel_nmi_counts = true;
  plan.profiling_cost = options.view.profiling_cost;
}

void plan_sampling(const Options& options, Plan& plan) {
  plan.rate_chosen = options.rate > 0;
  // At the usual rate, a day of a busy machine would fill a disk.
  plan.sample_rate = plan.rate_chosen ? options.rate : is_flight_recorder(options) ? 49 : 999;
  plan.stacks = options.stacks;
  const bool names_lines = options.lines || options.view.has(Key::Line);
  if (names_lines && options.no_lines)
    throw usage_error("--no-lines contradicts --lines and --by line; leave one out");
  plan.lines = names_lines || (!options.no_lines && (plan.stacks || options.view.keeps_origins()));
  plan.wants_cgroups |= options.view.keeps_origins();
  plan.each_sample = options.each_sample;
  if (options.sample_on.empty()) return;
  plan.sample_on = parse_event(Host(), options.sample_on);
  if (is_clock_event(plan.sample_on->name))
    throw usage_error("a profile samples time by default; leave out --sample-on");
}

}  // namespace

// Beside any other target the command only sets the time, as in perf. NMIs belong to the CPUs.
bool measures_only_command(const Options& options) {
  return !options.wrapped.empty() && !options.whole_machine && options.cpus.empty() &&
         options.pids.empty() && options.cgroup.empty() && options.command != Command::Nmi;
}

std::vector<std::string> sensors_named_in(const Options& options) {
  std::vector<std::string> sensors;
  for (const Sensor& sensor : sensor_table) {
    if (names_field(options, sensor.field, sensor.heading)) sensors.emplace_back(sensor.field);
  }
  return sensors;
}

bool asks_for_lost_time(const Options& options) {
  return options.view.view == View::Why ||
         (options.view.view == View::Stat &&
          std::ranges::any_of(lost_time_figures(), [&](const FigureEntry& figure) {
            return (figure.in_data & CpuRows) != 0 &&
                   names_field(options, figure.field, figure.heading);
          }));
}

Plan plan_for(const Options& options) {
  Plan plan = common_plan(options);
  const ViewOptions& view = options.view;
  plan.reports_are_brief = options.command != Command::Serve && options.interval_ns > 0 &&
                           options.interval_ns < shortest_steal_ns;
  if (view.view == View::Stat || view.view == View::Why) plan_stat(options, plan);
  if (view.view == View::Nmi) plan_nmis(options, plan);
  if (view.view == View::Profile) {
    plan_events(options, plan);
    plan_sampling(options, plan);
  }
  if (makes_page(options)) {
    plan.tasks = plan.needs_pids = plan.wants_cgroups = true;
    plan.lost_time = plan.culprits = plan.nmi_handlers = true;
  }
  // Only top shows whole CPUs beside the chosen tasks.
  plan.cpu_load = options.command == Command::Top || (!plan.filters_tasks() && plan.cgroup.empty());
  plan.topology = !plan.sensors.empty() || view.has(Key::Core) || view.has(Key::Socket) ||
                  view.has(Key::Node) || view.has(Key::Type);
  return plan;
}

Plan recording_plan(const Options& options) {
  Plan plan = common_plan(options);
  plan_stat(options, plan);
  plan_nmis(options, plan);
  plan_sampling(options, plan);
  plan.tasks_per_cpu = plan.wants_cgroups = plan.needs_threads = true;
  plan.culprits = plan.lost_time |= plan.tasks;
  return plan;
}

}  // namespace corebusy
