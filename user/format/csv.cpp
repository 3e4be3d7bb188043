#include <fmt/format.h>

#include <utility>

#include "format/cells.hpp"
#include "format/escape.hpp"
#include "format/formats.hpp"

namespace corebusy {

std::string render_csv(const Report& report, bool is_first) {
  const Period& period = report.period;
  const bool has_usual_columns = report.options.has_usual_columns();
  const bool has_times = has_usual_columns || report.options.periodic || report.kind == SampleRows;
  std::string text;
  if (is_first) {
    std::vector<std::string> fields;
    if (has_times) fields = {"time", "elapsed_s", "duration_s", "summary"};
    for (const Column& column : report.columns) fields.push_back(csv_field(column.field));
    if (has_usual_columns)
      fields.insert(fields.end(),
                    {"lost_samples", "lost_keys", "lost_reads", "self_cpu_ns", "bpf_ns"});
    text = fmt::format("{}\n", fmt::join(fields, ","));
  }
  const std::string time = utc_text(period.unix_time_ns);
  const std::string lengths =
      fmt::format(",{:.9f},{:.9f},{},", period.elapsed_ns / 1e9,
                  report.total.context.duration_ns / 1e9, report.is_summary);
  const Figure bpf_ns = period.bpf_ns();
  const std::string end =
      has_usual_columns ? fmt::format(",{},{},{},{},{}\n", period.lost.samples, period.lost.keys,
                                      period.lost.reads, period.self_cpu_ns,
                                      bpf_ns ? number_for_programs(Style::Count, *bpf_ns) : "")
                        : "\n";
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
  }
  return text;
}

}  // namespace corebusy
