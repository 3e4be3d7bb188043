#include <algorithm>

#include "base/text.hpp"
#include "model/cgroup_names.hpp"
#include "report/column.hpp"
#include "report/time_gatherer.hpp"

namespace corebusy {
namespace {

constexpr unsigned every_kind = ~0U;

Column id_column(const char* field, const char* heading, int RowKey::*part,
                 unsigned in_table = every_kind) {
  return {field, heading, Style::Id, in_table, every_kind, [part](const Row& row) {
            return row.key.*part < 0 ? Cell() : Cell(static_cast<double>(row.key.*part));
          }};
}

Column text_column(const char* field, const char* heading,
                   const std::function<std::string(const Row&)>& text) {
  return {field, heading, Style::Text, every_kind, every_kind, [text](const Row& row) {
            std::string value = row.label.empty() ? text(row) : row.label;
            return Cell(std::move(value));
          }};
}

// A table shortens long names, unless --columns names their field.
bool shortens(const ViewOptions& options, std::string_view field) {
  return options.is_for_people() &&
         std::ranges::none_of(options.columns, [&](std::string_view name) {
           return lowercase(name).ends_with(field);
         });
}

std::vector<Column> columns_for(Key key, const ViewOptions& options) {
  const Column socket = id_column("socket", "SOCKET", &RowKey::socket);
  const Column pid = id_column("pid", "PID", &RowKey::pid);
  const Column tid = id_column("tid", "TID", &RowKey::tid);
  const Column comm = text_column("comm", "Command", [](const Row& row) { return row.comm; });
  switch (key) {
    case Key::Cpu:
      return {id_column("cpu", "CPU", &RowKey::cpu)};
    case Key::Core:
      return {socket, id_column("die", "DIE", &RowKey::die, 0),
              id_column("core", "CORE", &RowKey::core)};
    case Key::Socket:
      return {socket};
    case Key::Node:
      return {id_column("node", "NODE", &RowKey::node)};
    case Key::Type:
      return {text_column("type", "TYPE", [](const Row& row) { return row.key.type; })};
    case Key::Process:
    case Key::Pid:
      if (options.has(Key::Thread)) return {};
      return options.has(Key::Comm) ? std::vector{pid} : std::vector{pid, comm};
    case Key::Thread:
      return options.has(Key::Comm) ? std::vector{pid, tid} : std::vector{pid, tid, comm};
    case Key::Comm:
      return {comm};
    case Key::Cgroup: {
      Column name{"name", "Name", Style::Text, 0, every_kind, [](const Row& row) {
                    std::string text = short_cgroup_name(row.key.cgroup);
                    return text.empty() ? Cell() : Cell(std::move(text));
                  }};
      const auto cgroup = [is_brief = shortens(options, "cgroup")](const Row& row) {
        return is_brief ? cgroup_label(row.key.cgroup) : row.key.cgroup;
      };
      return {text_column("cgroup", "Cgroup", cgroup), name};
    }
    case Key::Dso:
      return {text_column("dso", "Shared Object", [](const Row& row) { return row.key.dso; })};
    case Key::Symbol:
      return {text_column("symbol", "Symbol",
                          [marked = options.is_for_people(),
                           is_brief = shortens(options, "symbol")](const Row& row) {
                            const std::string& symbol = row.key.symbol;
                            if (!marked || symbol == overflow_label || symbol == unsampled_label)
                              return symbol;
                            return (row.key.kernel ? "[k] " : "[.] ") +
                                   (is_brief ? brief_symbol(symbol) : symbol);
                          })};
    case Key::Time:
      return time_columns();
    case Key::Line:
      return {text_column("line", "Line", [](const Row& row) { return row.key.line; })};
    case Key::Handler:
      return {text_column("handler", "Handler", [](const Row& row) { return row.key.handler; })};
  }
  return {};
}

}  // namespace

std::vector<Column> key_columns(const ViewOptions& options) {
  std::vector<Column> columns;
  for (const Key key : options.by)
    std::ranges::move(columns_for(key, options), std::back_inserter(columns));
  for (Column& column : columns) column.is_key = true;
  // A row that sums others needs somewhere to say so.
  if (std::ranges::find(columns, Style::Text, &Column::style) == columns.end()) {
    columns.front().value = [id = columns.front().value](const Row& row) {
      return row.label.empty() ? id(row) : Cell(row.label);
    };
  }
  return columns;
}

}  // namespace corebusy
