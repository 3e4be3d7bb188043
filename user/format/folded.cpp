// One line for each stack, as flame graph tools read it.
#include <fmt/format.h>

#include "format/escape.hpp"
#include "format/formats.hpp"
#include "format/stacks.hpp"

namespace corebusy {
namespace {

// Readers take a frame that ends in a space and a number, such as "CPU 1", for a second count.
std::string folded_name(std::string_view raw) {
  std::string name = printable_without(raw, ";");
  const size_t before = name.find_last_not_of("0123456789.");
  if (before != std::string::npos && before + 1 < name.size() && name[before] == ' ')
    name[before] = '_';
  return name;
}

// The count is microseconds of CPU time, as samples differ in weight, or the sampled event's.
std::string render_folded(const Report& report, const Page& page) {
  const bool counts_time = report.run.sample_on.empty();
  const RootedStacks stacks(report, folded_name, ';');
  // Readers add up equal stacks, so the interval's time is made the root frame to keep them apart.
  const std::string root =
      report.options.periodic ? utc_text(report.period.unix_time_ns) + ';' : "";
  std::string text;
  stacks.for_each([&](std::span<const uint32_t> names, const StackSums& sums) {
    if (!counts_time && sums.occurrences <= 0) return;
    text += root;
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
