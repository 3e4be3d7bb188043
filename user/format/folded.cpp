// One line for each stack, as flame graph tools read it.
#include <fmt/format.h>

#include "format/escape.hpp"
#include "format/formats.hpp"
#include "format/stacks.hpp"

namespace corebusy {
namespace {

// The count is microseconds of CPU time, as samples differ in weight, or the sampled event's.
std::string render_folded(const Report& report, const Page& page) {
  const bool counts_time = report.run.sample_on.empty();
  const RootedStacks stacks(
      report, [](std::string_view name) { return printable_without(name, ";"); }, ';');
  std::string text;
  stacks.for_each([&](std::span<const uint32_t> names, const StackSums& sums) {
    if (!counts_time && sums.occurrences <= 0) return;
    for (const uint32_t name : names) text.append(stacks.name(name)) += ';';
    text.pop_back();
    text += fmt::format(" {:.0f}\n", counts_time ? sums.cpu_ns / 1000 : sums.occurrences);
    page.write_if_long(text);
  });
  return text;
}

// A heading in the file would upset its readers.
std::string folded_caveat(const Report& report) {
  const std::string& event = report.run.sample_on;
  return event.empty() ? "" : "the counts are of " + event + ", not of microseconds";
}

}  // namespace

constinit const Format folded_format{.name = "folded",
                                     .shape = Format::Shape::Fixed,
                                     .render = render_folded,
                                     .series = Format::Series::SummedByReader,
                                     .draws_stacks = true,
                                     .caveat = folded_caveat};

}  // namespace corebusy
