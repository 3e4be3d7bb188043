#include "cli/arguments.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/field_names.hpp"
#include "cli/messages.hpp"
#include "cli/page_options.hpp"
#include "cli/unused_options.hpp"
#include "format/formats.hpp"
#include "host/processes.hpp"
#include "model/quantities.hpp"
#include "perf/event_spec.hpp"

namespace corebusy {
namespace {

std::string joined(const std::vector<std::string>& lists) {
  return fmt::format("{}", fmt::join(lists, ","));
}

// --delay comes from perf, so a bare number is in milliseconds, as it is there.
void apply_delay(const std::string& text, Options& options) {
  const auto milliseconds = parse_number<double>(trim(text));
  if (milliseconds == 0) return;
  options.delay_ns = parse_duration(milliseconds ? fmt::format("{}ms", trim(text)) : text).count();
  if (options.repeat > 1 || options.warmup > 0)
    throw usage_error("--delay is for a single run; leave out -r and --warmup");
}

std::vector<int> parse_ids(const std::vector<std::string>& lists, std::string_view kind) {
  const std::string text = joined(lists);
  std::vector<int> ids;
  for (const std::string_view item : split(text, ", \t\n"))
    ids.push_back(parse_number<int>(item).value_or(0));
  if (!lists.empty() && (ids.empty() || std::ranges::min(ids) <= 0))
    throw usage_error(fmt::format("bad {} list '{}': write it like 1234,5678", kind, text));
  return ids;
}

void apply_threads(const Arguments& arguments, Options& options) {
  options.tids = parse_ids(arguments.tids, "TID");
  if (!options.tids.empty() && !options.pids.empty())
    throw usage_error("give either processes with -p, or threads with -t");
  for (const int tid : options.tids) {
    const auto process = process_of(Host(), tid);
    if (!process)
      throw Error(fmt::format("no thread has TID {}; `ps -eL` lists those that run", tid));
    options.pids.push_back(*process);
  }
}

void apply_times(const Arguments& arguments, Options& options) {
  if (arguments.delay) apply_delay(*arguments.delay, options);
  if (arguments.duration) options.duration_ns = parse_duration(*arguments.duration).count();
  if (arguments.interval) options.interval_ns = parse_duration(*arguments.interval).count();
  if (arguments.interval && parse_number<uint64_t>(trim(*arguments.interval)) >= 100U) {
    say(fmt::format("-I {0} is {0} seconds; for milliseconds, as in perf, write -I {0}ms",
                    trim(*arguments.interval)));
  }
  options.interval_chosen = arguments.interval.has_value();
  const bool is_open_ended = options.duration_ns == 0 && options.wrapped.empty();
  const bool always_has_intervals = options.command == Command::Record ||
                                    options.command == Command::Top ||
                                    options.command == Command::Serve;
  if (options.interval_ns == 0 && (options.count > 0 || always_has_intervals))
    options.interval_ns = second_ns;
  if (options.command <= Command::Why && options.interval_ns == 0 && is_open_ended)
    options.duration_ns = second_ns;
  // `record` always measures in intervals, but reports each one only if -I or -n was given.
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
  options.pids = parse_ids(arguments.pids, "PID");
  apply_threads(arguments, options);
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
  std::vector<std::string_view> names;
  for (const Format* format : format_table) {
    // The -o of `record` names the recording.
    const bool is_extension =
        options.command != Command::Record && is_named_for(options.output, *format);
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
  std::string by = joined(arguments.by);
  const bool shows_profile = options.command == Command::Profile ||
                             (options.command == Command::Report && !arguments.view &&
                              !arguments.separator && !view.histograms && !view.profiling_cost);
  if (by.empty() && shows_profile && sort_means_grouping(view.sort)) by.swap(view.sort);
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
  view.columns = split_field_list(joined(arguments.columns));
  for (const std::string& name : view.columns) {
    if (options.command == Command::Serve && !names_sensor(name)) {
      throw usage_error(fmt::format(
          "'{}' is not a sensor; serve's --columns takes only sensors, such as +pkg_watts", name));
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
    throw usage_error(
        "-x takes a separator, such as -x ',', and works only in the stat view; leave out --format "
        "and --compare");
  }
  view.format = &separated_format;
  view.separator = *arguments.separator == "\\t" ? "\t" : *arguments.separator;
  view.perf_fields = {.cgroup = options.cgroup, .has_spread = options.repeat > 1};
  for (const std::string& event : options.events)
    view.perf_fields.event_names.emplace_back(trim(event));
}

}  // namespace

bool is_named_for(std::string_view path, const Format& format) {
  const auto has_extension = [&](std::string_view name) {
    return !name.empty() && lowercase(path).ends_with(fmt::format(".{}", name));
  };
  return has_extension(format.name) || has_extension(format.other_extension);
}

void apply_arguments(const Arguments& arguments, Options& options) {
  // With a wrapped command, the counts of -x share stderr with our messages.
  if (arguments.separator && !options.wrapped.empty() &&
      (options.output.empty() || options.output == "/dev/fd/2" || options.output == "/dev/stderr"))
    write_messages_as_comments();
  apply_times(arguments, options);
  apply_targets(arguments, options);
  apply_view(arguments, options);
  for (const std::string& text : arguments.thresholds)
    options.thresholds.push_back(parse_threshold(text));
  resolve_event_aliases(options);
  refuse_unused_options(arguments, options);
  // The wrapped command must not inherit --ready-fd, or the parent would never see it close.
  if (options.ready_fd >= 0 &&
      fcntl(options.ready_fd, F_SETFD, options.ready_fd > STDERR_FILENO ? FD_CLOEXEC : 0) != 0) {
    throw usage_error(
        fmt::format("--ready-fd {0} is not open; pass it on, as in `{0}>FILE`", options.ready_fd));
  }
}

}  // namespace corebusy
