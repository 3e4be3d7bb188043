#include <fmt/format.h>

#include <utility>

#include "format/cells.hpp"
#include "format/escape.hpp"
#include "format/formats.hpp"
#include "report/descriptor.hpp"

namespace corebusy {
namespace {

// What ends each line that has the usual columns.
std::vector<std::pair<std::string_view, Figure>> run_fields(const Report& report) {
  const Period& period = report.period;
  std::vector<std::pair<std::string_view, Figure>> fields{{"lost_samples", period.lost.samples},
                                                          {"lost_keys", period.lost.keys},
                                                          {"lost_reads", period.lost.reads},
                                                          {"self_cpu_ns", period.self_cpu_ns},
                                                          {"bpf_ns", period.bpf_ns()}};
  if (report.options.descriptor().is_sampled) {
    fields.emplace_back("lost_skipped", period.lost.skipped);
    fields.emplace_back("lost_throttled", period.lost.throttled);
  }
  if (!report.options.has_usual_columns()) fields.clear();
  return fields;
}

std::string render_csv(const Report& report, const Page& page) {
  const Period& period = report.period;
  const auto ending = run_fields(report);
  const bool has_times = !report.options.has(Key::Time) &&
                         (report.options.has_usual_columns() || report.options.periodic ||
                          report.options.descriptor().report_of_window != nullptr);
  std::string text;
  if (page.is_first) {
    std::vector<std::string> fields;
    if (has_times) fields = {"time", "elapsed_s", "duration_s", "summary"};
    for (const Column& column : report.columns) fields.push_back(csv_field(column.field));
    for (const auto& [field, value] : ending) fields.emplace_back(field);
    text = fmt::format("{}\n", fmt::join(fields, ","));
  }
  const std::string time = utc_text(period.unix_time_ns);
  const std::string lengths =
      fmt::format(",{:.9f},{:.9f},{},", period.elapsed_ns / 1e9,
                  report.total.context.duration_ns / 1e9, report.is_summary);
  std::string end;
  for (const auto& [field, value] : ending)
    end += ',' + (value ? number_for_programs(Style::Count, *value) : "");
  end += '\n';
  for (const Row& row : report.rows) {
    if (has_times)
      text.append(row.sample != nullptr ? utc_text(row.sample->unix_time_ns, 9) : time)
          .append(lengths);
    for (const char* separator = ""; const Column& column : report.columns) {
      text += std::exchange(separator, ",");
      const Cell cell = column.value(row);
      if (const auto* words = std::get_if<std::string>(&cell)) text += csv_field(*words);
      if (const Figure value = to_figure(cell)) text += number_for_programs(column.style, *value);
    }
    text += end;
    page.write_if_long(text);
  }
  return text;
}

}  // namespace

constinit const Format csv_format{.name = "csv",
                                  .shape = Format::Shape::Flat,
                                  .render = render_csv,
                                  .own_cost = Format::OwnCost::WithUsualColumns};

}  // namespace corebusy
