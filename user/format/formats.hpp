#pragma once

#include "report/report.hpp"

namespace corebusy {

// The table of formats. Each is described in a file of its own, such as csv.cpp.
extern const Format table_format, json_format, csv_format, folded_format, svg_format, pprof_format,
    html_format;
inline constexpr std::array format_table{&table_format, &json_format,  &csv_format, &folded_format,
                                         &svg_format,   &pprof_format, &html_format};
// -x chooses this one, and --format does not.
extern const Format separated_format;

class Timeline;

// Where one report goes.
struct Page {
  std::span<const Note> notes;  // those that have not been shown yet
  bool is_first = true;
  std::function<void(std::string_view)> write;  // null keeps all text in memory
  const Timeline* timeline = nullptr;           // which html needs

  // Once `text` has many megabytes, writes it out and erases it. The last byte stays, as JsonWriter
  // looks at it to place commas.
  void write_if_long(std::string& text) const;
};

const Format& format_of(const ViewOptions& options);
// In the format of the report's options. Returns the text that the page has not written yet.
std::string render(const Report& report, const Page& page);

// One sentence for each reason. It leaves out what makes no difference to this report.
std::vector<std::string> unavailable_sentences(const Report& report, std::span<const Note> notes);
std::string own_cost_sentence(const Period& period);
// Empty if nothing was lost.
std::string loss_sentence(const Losses& lost);

}  // namespace corebusy
