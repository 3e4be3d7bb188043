#include "cli/arguments.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/messages.hpp"
#include "cli/page_options.hpp"
#include "format/formats.hpp"
#include "model/quantities.hpp"
#include "perf/event_spec.hpp"

namespace corebusy {
namespace {

std::string joined(const std::vector<std::string>& lists) {
  return fmt::format("{}", fmt::join(lists, ","));
}

void apply_times(const Arguments& arguments, Options& options) {
  if (arguments.duration) options.duration_ns = parse_duration(*arguments.duration).count();
  if (arguments.interval) options.interval_ns = parse_duration(*arguments.interval).count();
  if (arguments.interval && parse_number<uint64_t>(trim(*arguments.interval)) >= 100U) {
    say(fmt::format("-I {0} is {0} seconds; for milliseconds, as in perf, write -I {0}ms",
                    trim(*arguments.interval)));
  }
  const bool is_open_ended = options.duration_ns == 0 && options.wrapped.empty();
  const bool always_has_intervals = options.command == Command::Record ||
                                    options.command == Command::Top ||
                                    options.command == Command::Serve;
  if (options.interval_ns == 0 && (options.count > 0 || always_has_intervals))
    options.interval_ns = second_ns;
  if (options.command <= Command::Why && options.interval_ns == 0 && is_open_ended)
    options.duration_ns = second_ns;
  // A recording has intervals of its own, which are nobody else's business.
  options.view.periodic = options.command == Command::Record
                              ? arguments.interval || options.count > 0
                              : options.interval_ns > 0;
  if ((options.repeat > 1 || options.warmup > 0) &&
      (options.wrapped.empty() || options.view.periodic || options.duration_ns > 0)) {
    throw usage_error(
        fmt::format("{} repeats a command: give one after --, and leave out -d, -I and -n",
                    options.repeat > 1 ? "-r" : "--warmup"));
  }
}

void apply_targets(const Arguments& arguments, Options& options) {
  if (!arguments.cpus.empty()) options.cpus = parse_cpu_list(joined(arguments.cpus));
  const std::string pids = joined(arguments.pids);
  for (const std::string_view item : split(pids, ", \n"))
    options.pids.push_back(parse_number<int>(item).value_or(0));
  if (!arguments.pids.empty() && (options.pids.empty() || std::ranges::min(options.pids) <= 0)) {
    throw usage_error(fmt::format("bad PID list '{}': write it like 1234,5678", pids));
  }
  if (arguments.cgroups.size() > 1)
    throw usage_error(
        "-G takes one cgroup; give their parent, and tell them apart with --by cgroup");
  if (!arguments.cgroups.empty()) options.cgroup = trim(arguments.cgroups[0]);
  if (!arguments.cgroups.empty() && options.cgroup.empty())
    throw usage_error("-G needs a cgroup's path, such as /system.slice");
  for (const std::string& list : arguments.events)
    std::ranges::move(split_event_list(list), std::back_inserter(options.events));
  if (!arguments.events.empty() && options.events.empty())
    throw usage_error("-e needs an event, such as cycles");
}

View choose_view(const Arguments& arguments, Command command, const std::string& by) {
  if (arguments.dump) return View::Samples;
  if (arguments.view) return parse_view(*arguments.view);
  if (command == Command::Why) return View::Why;
  if (command == Command::Nmi) return View::Nmi;
  if (command == Command::Profile) return View::Profile;
  if (command == Command::Stat || command == Command::Serve || arguments.separator)
    return View::Stat;
  if (by.empty()) return command == Command::Report ? View::Profile : View::Stat;
  return view_for_keys(by);
}

const Format* choose_format(const Arguments& arguments, const Options& options) {
  const auto has_extension = [&](std::string_view name) {
    return !name.empty() && lowercase(options.output).ends_with(fmt::format(".{}", name));
  };
  std::vector<std::string_view> names;
  for (const Format* format : format_table) {
    // The -o of `record` names the recording.
    const bool is_extension =
        options.command != Command::Record &&
        (has_extension(format->name) || has_extension(format->other_extension));
    if (arguments.format ? lowercase(trim(*arguments.format)) == format->name : is_extension)
      return format;
    names.push_back(format->name);
  }
  if (!arguments.format) return &table_format;
  throw usage_error(fmt::format("unknown format '{}'; give one of: {}", *arguments.format,
                                fmt::join(names, ", ")));
}

void apply_view(const Arguments& arguments, Options& options) {
  ViewOptions& view = options.view;
  const std::string by = joined(arguments.by);
  view.format = choose_format(arguments, options);
  const bool draws_stacks = view.format->draws_stacks;
  view.view = choose_view(arguments, options.command, by);
  if (options.command == Command::Report && !arguments.view && !arguments.dump) {
    if (view.histograms || view.profiling_cost) view.view = View::Nmi;
    if (draws_stacks) view.view = View::Profile;
  }
  if (arguments.dump && (!by.empty() || view.top > 0 || !view.sort.empty())) {
    throw usage_error("-D prints each sample, in order of time; leave out --by, --sort and --top");
  }
  view.by = parse_keys(view.view, by);
  view.by_chosen = !by.empty();
  if (view.has(Key::Time)) {
    if (options.command != Command::Report)
      throw usage_error("--by time is for `corebusy report`; in a live run, use -I");
    if (options.stacks || draws_stacks || view.histograms || arguments.separator ||
        !options.compare.empty())
      throw usage_error(
          "--by time gives plain lines; leave out -g, -x, --hist, --compare and formats for "
          "stacks");
    view.periodic = false;  // -I sets the length of its rows
  }
  view.stacks = (view.view == View::Profile || view.view == View::Samples) &&
                (options.stacks || draws_stacks);
  const std::string columns = joined(arguments.columns);
  for (const std::string_view name : split(columns, ",")) view.columns.emplace_back(name);
  for (const std::string& name : view.columns) {
    if (options.command == Command::Serve &&
        find_sensor(lowercase(name.substr(name.starts_with('+') ? 1 : 0))) == nullptr) {
      throw usage_error(fmt::format(
          "serve's --columns adds sensors, such as +pkg_watts, and '{}' is none", name));
    }
  }
  options.view_chosen = arguments.view.has_value();
  options.format_chosen = arguments.format.has_value();
  if (makes_page(options)) fit_to_page(arguments, options);

  const bool compares = !options.compare.empty();
  if (compares && view.format == &svg_format && view.top > 0)
    throw usage_error("--compare draws all stacks; leave out --top");
  if (compares && options.stacks && view.format != &svg_format)
    throw usage_error(
        "--compare shows stacks as a flame graph; add -o change.svg, or leave out -g");
  if (draws_stacks && (view.view != View::Profile || (compares && view.format != &svg_format))) {
    throw usage_error(fmt::format("{} is a format for one profile; use table, json or csv here",
                                  view.format->name));
  }
  if (view.format->series == Format::Series::Impossible && view.periodic)
    throw usage_error(
        fmt::format("one {} shows the whole run; leave out -I and -n", view.format->name));
  if (view.format->series == Format::Series::SummedByReader && options.summary && view.periodic) {
    throw usage_error(fmt::format(
        "{} stacks are summed by whatever reads them; leave out --summary", view.format->name));
  }
  if (!options.compare.empty() && (view.periodic || arguments.dump)) {
    throw usage_error("--compare shows whole runs; leave out -I, -n and -D");
  }
  if (!options.compare.empty() &&
      (view.has(Key::Process) || view.has(Key::Thread) || view.has(Key::Pid))) {
    throw usage_error("two runs share no processes; compare them --by comm");
  }
  if (!arguments.separator) return;
  if (arguments.separator->empty() || arguments.format || view.view != View::Stat ||
      !options.compare.empty()) {
    throw usage_error("-x takes a separator, such as -x, and replaces --format in the stat view");
  }
  view.format = &separated_format;
  view.separator = *arguments.separator == "\\t" ? "\t" : *arguments.separator;
}

}  // namespace

void apply_arguments(const Arguments& arguments, Options& options) {
  apply_times(arguments, options);
  apply_targets(arguments, options);
  apply_view(arguments, options);
  for (const std::string& text : arguments.thresholds)
    options.thresholds.push_back(parse_threshold(text));
  // The wrapped command must not inherit it, or the parent would never see it close.
  if (options.ready_fd >= 0 &&
      fcntl(options.ready_fd, F_SETFD, options.ready_fd > STDERR_FILENO ? FD_CLOEXEC : 0) != 0) {
    throw usage_error(
        fmt::format("--ready-fd {0} is not open; pass it on, as in `{0}>FILE`", options.ready_fd));
  }
}

}  // namespace corebusy
