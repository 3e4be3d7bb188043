#include "report/threshold.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/figures.hpp"

namespace corebusy {
namespace {

bool holds(const Threshold& threshold, double value) {
  const std::string& sign = threshold.comparison;
  if (sign == "!=") return value != threshold.limit;
  return (sign.starts_with('<') && value < threshold.limit) ||
         (sign.starts_with('>') && value > threshold.limit) ||
         (sign.ends_with('=') && value == threshold.limit);
}

std::string row_name(const Report& report, const Row& row) {
  std::vector<std::string> parts;
  for (const Column& column : report.all_columns) {
    if (!column.is_key) continue;
    const Cell cell = column.value(row);
    if (const auto* text = std::get_if<std::string>(&cell))
      parts.push_back(column.field + " " + *text);
    if (const Figure id = to_figure(cell))
      parts.push_back(fmt::format("{} {:.0f}", column.field, *id));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

Threshold parse_threshold(std::string_view text) {
  const std::string lower = lowercase(trim(text));
  std::string_view rest = lower;
  // From the right, as an event's name may hold an equals sign.
  const size_t sign_end = rest.find_last_of("<>=") + 1;
  const size_t sign_start = sign_end == 0 ? 0 : rest.find_last_not_of("<>=!", sign_end - 1) + 1;
  std::string_view number = trim(rest.substr(sign_end));
  Threshold threshold{.comparison = std::string(rest.substr(sign_start, sign_end - sign_start)),
                      .has_percent_sign = number.ends_with('%')};
  if (threshold.has_percent_sign) number = trim(number.substr(0, number.size() - 1));
  rest = rest.substr(0, sign_start);
  threshold.any_row =
      trim(rest.substr(0, rest.find(':'))) == "any" && rest.find(':') != std::string_view::npos;
  threshold.field = trim(threshold.any_row ? rest.substr(rest.find(':') + 1) : rest);

  constexpr std::array<std::string_view, 7> signs{"<", "<=", ">", ">=", "=", "==", "!="};
  const auto limit = parse_number<double>(number);
  if (threshold.field.find_first_of("<>|&") != std::string::npos) {
    throw usage_error(
        fmt::format("bad threshold '{}': give each condition a --fail-if of its own", text));
  }
  if (!limit && sign_end > 0 && number.find_first_of("0123456789") == 0) {
    throw usage_error(fmt::format(
        "bad threshold '{}': give a plain number, in the field's unit, like 'freq_mhz<2800'",
        text));
  }
  if (threshold.field.empty() || !limit || !std::isfinite(*limit) ||
      std::ranges::find(signs, threshold.comparison) == signs.end()) {
    throw usage_error(fmt::format(
        "bad threshold '{}': write it in quotes, like 'freq_mhz<2800' or 'any:nmi_percent>=1.5'",
        text));
  }
  threshold.limit = *limit;
  return threshold;
}

Verdict judge(const Threshold& threshold, const Report& report) {
  // The NMI view's total has the per-CPU figures too.
  std::vector<Column> columns = report.layout->all_columns;
  const size_t row_columns = columns.size();
  if (report.kind == HandlerRows && !report.is_comparison) {
    std::ranges::move(figure_columns(report.run, report.options, NmiCpuRows),
                      std::back_inserter(columns));
  }
  const Column& column = find_column(columns, threshold.field);
  if (column.is_key)
    throw usage_error(fmt::format(
        "'{}' only names a row; --fail-if needs a figure, such as freq_mhz", column.field));
  if (threshold.has_percent_sign && column.field.find("percent") == std::string::npos) {
    throw usage_error(fmt::format(
        "'{}' is the field {}, which is no percentage; name one that is, like 'lost_percent>2'",
        threshold.field, column.field));
  }
  if (report.is_comparison &&
      std::ranges::count(columns, column.field + "_a", &Column::field) > 0) {
    const auto of_side = [&](const char* suffix) {
      Threshold side = threshold;
      side.field = column.field + suffix;
      return judge(side, report);
    };
    return std::ranges::max(of_side("_a"), of_side("_b"), {}, &Verdict::kind);
  }
  const std::vector<Row>& all_rows =
      &column < columns.data() + row_columns ? report.rows : report.cpus;
  const bool judges_rows = threshold.any_row && !all_rows.empty();

  Verdict verdict{Verdict::Kind::Unmeasured, fmt::format("{} could not be measured", column.field)};
  size_t offenders = 0;
  for (const Row& row : judges_rows ? std::span(all_rows) : std::span(&report.total, 1)) {
    const Figure value = to_figure(column.value(row));
    if (!value || (offenders > 0 && !holds(threshold, *value))) continue;
    if (!holds(threshold, *value) || (threshold.any_row && !judges_rows)) {
      verdict = {};
    } else if (offenders++ == 0) {
      verdict = {Verdict::Kind::Held, fmt::format("{}: {} is {:.10g}, which is {} {}",
                                                  judges_rows ? row_name(report, row) : "total",
                                                  column.field, std::round(*value * 1e4) / 1e4,
                                                  threshold.comparison, threshold.limit)};
    }
  }
  if (offenders > 1) verdict.message += fmt::format(" ({} rows in all)", offenders);
  // If no NMI happened there is no latency to judge, so the threshold passes instead of counting as
  // unmeasured.
  const bool no_nmis = (report.kind & (NmiCpuRows | HandlerRows)) != 0 &&
                       report.run.nmis_observed && report.total.usage.calls <= 0;
  const bool is_latency = column.style == Style::Nanoseconds && (column.in_data & HandlerRows) != 0;
  return no_nmis && is_latency && verdict.kind == Verdict::Kind::Unmeasured ? Verdict{} : verdict;
}

}  // namespace corebusy
