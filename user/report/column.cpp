#include "report/column.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace corebusy {
namespace {

const Column* column_named(std::span<const Column> columns, std::string_view name) {
  const std::string wanted = lowercase(trim(name));
  for (const auto part : {&Column::field, &Column::heading}) {
    const auto found = std::ranges::find_if(
        columns, [&](const Column& column) { return lowercase(column.*part) == wanted; });
    if (found != columns.end()) return &*found;
  }
  return nullptr;
}

}  // namespace

Cell to_cell(Figure figure) { return figure ? Cell(*figure) : Cell(); }

Figure to_figure(const Cell& cell) {
  if (const bool* flag = std::get_if<bool>(&cell)) return *flag ? 1 : 0;
  const double* number = std::get_if<double>(&cell);
  return number != nullptr ? Figure(*number) : std::nullopt;
}

const Column& find_column(std::span<const Column> columns, std::string_view name) {
  if (const Column* column = column_named(columns, name)) return *column;
  std::vector<std::string_view> fields;
  for (const Column& column : columns) {
    const bool is_rate = column.is_event && column.field.ends_with("_per_cpu_sec");
    if (!is_rate && std::ranges::find(fields, column.field) == fields.end())
      fields.push_back(column.field);
  }
  throw usage_error(
      fmt::format("this view has no field '{}'; it has: {}", trim(name), fmt::join(fields, ", ")));
}

std::vector<Column> choose_columns(std::span<const Column> all, const ViewOptions& options,
                                   RowKind kind) {
  const auto is_usual = [&](const Column& column) {
    if (options.is_for_people()) return (column.in_table & kind) != 0;
    if (column.is_on_request) return false;
    return !column.is_event || options.shape() == Format::Shape::Flat;
  };
  std::vector<Column> chosen;
  for (const Column& column : all) {
    if ((column.is_key || options.has_usual_columns()) && is_usual(column))
      chosen.push_back(column);
  }
  for (const std::string_view name : options.columns) {
    const Column& column = find_column(all, name.substr(name.starts_with('+') ? 1 : 0));
    if (std::ranges::find(chosen, column.field, &Column::field) == chosen.end())
      chosen.push_back(column);
  }
  // An order is hard to follow without its figure.
  std::string sorted_by = lowercase(trim(options.sort));
  if (sorted_by.ends_with(":asc") || sorted_by.ends_with(":desc"))
    sorted_by.erase(sorted_by.rfind(':'));
  const Column* order = sorted_by.empty() ? nullptr : column_named(all, sorted_by);
  if (order != nullptr && options.has_usual_columns() &&
      std::ranges::find(chosen, order->field, &Column::field) == chosen.end())
    chosen.push_back(*order);
  return chosen;
}

}  // namespace corebusy
