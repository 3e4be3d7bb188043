#include "cli/page_options.hpp"

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "format/formats.hpp"

namespace corebusy {

bool makes_page(const Options& options) { return options.view.format == &html_format; }

void fit_to_page(const Arguments& arguments, Options& options) {
  if (options.command == Command::Check)
    throw usage_error("html is a format for a run; use table, json or csv here");
  ViewOptions& view = options.view;
  // Some options also choose what is recorded or judged, and so keep a use.
  const bool only_shows = options.command != Command::Record && arguments.thresholds.empty();
  const auto refuse = [](bool is_given, std::string_view option) {
    if (is_given)
      throw usage_error(fmt::format(
          "an html page has fixed charts and tables; leave out {}, or use another format", option));
  };
  refuse(view.has(Key::Time) || (only_shows && view.by_chosen), "--by");
  refuse(only_shows && !arguments.columns.empty(), "--columns");
  refuse(only_shows && !arguments.events.empty(), "-e");
  refuse(only_shows && view.profiling_cost, "--profiling-cost");
  refuse(!view.sort.empty(), "--sort");
  refuse(view.top > 0, "--top");
  refuse(view.histograms, "--hist");
  refuse(options.summary, "--summary");
  refuse(options.repeat > 1, "-r");
  refuse(!options.compare.empty(), "--compare");
  refuse(arguments.dump, "-D");
  refuse(arguments.separator.has_value(), "-x");

  view.periodic = false;  // -I sets the length of the page's steps
  view.stacks = false;    // the timeline keeps its own
  if (options.interval_ns == 0 && options.command != Command::Report)
    options.interval_ns = second_ns / 4;
}

}  // namespace corebusy
