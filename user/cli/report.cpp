#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/late_names.hpp"
#include "cli/messages.hpp"
#include "cli/planning.hpp"
#include "cli/reporter.hpp"
#include "format/formats.hpp"
#include "model/quantities.hpp"
#include "recording/reader.hpp"
#include "report/descriptor.hpp"

namespace corebusy {
namespace {

std::ifstream open_recording(const std::string& path) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  const int code = errno;
  if (file) return file;
  throw Error(fmt::format("cannot open {}: {}; {}", path, error_text(code),
                          code == EACCES
                              ? "a recording belongs to whoever made it, so use sudo or chown"
                              : "make one with `corebusy record`"));
}

// A recording, cut to the CPUs, time and intervals that the options ask for.
class Replay {
 public:
  Replay(const std::string& path, const Options& options)
      : path_(path),
        options_(options),
        file_(open_recording(path)),
        reader_(file_, path),
        late_names_(path, reader_.run()) {}

  void require_what_is_asked_for() const {
    const ViewOptions& view = options_.view;
    const auto require = [&](bool is_there, std::string_view what, std::string_view option) {
      if (!is_there)
        throw Error(fmt::format("{} holds no {}; record with {}", path_, what, option));
    };
    require(!view.by_tasks() || run().has_tasks, "exact figures per task",
            fmt::format("--by {}, or see the sampled ones with --view profile",
                        view.name_of(view.by.front())));
    require(!view.has(Key::Cgroup) || !run().cgroup_hierarchy.empty(), "cgroups", "--by cgroup");
    require(view.view != View::Samples || run().has_each_sample, "single samples", "--samples");
    require(!options_.stacks || run().has_stacks, "stacks", "-g");
    const bool was_refused = find_note(run().unavailable, Topic::SideBand) != nullptr;
    require(!view.profiling_cost || run().has_profiling_cost || was_refused, "profiling cost",
            "--profiling-cost");
    for (const std::string& sensor : sensors_named_in(options_)) {
      require(std::ranges::find(run().sensors, sensor) != run().sensors.end(), sensor,
              "--columns +" + sensor);
    }
  }

  [[nodiscard]] const Run& run() const { return reader_.run(); }

  void play(const std::function<void(const Window&)>& take) {
    const bool may_show_progress = shows_progress();
    uint64_t next_progress_ns = clock_ns() + progress_every_ns;
    uint64_t next_report_ns = options_.interval_ns;
    uint64_t intervals = 0;
    bool has_any = false;
    while (std::optional<Window> window = reader_.next()) {
      keep_chosen_cpus(*window);
      if (options_.view.descriptor().is_sampled) late_names_.apply_to(*window);
      has_any = true;
      const uint64_t reach_ns = window->elapsed_ns;  // an edge can be late, but never early
      const bool is_last =
          options_.duration_ns > 0 && window->ends_interval && reach_ns >= options_.duration_ns;
      window->ends_interval &=
          options_.interval_ns > 0 ? reach_ns >= next_report_ns : options_.view.has(Key::Time);
      if (window->ends_interval && options_.interval_ns > 0)
        next_report_ns = (reach_ns / options_.interval_ns + 1) * options_.interval_ns;
      take(*window);
      if (is_last || (window->ends_interval && ++intervals == options_.count)) return;
      if (may_show_progress && clock_ns() >= next_progress_ns) {
        show_progress(
            fmt::format("Reading the recording: {} so far", duration_text(window->elapsed_ns)));
        next_progress_ns = clock_ns() + progress_every_ns;
      }
    }
    if (!has_any)
      throw Error(fmt::format("{} holds no finished interval; record for longer", path_));
    if (!reader_.is_complete())
      say(fmt::format(
          "{} was cut short or is still being written; this is all of its finished intervals",
          path_));
  }

  Report whole_run() {
    Tally tally(run(), options_.view);
    play([&](const Window& window) { tally.add(window); });
    return tally.report();
  }

 private:
  static constexpr uint64_t progress_every_ns = 500'000'000;

  void keep_chosen_cpus(Window& window) {
    if (options_.cpus.empty()) return;
    const auto is_left_out = [&](int cpu) {
      return !std::ranges::binary_search(options_.cpus, cpu);
    };
    const auto keep = [&](auto& rows) {
      std::erase_if(rows, [&](const auto& row) { return is_left_out(row.cpu); });
    };
    std::erase_if(window.cpus, [&](const CpuWindow& cpu) { return is_left_out(cpu.place.cpu); });
    keep(window.tasks);
    keep(window.code);
    keep(window.samples);
    keep(window.slow_nmis);
    if (window.cpus.empty() && !found_chosen_cpu_) {
      throw usage_error(fmt::format("{} starts without CPU {}; `--view stat` lists its CPUs", path_,
                                    cpu_list_text(options_.cpus)));
    }
    found_chosen_cpu_ = true;
  }

  const std::string& path_;
  const Options& options_;
  std::ifstream file_;
  RecordingReader reader_;
  LateNames late_names_;
  bool found_chosen_cpu_ = false;
};

void fit_view(Options& options, const Run& run) {
  ViewOptions& view = options.view;
  view.profiling_cost |= run.has_profiling_cost && options.compare.empty();
  // Without exact figures per task, the samples answer the question.
  if (!options.view_chosen && view.by_tasks() && !view.has(Key::Thread) && !run.has_tasks &&
      view.format != &separated_format) {
    view.by = parse_keys(View::Profile, view.name_of(view.by.front()));
    view.view = View::Profile;
  }
  // A comparison shows all three sides of each field that is chosen.
  for (std::string& field : view.columns) {
    const bool is_side = field.ends_with("_a") || field.ends_with("_b") || field.ends_with("_diff");
    if (!options.compare.empty() && is_side) field.erase(field.rfind('_'));
  }
}

}  // namespace

int run_report(const Options& given) {
  std::signal(SIGPIPE, SIG_IGN);
  Options options = given;
  Replay first(options.input, options);
  fit_view(options, first.run());
  first.require_what_is_asked_for();
  Reporter reporter(options, first.run());
  try {
    if (options.compare.empty()) {
      reporter.print_to(Output(options.output, STDOUT_FILENO));
      first.play([&](const Window& window) { reporter.add(window); });
      reporter.finish();
    } else {
      Replay second(options.compare, options);
      second.require_what_is_asked_for();
      Report comparison = compare(first.whole_run(), second.whole_run());
      comparison.compared_files = {options.input, options.compare};
      reporter.print_to(Output(options.output, STDOUT_FILENO));
      reporter.deliver(std::move(comparison));
    }
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::ClosedPipe) throw;
  }
  return reporter.status();
}

}  // namespace corebusy
