// What the tables of figures are made of.
#pragma once

#include "report/column.hpp"

namespace corebusy {

inline constexpr unsigned stat_rows = CpuRows | TaskRows;
inline constexpr unsigned nmi_rows = NmiCpuRows | HandlerRows;
inline constexpr unsigned clocked_rows = stat_rows | CodeRows | SampleRows;

// A counter in Prometheus: `sum` over `unit`, wherever `known_if` is positive.
struct Export {
  unsigned kinds = 0;
  const char* name = nullptr;
  const char* help = nullptr;
  double Usage::*sum = nullptr;
  double Usage::*known_if = nullptr;
  double unit = 1;
  Figure (*formula)(const Usage& usage) = nullptr;  // instead of the two sums
};

struct Setting {
  const Run& run;
  const ViewOptions& options;
  RowKind kind;
};

struct Traits {
  bool (*is_estimate)(const Row& row) = nullptr;
  bool (*exists)(const Setting& setting) = nullptr;  // null for always
  // If this returns false, the figure is not exported, and tables say why once instead of filling a
  // column with dashes.
  bool (*can_be_known)(const Run& run) = nullptr;
  unsigned compared = 0;  // the kinds of row whose table of a comparison has it
  Export exports[2]{};
};

struct FigureEntry {
  const char* field;
  const char* heading;
  Style style;
  unsigned in_table;
  unsigned in_data;
  Figure (*value)(const Row& row, const Usage& usage);
  Traits traits{};
};

#define FIGURE(formula)                                                                \
  []([[maybe_unused]] const Row& row, [[maybe_unused]] const Usage& usage) -> Figure { \
    return (formula);                                                                  \
  }

std::span<const FigureEntry> lost_time_figures();
bool is_estimate(Cause cause, const Row& row);

}  // namespace corebusy
