#include "report/sections.hpp"

#include <fmt/compile.h>

#include "base/text.hpp"
#include "model/quantities.hpp"
#include "report/compare.hpp"
#include "report/descriptor.hpp"
#include "report/numbers.hpp"

namespace corebusy {

std::string sources_sentence(const Usage& usage, bool is_first) {
  std::string text;
  const auto add = [&](std::string_view what, std::string_view source) {
    if (!source.empty()) text.append(text.empty() ? "" : ", ").append(what).append(source);
  };
  add("Freq from ", source_names(usage.freq_sources));
  if (usage.freq_is_estimate()) text += " (~ is an estimate)";
  add("CPU% from ", source_names(usage.cpu_sources));
  if (const Figure mhz = usage.nominal_mhz(); mhz && is_first)
    add("nominal ", fixed(*mhz, 0) + " MHz");
  return text;
}

Sections sections_of(const Report& report, bool is_first) {
  if (!report.is_comparison || !report.options.is_for_people())
    return report.options.descriptor().sections(report, is_first);
  return comparison_sections(report);
}

std::string title_of(const Report& report, std::string_view subject) {
  const size_t cpus = report.cpus.size();
  std::string text =
      fmt::format(FMT_COMPILE("{}{}{} CPU{} for {}"), subject, subject.empty() ? "" : " on ", cpus,
                  cpus == 1 ? "" : "s", duration_text(report.total.context.duration_ns));
  if (report.is_summary) return "Summary: " + text;
  if (report.period.command_runs > 1)
    text += fmt::format(", mean of {} runs", report.period.command_runs);
  if (!report.options.periodic) {
    return text.append(", from ").append(
        utc_text(growth(report.period.unix_time_ns, report.period.duration_ns)));
  }
  return fmt::format(FMT_COMPILE("{} (+{} s): {}"), utc_text(report.period.unix_time_ns),
                     fixed(report.period.elapsed_ns / 1e9, 3), text);
}

Sections clock_heading(const Report& report, bool is_first) {
  Sections sections;
  sections.emplace_back(Heading{title_of(report, report.run.subject),
                                sources_sentence(report.total.usage, is_first)});
  if (report.options.has(Key::Cgroup))
    sections.emplace_back(Remark{"Cgroups from " + report.run.cgroup_hierarchy});
  return sections;
}

RowList own_rows(const Report& report, bool with_total) {
  return {.columns = report.layout->columns,
          .total = with_total ? &report.total : nullptr,
          .rows = report.rows};
}

}  // namespace corebusy
