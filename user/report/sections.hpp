// What a view hands to a format: typed values, in the order in which to show them.
// All text here is raw. The format escapes it.
#pragma once

#include <map>
#include <variant>

#include "report/report.hpp"

namespace corebusy {

// For people: what was measured, and where the figures come from.
struct Heading {
  std::string title;
  std::string sources;
};

// For people.
struct Remark {
  std::string text;
  bool starts_paragraph = false;
};

// Rows under columns. With a name they are for programs, and without one for people.
struct RowList {
  std::string_view name;
  std::vector<Column> columns;
  const Row* total = nullptr;
  std::span<const Row> rows;
  bool (*includes)(const Row& row) = nullptr;  // for programs; null includes every row
};

// For people: single samples, each after its time.
struct SampleLines {};

// For both: lines that are no sums, such as the slowest NMIs.
struct Listing {
  struct Field {
    std::string_view name;
    std::string_view heading;
    Style style;
  };

  std::string_view name;
  std::vector<Field> fields;
  std::vector<std::vector<Cell>> lines;
};

// For programs: an object of single values.
struct Facts {
  struct Fact {
    std::string_view name;
    Cell value;
    Style style = Style::Count;
  };

  std::string_view name;
  std::vector<Fact> facts;
};

// For people: the total's events, in the manner of `perf stat`.
struct EventCounts {};

// For people: latencies, by title.
struct Histograms {
  std::map<std::string, Histogram> by_title;
};

// For both: where the wanted time went.
struct Ledger {
  struct Entry {
    std::optional<Cause> cause;  // none for the running time, which only people get here
    double ns = 0;
    Figure percent;
    bool is_estimate = false;
    std::span<const Culprit> culprits;
    std::string words;  // empty if it is too small to tell people of
  };

  std::vector<Entry> entries;
};

using Section = std::variant<Heading, Remark, RowList, SampleLines, Listing, Facts, Ledger,
                             EventCounts, Histograms>;
using Sections = std::vector<Section>;

// Formats for programs always give the report's own rows, total and events, and then these.
Sections sections_of(const Report& report, bool is_first);

// Parts that several views share.
std::string title_of(const Report& report, std::string_view subject);
std::string sources_sentence(const Usage& usage, bool is_first);
Sections clock_heading(const Report& report, bool is_first);
RowList own_rows(const Report& report, bool with_total);

}  // namespace corebusy
