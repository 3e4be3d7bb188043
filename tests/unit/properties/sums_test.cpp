#include "arbitrary.hpp"
#include "format/prometheus.hpp"
#include "shown.hpp"

namespace corebusy {
namespace {

ViewOptions any_view() {
  static const std::vector<std::pair<View, const char*>> views{
      {View::Stat, "cpu"},     {View::Stat, "core"},   {View::Stat, "socket"},
      {View::Stat, "process"}, {View::Stat, "comm"},   {View::Stat, "cgroup"},
      {View::Nmi, "cpu"},      {View::Nmi, "handler"}, {View::Nmi, ""},
      {View::Profile, ""},     {View::Profile, "dso"}, {View::Profile, "pid,symbol"}};
  const auto& [view, keys] = views[below(views.size())];
  return view_by(view, keys);
}

// Those of the view's figures that are amounts rather than ratios.
std::map<std::string, double> amounts(const Report& report, std::span<const Row> rows) {
  std::map<std::string, double> sums;
  for (const Column& column : report.all_columns) {
    for (const char* field :
         {"cpu_time_s", "samples", "nmi_count", "nmi_time_ns", "calls", "branches"}) {
      if (column.field != field) continue;
      for (const Row& row : rows) sums[field] += to_figure(column.value(row)).value_or(0);
    }
  }
  return sums;
}

void assert_equal_amounts(std::map<std::string, double> parts, const Report& whole) {
  const auto totals = amounts(whole, {&whole.total, 1});
  RC_ASSERT(!totals.empty());
  for (const auto& [field, total] : totals) {
    RC_LOG() << field << '\n';
    RC_ASSERT(std::abs(parts[field] - total) <= total * 1e-12);
  }
}

PROPERTY(Sums, IntervalsAddUpToTheWhole) {
  const ViewOptions options = any_view();
  const std::vector<Window> windows = any_windows();
  std::map<std::string, double> sums;
  for (const Window& window : windows) {
    const Shown interval(run_with_an_event(), options, {window});
    for (const auto& [field, sum] : amounts(interval.report, {&interval.report.total, 1}))
      sums[field] += sum;
  }
  assert_equal_amounts(sums, Shown(run_with_an_event(), options, windows).report);
}

PROPERTY(Sums, RowsAddUpToTheTotalWhereverTheyAreCut) {
  ViewOptions options = any_view();
  options.top = below(4);
  const Shown shown(run_with_an_event(), options, any_windows());
  assert_equal_amounts(amounts(shown.report, shown.report.rows), shown.report);
}

PROPERTY(Sums, FoldedStacksAddUpToTheTotal) {
  const ViewOptions options{.format = &folded_format, .top = below(4), .stacks = true};
  const Shown shown(run_with_an_event(), view_by(View::Profile, "", options), any_windows());
  const std::string text = shown.text();
  double us = 0;
  for (const std::string_view line : split(text, "\n")) {
    us += parse_number<double>(line.substr(line.rfind(' ') + 1)).value();
  }
  RC_ASSERT(us * 1000 == shown.report.total.usage.cpu_ns);
}

PROPERTY(Sums, ExportedCountersNeverFallOrVanish) {
  const Run run = run_with_an_event();
  const ViewOptions options = view_by(View::Nmi, "");
  Tally totals(run, options);
  CgroupSeries cgroups(run, 2);
  std::map<std::string, double> before;
  for (Window& window : any_windows()) {
    if (below(3) == 0) window.cpus[0].activity.events[0].running_ns = 0;
    if (below(3) == 0) window.cpus.pop_back();
    totals.add(window);
    cgroups.add(window);
    const std::string text = render_prometheus(totals.report(), &cgroups);
    std::map<std::string, double> now;
    for (const std::string_view line : split(text, "\n")) {
      if (line.starts_with('#') || line.starts_with("corebusy_source_info")) continue;
      const size_t space = line.rfind(' ');
      const double value = parse_number<double>(line.substr(space + 1)).value();
      RC_ASSERT(now.emplace(line.substr(0, space), value).second);
    }
    const std::string displaced = "corebusy_displaced_cgroups_total";
    for (const auto& [series, value] : before) {
      if (series.starts_with("corebusy_cgroup_") && now.at(displaced) > before.at(displaced) &&
          !now.contains(series))
        continue;
      RC_ASSERT(now.at(series) >= value);
    }
    before = std::move(now);
  }
}

}  // namespace
}  // namespace corebusy
