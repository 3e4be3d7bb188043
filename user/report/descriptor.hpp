#pragma once

#include "report/gatherer.hpp"
#include "report/sections.hpp"

namespace corebusy {

struct NamedKey {
  std::string_view name;
  Key key;
};

// All that differs between views. report/view.hpp has the table of them.
struct ViewDescriptor {
  std::string_view name;
  std::span<const NamedKey> keys;  // those that --by takes
  std::string_view usual_keys;
  bool takes_one_key = false;

  RowKind (*row_kind)(const ViewOptions& options, const Run& run);
  // A view has one of these two. It either sums windows, or makes a report of each.
  std::unique_ptr<Gatherer> (*gatherer)(const Scope& scope) = nullptr;
  Report (*report_of_window)(const Run& run, const ViewOptions& options,
                             const Window& window) = nullptr;

  // The field that orders rows for --top, and always for the kinds of row in `ranked_rows`.
  std::string_view weight;
  unsigned ranked_rows = 0;
  bool is_sampled = false;
  // The names under which the view shows the run's events; null or none if it shows no events.
  std::vector<std::string> (*event_names)(const Run& run, RowKind kind) = nullptr;
  // Adds the reasons for its unknown figures to the report's notes.
  void (*explain)(Report& report) = nullptr;
  std::optional<Topic> told_in_sections;  // the sections explain it, so tables omit its note

  Sections (*sections)(const Report& report, bool is_first);
};

}  // namespace corebusy
