#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/topics.hpp"
#include "report/format.hpp"

namespace corebusy {

struct ViewDescriptor;

// The table of views. Each is described in a file of its own, such as stat_view.cpp.
extern const ViewDescriptor stat_view, why_view, nmi_view, profile_view, samples_view;
enum class View { Stat, Why, Nmi, Profile, Samples };
inline constexpr std::array view_table{&stat_view, &why_view, &nmi_view, &profile_view,
                                       &samples_view};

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
  Line,
  Handler,
  Time
};

// What a row stands for. It decides which figures there are.
enum RowKind : unsigned {
  CpuRows = 1,
  TaskRows = 2,
  NmiCpuRows = 4,
  HandlerRows = 8,
  CodeRows = 16,
  SampleRows = 32,
  WhyRows = 64,
};

// What the lines of -x repeat from the command line, as perf's do.
struct PerfFields {
  std::vector<std::string> event_names;  // as typed; empty for the run's own
  std::string cgroup;
  bool has_spread = false;
};

// How to show a run.
struct ViewOptions {
  View view = View::Stat;
  const Format* format = nullptr;  // null stands for the table
  std::string separator;
  PerfFields perf_fields;
  std::vector<Key> by;
  bool by_chosen = false;
  std::vector<std::string> columns;  // "+field" adds to the usual ones
  std::string sort;
  size_t top = 0;  // 0 keeps all rows
  bool periodic = false;
  bool histograms = false;
  bool profiling_cost = false;
  bool stacks = false;

  [[nodiscard]] const ViewDescriptor& descriptor() const;
  [[nodiscard]] bool has(Key key) const;
  [[nodiscard]] bool has_usual_columns() const {
    return columns.empty() || columns.front().starts_with('+');
  }
  [[nodiscard]] Format::Shape shape() const {
    return format != nullptr ? format->shape : Format::Shape::ForPeople;
  }
  [[nodiscard]] bool is_for_people() const { return shape() == Format::Shape::ForPeople; }
  [[nodiscard]] bool keeps_origins() const { return format != nullptr && format->keeps_origins; }
  [[nodiscard]] bool has_inclusive_shares() const {
    return view == View::Profile && stacks && has(Key::Symbol) && !has(Key::Line);
  }
  [[nodiscard]] bool by_tasks() const;
  [[nodiscard]] RowKind row_kind(const Run& run) const;
  // As --by and JSON spell it in this view.
  [[nodiscard]] std::string_view name_of(Key key) const;
};

// The names of the views that --view takes.
std::vector<std::string_view> view_names();
// These throw a usage Error that lists the choices.
View parse_view(std::string_view name);
std::vector<Key> parse_keys(View view, std::string_view list);  // the view's default if empty
// The view that has these keys, for commands in which --by chooses the view.
View view_for_keys(std::string_view list);

}  // namespace corebusy
