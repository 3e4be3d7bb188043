#include "cli/replay.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "cli/messages.hpp"
#include "cli/planning.hpp"
#include "model/quantities.hpp"
#include "report/descriptor.hpp"

namespace corebusy {
namespace {

// `first_ns` is the length of the first interval. For older recordings, which lack
// Run::interval_ns, it is the only clue, and it is too long if that interval ended late.
void refuse_to_split_intervals(const Options& options, const Run& run, uint64_t first_ns) {
  constexpr uint64_t lateness_ns = 50'000'000;
  // Intervals that a signal ended have no set length.
  if (run.interval_ns > second_ns && first_ns < run.interval_ns / 10) return;
  const auto check = [&](std::string_view option, uint64_t wanted_ns) {
    const bool is_longer = run.interval_ns > 0 ? std::min(run.interval_ns, first_ns) > wanted_ns
                                               : first_ns > wanted_ns * 3 / 2 + lateness_ns;
    if (wanted_ns == 0 || !is_longer) return;
    throw usage_error(fmt::format(
        "the recording's intervals of {} cannot be split; give a longer {}, or record with a "
        "shorter -I",
        duration_text(run.interval_ns > 0 ? run.interval_ns : first_ns), option));
  };
  if (options.interval_chosen) check("-I", options.interval_ns);
  check("-d", options.duration_ns);
}

}  // namespace

Replay::Replay(const std::string& path, const Options& options)
    : path_(path),
      options_(options),
      excerpt_(path, options.from, options.to),
      tasks_(options),
      run_(excerpt_.run()),
      late_names_(path, options, run_),
      splits_runs_(!excerpt_.is_whole_file() ||
                   (run_.repeats > 1 && (options.interval_ns > 0 || options.duration_ns > 0 ||
                                         options.view.has(Key::Time)))) {
  if (splits_runs_) run_.repeats = 0;
  if (narrows_tasks()) run_.subject += (run_.subject.empty() ? "" : ", ") + tasks_.subject();
}

void Replay::require_what_is_asked_for() const {
  const ViewOptions& view = options_.view;
  const auto require = [&](bool is_there, std::string_view what, std::string_view option) {
    if (!is_there)
      throw Error(fmt::format("{} holds no {}{}; record with {}", path_, what,
                              excerpt_.is_directory() ? " for all of this time" : "", option));
  };
  require(!asks_for_lost_time(options_) || run().has_lost_time, "account of lost time",
          "--view why or --by process, in corebusy 0.2 or later");
  require(!view.by_tasks() || run().has_tasks, "exact figures per task",
          fmt::format("--by {}, or see the sampled ones with --view profile",
                      view.name_of(view.by.front())));
  if (narrows_tasks() && view.view == View::Nmi) {
    throw usage_error(
        "NMI handlers are timed for CPUs, not tasks; leave out -p, -G and --comm, or see the "
        "tasks' NMIs with --view stat");
  }
  require(!narrows_tasks() || view.descriptor().is_sampled || run().has_tasks,
          "exact figures per task", "--by process, or see the sampled ones with --view profile");
  require((!view.has(Key::Cgroup) && options_.cgroup.empty()) || !run().cgroup_hierarchy.empty(),
          "cgroups", "--by cgroup");
  require(view.view != View::Samples || run().has_each_sample, "single samples", "--samples");
  require(!view.has(Key::Line) || run().has_lines, "source lines",
          "--lines or -g, in corebusy 0.2 or later");
  require(!options_.stacks || run().has_stacks, "stacks", "-g");
  const bool was_refused = find_note(run().unavailable, Topic::SideBand) != nullptr;
  require(!view.profiling_cost || run().has_profiling_cost || was_refused, "profiling cost",
          "--profiling-cost");
  for (const std::string& sensor : sensors_named_in(options_)) {
    require(std::ranges::find(run().sensors, sensor) != run().sensors.end(), sensor,
            "--columns +" + sensor);
  }
}

void Replay::play(const std::function<void(const Window&)>& take) {
  play_windows(take);
  for (const std::string& remark : excerpt_.remarks()) say(remark);
  if (narrows_tasks() && !tasks_.has_matched()) {
    throw Error(fmt::format(
        "{} holds nothing of {} in this time; `--by pid` and `--by cgroup` list what ran", path_,
        tasks_.subject()));
  }
}

void Replay::play_windows(const std::function<void(const Window&)>& take) {
  constexpr uint64_t progress_every_ns = 500'000'000;
  const bool may_show_progress = shows_progress();
  uint64_t next_progress_ns = clock_ns() + progress_every_ns;
  uint64_t next_report_ns = options_.interval_ns;
  uint64_t intervals = 0;
  bool has_ended_interval = false;
  std::optional<uint64_t> start_ns;
  while (std::optional<Window> window = excerpt_.next()) {
    keep_chosen_cpus(*window);
    tasks_.apply_to(*window);
    if (narrows_tasks() && options_.view.view == View::Why) {
      window->culprits.clear();
      window->unavailable.push_back(
          {"culprits", "they are recorded for all tasks together; leave out -p, -G and --comm"});
    }
    if (options_.view.descriptor().is_sampled) late_names_.apply_to(*window);
    if (splits_runs_) window->command.reset();
    // Counted from the run's start, a window can end late but never early. Counted from the start
    // of an excerpt it can seem early too, so it gets a quarter of its length as slack.
    uint64_t reach_ns = window->elapsed_ns;
    if (!start_ns) start_ns = start_of(*window).elapsed_ns;
    if (!excerpt_.is_whole_file()) reach_ns = growth(reach_ns + window->duration_ns / 4, *start_ns);
    if (window->ends_interval && !std::exchange(has_ended_interval, true))
      refuse_to_split_intervals(options_, run_, growth(window->elapsed_ns, *start_ns));
    const bool is_last =
        options_.duration_ns > 0 && window->ends_interval && reach_ns >= options_.duration_ns;
    // At the recorded -I every recorded end stands, even a late one or one from SIGUSR1. The
    // segments of a directory can differ in their -I, so it goes by the clock.
    const bool is_as_recorded =
        !excerpt_.is_directory() && options_.interval_ns == run_.interval_ns;
    window->ends_interval &= options_.interval_ns > 0 ? is_as_recorded || reach_ns >= next_report_ns
                                                      : options_.view.has(Key::Time);
    if (window->ends_interval && options_.interval_ns > 0)
      next_report_ns = (reach_ns / options_.interval_ns + 1) * options_.interval_ns;
    take(*window);
    if (is_last || (window->ends_interval && ++intervals == options_.count)) return;
    if (may_show_progress && clock_ns() >= next_progress_ns) {
      show_progress(fmt::format("Reading the recording: {} so far", duration_text(reach_ns)));
      next_progress_ns = clock_ns() + progress_every_ns;
    }
  }
}

void Replay::keep_chosen_cpus(Window& window) {
  if (options_.cpus.empty()) return;
  const auto is_left_out = [&](int cpu) { return !std::ranges::binary_search(options_.cpus, cpu); };
  const auto keep = [&](auto& rows) {
    std::erase_if(rows, [&](const auto& row) { return is_left_out(row.cpu); });
  };
  std::erase_if(window.cpus, [&](const CpuWindow& cpu) { return is_left_out(cpu.place.cpu); });
  keep(window.tasks);
  keep(window.code);
  keep(window.samples);
  keep(window.slow_nmis);
  keep(window.culprits);
  if (window.cpus.empty() && !found_chosen_cpu_) {
    throw usage_error(
        fmt::format("{} has no CPU {} in its first interval; `--view stat` lists its CPUs", path_,
                    cpu_list_text(options_.cpus)));
  }
  found_chosen_cpu_ = true;
}

}  // namespace corebusy
