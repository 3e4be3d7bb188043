#include "report/compare.hpp"

#include <algorithm>
#include <cmath>

namespace corebusy {
namespace {

// The endings of the fields that a comparison makes of each figure, with "_significant_diff" before
// "_diff", as the first match wins.
constexpr auto endings =
    std::to_array<std::string_view>({"_significant_percent", "_significant_diff", "_significant",
                                     "_noise", "_change_percent", "_diff", "_a", "_b"});

using RowFigure = std::function<Figure(const Row&)>;

// The first recording's figure, the second's, the second less the first, and that in percent.
struct Sides {
  Column a;
  Column b;
  Column difference;
  Column change;

  Sides(const Column& first, std::span<const Column> second_columns)
      : a(first), b(first), difference(first) {
    const auto found = std::ranges::find(second_columns, first.field, &Column::field);
    const Column second =
        found != second_columns.end() ? *found : Column{.value = [](const Row&) { return Cell(); }};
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
    change = difference;
    change.field = first.field + "_change_percent";
    change.heading = "Change";
    change.style = Style::Share;
    change.value = [from = a.value, by = difference.value](const Row& row) {
      return to_cell(ratio(to_figure(by(row)), to_figure(from(row)), 100));
    };
  }
};

// Whether the difference exceeds the noise; the noise; and the difference and change, which are 0
// where it does not.
std::array<Column, 4> noise_columns(const Column& figure, const Sides& sides,
                                    const RowFigure& noise) {
  const auto exceeds = [noise, by = sides.difference.value](const Row& row) {
    const Figure limit = noise(row);
    const Figure difference = to_figure(by(row));
    return limit && difference ? Cell(std::abs(*difference) > *limit) : Cell();
  };
  const auto if_significant = [&](Column column, const char* ending) {
    column.field = figure.field + ending;
    column.heading = "Significant";
    column.value = [exceeds, value = column.value](const Row& row) {
      const Figure is_significant = to_figure(exceeds(row));
      return is_significant > 0 ? value(row) : to_cell(is_significant);
    };
    return column;
  };
  return {Column{figure.field + "_significant", "Beyond noise", Style::Flag, 0, figure.in_data,
                 exceeds},
          Column{figure.field + "_noise", "Noise", figure.style, 0, figure.in_data,
                 [noise](const Row& row) { return to_cell(noise(row)); }},
          if_significant(sides.difference, "_significant_diff"),
          if_significant(sides.change, "_significant_percent")};
}

// Rows of code and of tasks are ranked by how their CPU time changed. CPUs keep their order.
bool ranks_by_change(const Report& report) {
  return report.kind == CodeRows || report.options.by_tasks();
}

// The noise in each of work_columns(), by field. Rows have a noise only for their CPU time. The
// probability of a false alarm is 1% for all rows together, however many, and 0.5% for each of the
// three totals.
std::map<std::string, RowFigure> noise_of(const Report& both, const Variation& first,
                                          const Variation& second) {
  const auto of_rows = std::make_shared<std::unordered_map<RowKey, Figure, RowKeyHash>>();
  NoiseTest row_test(0.01 / std::max<size_t>(both.rows.size(), 1));
  const auto resolution_s = [](const Usage& total) {
    return std::max(ratio(total.cpu_ns, total.samples).value_or(0), total.cpu_ns / 1000) / 1e9;
  };
  const double step_s =
      std::max(resolution_s(both.total.usage), resolution_s(both.total.twin->usage));
  // The scheduler's choice of CPU lasts across runs, so the runs understate the noise of a row per
  // CPU.
  const bool tests_rows = ranks_by_change(both) && !both.options.has(Key::Cpu);
  for (const Row& row : tests_rows ? std::span(both.rows) : std::span<const Row>()) {
    if (Figure noise = row_test.noise(first.of_row(row.key), second.of_row(row.key), step_s))
      of_rows->emplace(row.key, noise);
  }
  std::map<std::string, RowFigure> noises;
  NoiseTest total_test(0.005);
  for (const Column& column : work_columns(both)) {
    const Figure of_total =
        total_test.noise(first.of_total(column.field), second.of_total(column.field));
    noises[column.field] = [of_total, of_rows, total = both.total.label,
                            has_rows = column.field == "cpu_time_s"](const Row& row) {
      if (row.label == total) return of_total;
      const auto found = has_rows && row.label.empty() ? of_rows->find(row.key) : of_rows->end();
      return found != of_rows->end() ? found->second : Figure();
    };
  }
  return noises;
}

void pair_rows(Report& first, Report& second) {
  // A symbol that one side lacks took no time there. Of a CPU that it lacks, nothing is known.
  const Usage absent{.partial = first.kind == CpuRows};
  std::unordered_map<RowKey, const Row*, RowKeyHash> unmatched;
  for (const Row& row : second.rows) unmatched[row.key] = &row;
  for (Row& row : first.rows) {
    const auto match = unmatched.extract(row.key);
    row.twin = std::make_shared<Row>(match ? *match.mapped()
                                           : Row{.usage = absent, .context = second.total.context});
  }
  for (const auto& [key, row] : unmatched) {
    first.rows.push_back({.key = key,
                          .comm = row->comm,
                          .label = row->label,
                          .usage = absent,
                          .context = first.total.context});
    first.rows.back().twin = std::make_shared<Row>(*row);
  }
  first.total.twin = std::make_shared<Row>(second.total);
}

std::vector<Column> with_work_columns(const Report& report) {
  std::vector<Column> columns(report.all_columns.begin(), report.all_columns.end());
  for (Column& column : work_columns(report)) {
    if (std::ranges::count(columns, column.field, &Column::field) == 0)
      columns.push_back(std::move(column));
  }
  return columns;
}

// The fields of the plain report that the comparison shows, in order.
std::vector<std::string> shown_fields(const Report& report, bool is_brief) {
  std::vector<std::string> fields;
  const auto add = [&](const std::string& field) {
    if (std::ranges::count(fields, field) == 0) fields.push_back(field);
  };
  const bool leads = ranks_by_change(report) && report.options.has_usual_columns();
  if (leads && report.kind == CodeRows && !report.run.sample_on.empty()) add("occurrences");
  for (const Column& column : report.columns) {
    if (leads && !column.is_key) add("cpu_time_s");
    const bool is_usual =
        leads ? report.kind != CodeRows && column.field == "freq_mhz" : column.is_compared;
    if (column.is_key || (column.style != Style::Flag && (!is_brief || is_usual)))
      add(column.field);
  }
  return fields;
}

Layout lay_out_comparison(const Report& first, const Report& second,
                          const std::map<std::string, RowFigure>& noises, bool knows_noise) {
  const bool is_for_people = first.options.is_for_people();
  const std::vector<Column> figures = with_work_columns(first);
  const std::vector<Column> second_figures = with_work_columns(second);
  // Plain fields stay: in sorting they stand for the first recording, and in thresholds for both.
  Layout layout{.all_columns = figures, .event_names = first.layout->event_names};
  std::map<std::string, std::vector<Column>> shown;
  for (const Column& figure : figures) {
    if (figure.is_key) {
      shown[figure.field] = {figure};
      continue;
    }
    const Sides sides(figure, second_figures);
    std::vector<Column> columns{sides.a, sides.b, sides.difference, sides.change};
    const auto noise = noises.find(figure.field);
    size_t count = 3;
    if (noise != noises.end()) {
      std::ranges::move(noise_columns(figure, sides, noise->second), std::back_inserter(columns));
      count = !knows_noise ? 4 : is_for_people ? 5 : columns.size();
    }
    shown[figure.field].assign(columns.begin(), columns.begin() + count);
    std::ranges::move(columns, std::back_inserter(layout.all_columns));
  }
  for (const std::string& field :
       shown_fields(first, is_for_people && first.options.columns.empty()))
    std::ranges::move(std::exchange(shown[field], {}), std::back_inserter(layout.columns));
  for (const Column& work : work_columns(first))
    std::ranges::move(shown[work.field], std::back_inserter(layout.columns_of_total));
  return layout;
}

}  // namespace

std::string_view compared_field(std::string_view field) {
  for (const std::string_view ending : endings) {
    if (field.ends_with(ending)) return field.substr(0, field.size() - ending.size());
  }
  return field;
}

Report compare(Report first, Report second, const Variation& first_runs,
               const Variation& second_runs) {
  first.is_comparison = true;
  first.period.lost += second.period.lost;
  pair_rows(first, second);
  const bool knows_noise = std::min(first_runs.runs(), second_runs.runs()) > 1;
  first.use(std::make_shared<const Layout>(
      lay_out_comparison(first, second, noise_of(first, first_runs, second_runs), knows_noise)));
  first.second = std::make_shared<const Report>(std::move(second));
  if (!first.options.sort.empty() || !ranks_by_change(first)) {
    sort_rows(first);
    return first;
  }
  const auto rank = [&](const Row& row) {
    const auto weight = [&](const Usage& usage) {
      return first.kind == CodeRows ? weight_of(usage, first.run) : usage.cpu_ns;
    };
    return std::pair(std::abs(weight(row.twin->usage) - weight(row.usage)), weight(row.usage));
  };
  std::ranges::sort(first.rows, [&](const Row& a, const Row& b) {
    return rank(a) != rank(b) ? rank(a) > rank(b) : a.key < b.key;
  });
  return first;
}

}  // namespace corebusy
