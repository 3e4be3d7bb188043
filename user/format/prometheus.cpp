#include "format/prometheus.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <map>

#include "format/escape.hpp"
#include "model/cgroup_names.hpp"
#include "report/figures.hpp"

namespace corebusy {
namespace {

// Writes a family's heading only with its first sample, so that what is unknown is absent.
class Exposition {
 public:
  void family(std::string_view name, std::string_view type, std::string_view help) {
    if (name == name_) return;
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
    help_.clear();
    text_.append("corebusy_").append(name_).append(suffix);
    if (!labels.empty()) text_.append("{").append(labels).append("}");
    fmt::format_to(out, FMT_COMPILE(" {}\n"), *value);
  }
  [[nodiscard]] std::string text() && { return std::move(text_); }

 private:
  std::string text_;
  std::string name_;
  std::string_view type_;
  std::string help_;
};

struct Metered {
  std::string labels;
  const Usage* usage;
};

void write_series(Exposition& out, std::string_view prefix, const std::vector<Series>& all,
                  const std::vector<Metered>& rows) {
  for (const Series& series : all) {
    out.family(std::string(prefix) + series.name, series.is_gauge ? "gauge" : "counter",
               series.help);
    const std::string event =
        series.event.empty() ? "" : fmt::format(",event=\"{}\"", prometheus_label(series.event));
    for (const auto& [labels, usage] : rows) out.sample(labels + event, series.value(*usage));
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
  write_series(out, "nmi_handler_", exported_series(totals.run, HandlerRows), rows);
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
  write_series(out, "cpu_", exported_series(totals.run, CpuRows), cpus);
  write_handlers(out, totals);
  if (cgroups != nullptr) {
    std::vector<Metered> rows;
    for (const auto& [path, series] : cgroups->series()) {
      rows.push_back({fmt::format(R"(cgroup="{}",name="{}")", prometheus_label(path),
                                  prometheus_label(short_cgroup_name(path))),
                      &series.usage});
    }
    write_series(out, "cgroup_", exported_series(totals.run, TaskRows), rows);
    out.family("displaced_cgroups_total", "counter",
               "Cgroups whose series gave way to a busier one.");
    out.sample("", cgroups->displaced());
  }
  write_about_ourselves(out, totals);
  return std::move(out).text();
}

}  // namespace corebusy
