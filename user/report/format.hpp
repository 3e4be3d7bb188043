#pragma once

#include <string>
#include <string_view>

namespace corebusy {

struct Page;
struct Report;

// All that differs between output formats. format/formats.hpp has the table of them.
struct Format {
  enum class Shape {
    ForPeople,  // a few columns, short names, and sentences
    Nested,     // every column; a row holds a list of its events
    Flat,       // every column, those of events too
    Fixed,      // fields of its own, whatever the columns are
  };
  // Where the reasons for unknown figures go.
  enum class Notes { OnStderr, InSentences, InFields };
  // Where corebusy's own cost has a place.
  enum class OwnCost { Nowhere, WithUsualColumns, Always };
  // What becomes of several reports in one file.
  enum class Series { Listed, SummedByReader, Impossible };

  std::string_view name;  // for --format, and as the extension of a file
  Shape shape;
  // Returns the text that it has not yet handed to the page.
  std::string (*render)(const Report& report, const Page& page);
  Notes notes = Notes::OnStderr;
  OwnCost own_cost = OwnCost::Nowhere;
  Series series = Series::Listed;
  bool draws_stacks = false;  // and so shows only a profile
  // It gives each stack's process, cgroup, CPU and events, and each frame's file and line.
  bool keeps_origins = false;
  std::string_view other_extension;
  // What the reader must know and the format has no place for; empty if nothing.
  std::string (*caveat)(const Report& report) = nullptr;
};

}  // namespace corebusy
