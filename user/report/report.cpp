#include "report/report.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "bpf/nmi_layout.h"
#include "report/descriptor.hpp"
#include "report/figures.hpp"

namespace corebusy {
namespace {

constexpr size_t most_notes_or_programs = 256;

struct Order {
  const Column* column = nullptr;
  bool descending = true;
};

Order order_of(const Report& report) {
  const std::string lower = lowercase(trim(report.options.sort));
  std::string_view field = lower;
  if (field.empty()) {
    const ViewDescriptor& view = report.options.descriptor();
    const bool is_ranked = !report.options.has(Key::Time) &&
                           ((view.ranked_rows & report.kind) != 0 || report.options.by_tasks());
    if (view.weight.empty() || (!is_ranked && report.options.top == 0)) return {};
    field = view.weight;
  }
  std::optional<bool> descending;
  if (field.ends_with(":asc") || field.ends_with(":desc")) {
    descending = field.ends_with(":desc");
    field = field.substr(0, field.rfind(':'));
  }
  const std::string_view stem = field.substr(0, field.rfind(':'));
  if (stem != field &&
      std::ranges::find(report.all_columns, stem, &Column::field) != report.all_columns.end() &&
      std::ranges::find(report.all_columns, field, &Column::field) == report.all_columns.end()) {
    throw usage_error("bad --sort '" + lower + "': the orders are FIELD:asc and FIELD:desc");
  }
  const Column& column = find_column(report.all_columns, field);
  return {&column, descending.value_or(!column.is_key)};
}

// The rows that move to the front keep their order.
void move_heaviest_to_front(Report& report, size_t count) {
  const Column& column = find_column(report.all_columns, report.options.descriptor().weight);
  std::vector<std::pair<double, size_t>> ranked;
  for (const Row& row : report.rows) {
    const Figure weight = std::max(to_figure(column.value(row)),
                                   row.twin ? to_figure(column.value(*row.twin)) : Figure());
    ranked.emplace_back(row.label == other_label ? 1 : -weight.value_or(0), ranked.size());
  }
  std::ranges::sort(ranked);
  std::sort(ranked.begin(), ranked.begin() + count,
            [](const auto& a, const auto& b) { return a.second < b.second; });
  for (size_t i = 0; i < count; i++) {
    if (ranked[i].second != i) std::swap(report.rows[i], report.rows[ranked[i].second]);
  }
}

}  // namespace

void Period::add(const Window& window) {
  unix_time_ns = window.unix_time_ns;
  elapsed_ns = window.elapsed_ns;
  duration_ns += window.duration_ns;
  self_cpu_ns += window.self_cpu_ns;
  lost += window.lost;
  for (const SlowNmi& nmi : window.slow_nmis) {
    slow_nmis.insert(
        std::ranges::upper_bound(slow_nmis, nmi.duration_ns, std::greater{}, &SlowNmi::duration_ns),
        nmi);
    if (slow_nmis.size() > CB_SLOWEST_NMIS) slow_nmis.pop_back();
  }
  for (const Note& note : window.unavailable) {
    if (unavailable.size() < most_notes_or_programs &&
        find_note(unavailable, note.subject) == nullptr) {
      unavailable.push_back(note);
    }
  }
  programs.resize(
      std::min(std::max(programs.size(), window.programs.size()), most_notes_or_programs));
  for (size_t i = 0; i < programs.size() && i < window.programs.size(); i++) {
    const auto& [name, cost] = window.programs[i];
    programs[i] = {name, {programs[i].cost.calls + cost.calls, programs[i].cost.ns + cost.ns}};
  }
  if (!window.command) return;
  command_runs++;
  for (const auto time :
       {&CommandResult::elapsed_ns, &CommandResult::user_ns, &CommandResult::system_ns}) {
    command.*time += *window.command.*time;
  }
}

Figure Period::bpf_ns() const {
  Figure sum;
  for (const ProgramCost& program : programs) sum = sum.value_or(0) + program.cost.ns;
  return sum;
}

std::vector<Column> Report::nmi_cpu_columns() const {
  const ViewOptions by_cpu{.view = View::Nmi,
                           .format = options.format,
                           .by = {Key::Cpu},
                           .profiling_cost = options.profiling_cost};
  return lay_out_view(run, by_cpu)->columns;
}

bool Report::is_bare() const {
  return is_comparison || options.descriptor().report_of_window != nullptr;
}

std::vector<Column> Report::total_columns() const {
  std::vector<Column> figures(columns.begin(), columns.end());
  if (kind == HandlerRows && !is_comparison) {
    for (Column& column : nmi_cpu_columns()) {
      if (std::ranges::count(columns, column.field, &Column::field) == 0)
        figures.push_back(std::move(column));
    }
  }
  std::ranges::copy(layout->columns_of_total, std::back_inserter(figures));
  std::erase_if(figures, [](const Column& column) { return column.is_key; });
  return figures;
}

std::shared_ptr<const Layout> lay_out_view(const Run& run, const ViewOptions& options) {
  const RowKind kind = options.row_kind(run);
  Layout layout{.all_columns = key_columns(options)};
  std::ranges::move(figure_columns(run, options, kind), std::back_inserter(layout.all_columns));
  layout.columns = choose_columns(layout.all_columns, options, kind);
  if (const auto names = options.descriptor().event_names) layout.event_names = names(run, kind);
  return std::make_shared<const Layout>(std::move(layout));
}

void Report::use(std::shared_ptr<const Layout> chosen) {
  layout = std::move(chosen);
  all_columns = layout->all_columns;
  columns = layout->columns;
  event_names = layout->event_names;
}

Report empty_report(const Run& run, const ViewOptions& options,
                    std::shared_ptr<const Layout> layout) {
  Report report{.run = run, .options = options, .kind = options.row_kind(run)};
  report.use(std::move(layout));
  return report;
}

void sort_rows(Report& report) {
  const Order order = order_of(report);
  if (order.column == nullptr && std::ranges::is_sorted(report.rows, {}, &Row::key)) return;
  std::vector<std::pair<Cell, Row*>> ranked;
  ranked.reserve(report.rows.size());
  for (Row& row : report.rows)
    ranked.emplace_back(order.column != nullptr ? order.column->value(row) : Cell(), &row);
  std::ranges::sort(ranked, [&](const auto& a, const auto& b) {
    if (a.first == b.first) {
      return std::tie(b.second->inclusive_percent, a.second->key) <
             std::tie(a.second->inclusive_percent, b.second->key);
    }
    if (a.first.index() != b.first.index())
      return a.first.index() > b.first.index();  // unknown last
    return order.descending ? b.first < a.first : a.first < b.first;
  });
  std::vector<Row> sorted;
  sorted.reserve(ranked.size());
  for (const auto& [rank, row] : ranked) sorted.push_back(std::move(*row));
  report.rows = std::move(sorted);
}

void cut_rows(Report& report, size_t top) {
  if (top == 0 || report.rows.size() <= top) return;
  if (!report.options.sort.empty() && !report.options.has(Key::Time)) {
    const Column* order = order_of(report).column;
    if (order != nullptr && order->is_key) move_heaviest_to_front(report, top);
  }
  const auto sum_the_rest = [&](const auto& side) {
    const Row& total = side(report.total);
    Row other{.label = std::string(other_label), .context = total.context};
    for (size_t i = 0; i < top && report.options.has(Key::Time); i++)
      other.context.duration_ns -= report.rows[i].context.duration_ns;
    for (size_t i = top; i < report.rows.size(); i++) {
      const Row& row = side(report.rows[i]);
      Usage usage = row.usage;
      // Like the total, this row is a mean over all runs.
      if (row.runs > 0) usage.divide(1.0 * report.period.command_runs / row.runs);
      other.usage += usage;
      other.cpus += row.cpus;
    }
    // These rows share their time, so it does not add up.
    if (report.options.by_tasks() || report.kind == HandlerRows)
      other.usage.wall_ns = total.usage.wall_ns;
    return other;
  };
  Row other = sum_the_rest([](const Row& row) -> const Row& { return row; });
  if (report.is_comparison) {
    other.twin =
        std::make_shared<Row>(sum_the_rest([](const Row& row) -> const Row& { return *row.twin; }));
  }
  report.rows.resize(top);
  report.rows.push_back(std::move(other));
}

}  // namespace corebusy
