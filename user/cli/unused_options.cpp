#include "cli/unused_options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/field_names.hpp"
#include "cli/planning.hpp"
#include "format/formats.hpp"
#include "model/event_rates.hpp"

namespace corebusy {
namespace {

void refuse_if(bool is_unused, const char* message) {
  if (is_unused) throw usage_error(message);
}

void check_targets(const Options& options) {
  refuse_if(options.whole_machine && !options.pids.empty(),
            "-a is the whole machine, and -p or -t a part of it; leave one out");
  const bool follows_tasks =
      measures_only_command(options) || !options.pids.empty() || !options.cgroup.empty();
  if (follows_tasks && options.command != Command::Report) {
    if (const auto sensors = sensors_named_in(options); !sensors.empty()) {
      throw usage_error(fmt::format(
          "{} is a figure of whole CPUs; leave out -p, -t and -G, and add -a if you run a command",
          sensors.front()));
    }
  }
  const bool has_run_time = std::ranges::any_of(
      options.events, [](const std::string& event) { return is_run_time(lowercase(trim(event))); });
  refuse_if(
      has_run_time && (options.command == Command::Serve || options.command == Command::Profile),
      "duration_time, user_time and system_time are times of a whole run; use `corebusy stat`");
}

void check_format(const Options& options) {
  const ViewOptions& view = options.view;
  const bool cuts_or_sorts = view.top > 0 || !view.sort.empty();
  if (view.format == &separated_format) {
    refuse_if(
        !view.columns.empty(),
        "-x prints perf's fixed fields; to choose them with --columns, use --format csv instead");
    refuse_if(cuts_or_sorts && !view.by_chosen,
              "-x gives only the total, so --sort and --top have no rows; add --by");
  }
  if (view.format->draws_stacks && !view.columns.empty()) {
    throw usage_error(fmt::format("{} has no columns; leave out --columns", view.format->name));
  }
  refuse_if(view.format == &svg_format && !view.sort.empty() && view.top == 0,
            "a flame graph has an order of its own; leave out --sort");
  refuse_if(view.histograms && (view.format == &csv_format || !options.compare.empty()),
            "--hist needs one run as a table or JSON; leave out --format csv and --compare");
}

void check_report(const Arguments& arguments, const Options& options) {
  const ViewOptions& view = options.view;
  refuse_if((view.histograms || view.profiling_cost) && view.view != View::Nmi,
            "--hist and --profiling-cost belong to the NMI view; use --view nmi alone");
  refuse_if(options.stacks && view.view != View::Profile && view.view != View::Samples,
            "only a profile has stacks; leave out -g, or use --view profile");
  refuse_if(arguments.dump && (arguments.view || options.summary),
            "-D prints each sample; leave out --view and --summary");
}

void check_record(const Options& options) {
  const ViewOptions& view = options.view;
  for (const Format* format : format_table) {
    if (!is_named_for(options.output, *format)) continue;
    throw usage_error(fmt::format(
        "record writes a recording, not {0}; name it like run.data, and then run `corebusy report "
        "run.data -o {1}`",
        format->name, options.output));
  }
  if (options.view_chosen || options.format_chosen) return;
  const bool has_other_columns = !std::ranges::all_of(view.columns, names_sensor);
  refuse_if(has_other_columns,
            "record's --columns adds sensors, such as +pkg_watts; give other fields to `report`, "
            "or add --view");
  refuse_if(view.top > 0 || !view.sort.empty() || (options.summary && options.thresholds.empty()),
            "record prints no report; give --sort, --top and --summary to `report`, or add --view");
}

void check_top(const ViewOptions& view) {
  constexpr std::array tabs{Key::Cpu, Key::Process, Key::Cgroup, Key::Symbol, Key::Handler};
  const auto is_tab = [&](Key key) { return std::ranges::count(tabs, key) > 0; };
  const bool is_usual = view.by == parse_keys(view.view, "");
  refuse_if(!is_usual && (view.by.size() > 1 || !is_tab(view.by.front())),
            "top's --by chooses a tab: cpu, process, cgroup, symbol or handler");
}

}  // namespace

void refuse_unused_options(const Arguments& arguments, const Options& options) {
  check_targets(options);
  check_format(options);
  if (options.command == Command::Report) check_report(arguments, options);
  if (options.command == Command::Record) check_record(options);
  if (options.command == Command::Top) check_top(options.view);
  refuse_if(
      options.command == Command::Serve && options.view.top > 0 && !options.view.has(Key::Cgroup),
      "serve's --top limits the cgroups; add --by cgroup");
  refuse_if(options.command == Command::Nmi && (!options.source.empty() || options.max_keys > 0),
            "nmi measures neither Freq nor tasks; leave out --source and --max-keys");
}

}  // namespace corebusy
