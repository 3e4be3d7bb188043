// NMIs by CPU and by handler, and what profiling costs.
#include <fmt/format.h>

#include "model/formulas.hpp"
#include "report/descriptor.hpp"
#include "report/numbers.hpp"

namespace corebusy {
namespace {

class HandlerGatherer : public Gatherer {
 public:
  explicit HandlerGatherer(const Scope& scope) : scope_(scope), rows_(scope.limits.rows) {}

  void add(const Window& window, const CpuSums& /*cpus*/) override {
    for (const CpuWindow& cpu : window.cpus) {
      if (cpu.partial) continue;
      for (const HandlerWindow& handler : cpu.handlers) {
        RowKey key = key_of(scope_.options, &cpu.place, nullptr);
        key.handler = handler.name;
        rows_[std::move(key)].usage += usage_of(handler);
      }
    }
  }

  void fill(Report& report, const CpuSums& cpus) const override {
    for (const auto& [key, sums] : rows_.rows()) add_row(report, key, sums);
    report.total.usage = report.all_cpus.usage;
    take_times_of_cpus(report, cpus);
    rows_.tell_losses(report.period);
  }

 private:
  Scope scope_;
  RowMap rows_;
};

Histograms histograms_of(const Report& report) {
  Histograms histograms;
  for (const Row& row : report.rows) {
    const std::string name =
        report.kind == HandlerRows ? row.key.handler : fmt::format("CPU {}", row.key.cpu);
    histograms.by_title[row.label.empty() ? name : row.label] += row.usage.histogram;
  }
  return histograms;
}

Listing slowest_nmis(const Report& report) {
  Listing listing{"slowest",
                  {{"time", "Slowest, at", Style::Text},
                   {"duration_ns", "Took", Style::Nanoseconds},
                   {"cpu", "CPU", Style::Id},
                   {"handler", "Handler", Style::Text},
                   {"pid", "PID", Style::Id},
                   {"comm", "Interrupted", Style::Text}}};
  for (const SlowNmi& nmi : report.period.slow_nmis) {
    listing.lines.push_back({utc_text(nmi.unix_time_ns, report.options.is_for_people() ? 3 : 6),
                             to_cell(nmi.duration_ns), to_cell(nmi.cpu), nmi.handler,
                             to_cell(nmi.task.pid < 0 ? Figure() : nmi.task.pid), nmi.task.comm});
  }
  return listing;
}

// The profiling cost gets a table of its own, as a joint table would be too wide.
void add_cpu_tables(Sections& sections, const Report& report, RowList cpus) {
  RowList costs = cpus;
  const auto first_cost = report.options.columns.empty() || report.kind == HandlerRows
                              ? std::ranges::find(cpus.columns, "sampling_count", &Column::field)
                              : cpus.columns.end();
  costs.columns = {cpus.columns.front()};
  costs.columns.insert(costs.columns.end(), first_cost, cpus.columns.end());
  cpus.columns.erase(first_cost, cpus.columns.end());
  if (report.run.nmis_observed) sections.emplace_back(std::move(cpus));
  if (costs.columns.size() > 1) sections.emplace_back(std::move(costs));
}

Sections nmi_sections(const Report& report, bool /*is_first*/) {
  Sections sections{Heading{title_of(report, "")}};
  if (!report.run.nmis_observed) {
    sections.emplace_back(
        Remark{"NMIs cannot be observed here: the kernel has no nmi_handler tracepoint.", true});
  } else if (report.total.usage.calls <= 0) {
    sections.emplace_back(Remark{"No NMIs happened.", true});
  } else if (report.kind == HandlerRows) {
    sections.emplace_back(own_rows(report, true));
  }
  RowList cpus{.columns = report.nmi_cpu_columns(), .total = &report.all_cpus, .rows = report.cpus};
  add_cpu_tables(sections, report, report.kind == HandlerRows ? cpus : own_rows(report, true));
  cpus.name = "cpus";
  sections.emplace_back(std::move(cpus));
  sections.emplace_back(slowest_nmis(report));
  if (report.options.histograms) sections.emplace_back(histograms_of(report));
  return sections;
}

constexpr auto nmi_keys = std::to_array<NamedKey>({{"cpu", Key::Cpu}, {"handler", Key::Handler}});

RowKind nmi_row_kind(const ViewOptions& options, const Run& /*run*/) {
  return options.has(Key::Handler) ? HandlerRows : NmiCpuRows;
}

std::unique_ptr<Gatherer> nmi_gatherer(const Scope& scope) {
  return scope.kind == HandlerRows ? std::make_unique<HandlerGatherer>(scope) : cpu_gatherer(scope);
}

}  // namespace

constinit const ViewDescriptor nmi_view{.name = "nmi",
                                        .keys = nmi_keys,
                                        .usual_keys = "cpu,handler",
                                        .row_kind = nmi_row_kind,
                                        .gatherer = nmi_gatherer,
                                        .weight = "nmi_time_ns",
                                        .ranked_rows = HandlerRows,
                                        .told_in_sections = Topic::Nmi,
                                        .sections = nmi_sections};

}  // namespace corebusy
