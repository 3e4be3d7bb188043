#include "format/prometheus.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <set>

#include "format/escape.hpp"
#include "model/cgroup_names.hpp"

namespace corebusy {
namespace {

// Writes a family's heading only with its first sample, so that what is unknown is absent.
class Exposition {
 public:
  void family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    type_ = type;
    help_ = help;
  }
  void sample(std::string_view labels, Figure value, std::string_view suffix = "") {
    if (!value) return;
    const auto out = std::back_inserter(text_);
    if (!help_.empty())
      fmt::format_to(out, FMT_COMPILE("# HELP corebusy_{0} {1}\n# TYPE corebusy_{0} {2}\n"), name_,
                     help_, type_);
    help_ = {};
    text_.append("corebusy_").append(name_).append(suffix);
    if (!labels.empty()) text_.append("{").append(labels).append("}");
    fmt::format_to(out, FMT_COMPILE(" {}\n"), *value);
  }
  [[nodiscard]] std::string text() && { return std::move(text_); }

 private:
  std::string text_;
  std::string name_;
  std::string_view type_;
  std::string_view help_;
};

struct Metered {
  std::string labels;
  const Usage* usage;
};

struct Family {
  std::string_view name;
  std::string_view help;
  double Usage::*sum;
  double Usage::*known_if;  // is positive
  double unit;
};

constexpr auto clock_families = std::to_array<Family>({
    {"busy_seconds_total", "Time not idle.", &Usage::busy_ns, &Usage::wall_ns, 1e9},
    {"cycles_total", "Clock cycles during clocked_seconds_total.", &Usage::cycles,
     &Usage::clocked_ns, 1},
    {"clocked_seconds_total", "Busy time with a known clock.", &Usage::clocked_ns,
     &Usage::clocked_ns, 1e9},
    {"nominal_seconds_total", "Time that the work of rated_seconds_total takes at nominal speed.",
     &Usage::nominal_ns, &Usage::rated_ns, 1e9},
    {"rated_seconds_total", "Busy time with a known speed.", &Usage::rated_ns, &Usage::rated_ns,
     1e9},
});
constexpr auto cpu_families = std::to_array<Family>({
    {"observed_seconds_total", "Time measured.", &Usage::wall_ns, &Usage::wall_ns, 1e9},
    {"steal_seconds_total", "Time that the hypervisor gave to others.", &Usage::steal_ns,
     &Usage::steal_span_ns, 1e9},
});
constexpr auto nmi_families = std::to_array<Family>({
    {"nmis_total", "NMIs.", &Usage::nmi_count, &Usage::wall_ns, 1},
    {"claimed_nmis_total", "NMIs that a handler claimed.", &Usage::nmi_claimed, &Usage::wall_ns, 1},
    {"nmi_seconds_total", "Time in NMI handlers.", &Usage::nmi_ns, &Usage::wall_ns, 1e9},
});
constexpr auto handler_families = std::to_array<Family>({
    {"calls_total", "Calls of an NMI handler.", &Usage::calls, &Usage::calls, 1},
    {"handled_total", "Calls in which the handler claimed the NMI.", &Usage::handled, &Usage::calls,
     1},
    {"seconds_total", "Time in an NMI handler.", &Usage::nmi_ns, &Usage::calls, 1e9},
});

void write_families(Exposition& out, std::string_view prefix, std::span<const Family> families,
                    const std::vector<Metered>& rows) {
  for (const Family& family : families) {
    out.family(std::string(prefix).append(family.name), "counter", family.help);
    for (const auto& [labels, usage] : rows) {
      if (usage->*family.known_if > 0) out.sample(labels, usage->*family.sum / family.unit);
    }
  }
}

void write_handlers(Exposition& out, const Report& totals) {
  std::vector<Metered> rows;
  std::map<std::string, Usage> by_handler;
  for (const Row& row : totals.rows) {
    const std::string handler = fmt::format("handler=\"{}\"", prometheus_label(row.key.handler));
    rows.push_back({fmt::format("cpu=\"{}\",{}", row.key.cpu, handler), &row.usage});
    by_handler[handler] += row.usage;
  }
  write_families(out, "nmi_handler_", handler_families, rows);
  out.family("nmi_handler_duration_seconds", "histogram", "How long an NMI handler's calls took.");
  for (const auto& [labels, usage] : by_handler) {
    for (uint64_t ns = 128; ns <= uint64_t{1} << 31; ns *= 4) {
      out.sample(fmt::format("{},le=\"{}\"", labels, ns / 1e9), usage.histogram.count_below(ns),
                 "_bucket");
    }
    out.sample(labels + ",le=\"+Inf\"", usage.calls, "_bucket");
    out.sample(labels, usage.nmi_ns / 1e9, "_sum");
    out.sample(labels, usage.calls, "_count");
  }
}

void write_events(Exposition& out, const Report& totals, const std::vector<Metered>& cpus) {
  out.family("cpu_events_total", "counter",
             "Counts of perf events, scaled where they were multiplexed.");
  std::set<std::string_view> written;
  for (size_t i = 0; i < totals.run.events.size(); i++) {
    if (!written.insert(totals.run.events[i]).second) continue;
    for (const auto& [labels, usage] : cpus) {
      if (i >= usage->events.size() || !usage->events[i].count()) continue;
      out.sample(fmt::format("{},event=\"{}\"", labels, prometheus_label(totals.run.events[i])),
                 usage->events[i].scaled);
    }
  }
}

void write_about_ourselves(Exposition& out, const Report& totals) {
  const Period& period = totals.period;
  out.family("source_info", "gauge", "The sources that a figure has come from.");
  for (const auto& [figure, sources] : totals.all_cpus.usage.sources()) {
    if (sources != 0)
      out.sample(fmt::format(R"(figure="{}",source="{}")", figure, source_names(sources)), 1);
  }
  out.family("lost_total", "counter", "What was dropped.");
  out.sample("kind=\"keys\"", period.lost.keys);
  out.sample("kind=\"reads\"", period.lost.reads);
  out.family("self_cpu_seconds_total", "counter",
             "CPU time of the corebusy process, without its BPF programs.");
  out.sample("", period.self_cpu_ns / 1e9);
  out.family("self_bpf_seconds_total", "counter", "Time in each BPF program.");
  for (const auto& [name, cost] : period.programs)
    out.sample(fmt::format("program=\"{}\"", name), cost.ns / 1e9);
  out.family("last_success_timestamp_seconds", "gauge", "When these values were read.");
  out.sample("", period.unix_time_ns / 1e9);
}

}  // namespace

std::string render_prometheus(const Report& totals, const CgroupSeries* cgroups) {
  Exposition out;
  std::vector<Metered> cpus;
  cpus.reserve(totals.cpus.size());
  for (const Row& cpu : totals.cpus)
    cpus.push_back({fmt::format("cpu=\"{}\"", cpu.key.cpu), &cpu.usage});
  write_families(out, "cpu_", cpu_families, cpus);
  write_families(out, "cpu_", clock_families, cpus);
  if (totals.run.nmis_observed) write_families(out, "cpu_", nmi_families, cpus);
  write_handlers(out, totals);
  write_events(out, totals, cpus);
  if (cgroups != nullptr) {
    std::vector<Metered> rows;
    for (const auto& [path, series] : cgroups->series()) {
      rows.push_back({fmt::format(R"(cgroup="{}",name="{}")", prometheus_label(path),
                                  prometheus_label(short_cgroup_name(path))),
                      &series.usage});
    }
    write_families(out, "cgroup_", clock_families, rows);
    out.family("displaced_cgroups_total", "counter",
               "Cgroups whose series gave way to a busier one.");
    out.sample("", cgroups->displaced());
  }
  write_about_ourselves(out, totals);
  return std::move(out).text();
}

}  // namespace corebusy
