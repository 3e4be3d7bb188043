#pragma once

#include "report/column.hpp"

namespace corebusy {

// A sum behind a figure, for export. A query divides two such sums to get the figure over any time
// and any rows.
struct Series {
  std::string name;  // follows a prefix for the kind of row
  std::string help;
  std::function<Figure(const Usage&)> value;
  bool is_gauge = false;  // rather than a counter that only grows
  std::string event;      // a label; the series of all events share one name
};

// Every figure that rows of this kind have in this run.
std::vector<Column> figure_columns(const Run& run, const ViewOptions& options, RowKind kind);
// The same figures as series, for CpuRows, HandlerRows, and TaskRows by cgroup.
std::vector<Series> exported_series(const Run& run, RowKind kind);

// The parts of the above that come from the run's own lists of sensors and events.
void add_sensor_columns(std::vector<Column>& columns, const Run& run);
void add_event_columns(std::vector<Column>& columns, const Run& run, const ViewOptions& options,
                       RowKind kind);
void add_sensor_series(std::vector<Series>& series, const Run& run);
void add_event_series(std::vector<Series>& series, const Run& run);

}  // namespace corebusy
