#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/run.hpp"

namespace corebusy {

enum class View { Stat, Nmi, Profile, Samples };
inline constexpr std::array<std::string_view, 4> view_names{"stat", "nmi", "profile", "samples"};

enum class Key {
  Cpu,
  Core,
  Socket,
  Node,
  Type,
  Process,
  Thread,
  Comm,
  Cgroup,
  Pid,
  Dso,
  Symbol,
  Handler
};
inline constexpr std::array<std::string_view, 13> key_names{
    "cpu",  "core",   "socket", "node", "type",   "process", "thread",
    "comm", "cgroup", "pid",    "dso",  "symbol", "handler"};

enum class Format { Table, Json, Csv, Folded, Svg, Separated };

// What a row stands for. It decides which columns there are.
enum RowKind : unsigned {
  CpuRows = 1,
  TaskRows = 2,
  NmiCpuRows = 4,
  HandlerRows = 8,
  CodeRows = 16,
  SampleRows = 32,
};

// How to show a run.
struct ViewOptions {
  View view = View::Stat;
  Format format = Format::Table;
  std::string separator;
  std::vector<Key> by;
  bool by_chosen = false;
  std::vector<std::string> columns;  // "+field" adds to the usual ones
  std::string sort;
  size_t top = 0;  // 0 keeps all rows
  bool periodic = false;
  bool histograms = false;
  bool profiling_cost = false;
  bool stacks = false;

  [[nodiscard]] bool has(Key key) const;
  [[nodiscard]] bool has_usual_columns() const {
    return columns.empty() || columns.front().starts_with('+');
  }
  [[nodiscard]] bool by_tasks() const;
  [[nodiscard]] RowKind row_kind(const Run& run) const;
};

// The view's default for an empty list. Throws a usage Error that lists the view's keys.
std::vector<Key> parse_keys(View view, std::string_view list);
// The view that has these keys, for a recording, which holds them all.
View view_for_keys(std::string_view list);

}  // namespace corebusy
