#include <algorithm>
#include <unordered_map>

#include "report/report.hpp"

namespace corebusy {
namespace {

// The first recording's figure, the second's, and the second less the first.
std::array<Column, 3> side_by_side(const Column& first, std::span<const Column> second_columns) {
  const auto found = std::ranges::find(second_columns, first.field, &Column::field);
  const Column second =
      found != second_columns.end() ? *found : Column{.value = [](const Row&) { return Cell(); }};
  std::array<Column, 3> columns{first, first, first};
  auto& [a, b, difference] = columns;
  a.field += "_a";
  a.heading += " A";
  b.field += "_b";
  b.heading = "B";
  b.value = [second](const Row& row) { return second.value(*row.twin); };
  b.is_estimate = [second](const Row& row) {
    return second.is_estimate && second.is_estimate(*row.twin);
  };
  difference.field += "_diff";
  difference.heading = "B-A";
  difference.is_difference = true;
  difference.is_estimate = nullptr;
  difference.value = [from = a.value, to = b.value](const Row& row) {
    const Figure before = to_figure(from(row));
    const Figure after = to_figure(to(row));
    return before && after ? Cell(*after - *before) : Cell();
  };
  return columns;
}

}  // namespace

Report compare(Report first, Report second) {
  first.is_comparison = true;
  first.period.lost += second.period.lost;
  // A symbol that one side lacks took no time there. Of a CPU that it lacks, nothing is known.
  const Usage absent{.partial = first.kind == CpuRows};
  std::unordered_map<RowKey, Row*, RowKeyHash> unmatched;
  for (Row& row : second.rows) unmatched[row.key] = &row;
  for (Row& row : first.rows) {
    const auto match = unmatched.extract(row.key);
    row.twin = std::make_shared<Row>(match ? std::move(*match.mapped())
                                           : Row{.usage = absent, .context = second.total.context});
  }
  for (const auto& [key, row] : unmatched) {
    first.rows.push_back(
        {.key = key, .comm = row->comm, .usage = absent, .context = first.total.context});
    first.rows.back().twin = std::make_shared<Row>(std::move(*row));
  }
  first.total.twin = std::make_shared<Row>(std::move(second.total));

  const bool narrows = first.options.is_for_people() && first.options.columns.empty();
  Layout layout = *first.layout;
  std::vector<Column>& shown = layout.columns = {};
  for (const Column& column : first.columns) {
    if (column.is_key) {
      shown.push_back(column);
    } else if (column.style != Style::Flag && (!narrows || column.is_compared)) {
      std::ranges::move(side_by_side(column, second.all_columns), std::back_inserter(shown));
    }
  }
  // Plain fields stay: in sorting they stand for the first recording, and in thresholds for both.
  for (const Column& column : first.all_columns) {
    if (!column.is_key)
      std::ranges::move(side_by_side(column, second.all_columns),
                        std::back_inserter(layout.all_columns));
  }
  first.use(std::make_shared<const Layout>(std::move(layout)));
  if (first.options.sort.empty() && first.kind == CodeRows) {
    std::ranges::sort(first.rows, [](const Row& a, const Row& b) {
      const auto weight = [](const Row& row) {
        return std::max(overhead_percent(row.usage, row.context),
                        overhead_percent(row.twin->usage, row.twin->context));
      };
      return weight(a) != weight(b) ? weight(a) > weight(b) : a.key < b.key;
    });
  } else {
    sort_rows(first);
  }
  return first;
}

}  // namespace corebusy
