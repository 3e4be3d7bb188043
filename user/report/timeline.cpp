#include "report/timeline.hpp"

#include <algorithm>

#include "model/formulas.hpp"
#include "report/figure_entry.hpp"

namespace corebusy {
namespace {

// These bound the memory, and the time that a browser takes to open the page.
constexpr size_t most_steps = 1024;
constexpr size_t fewest_steps = 16;
constexpr size_t most_cpu_steps = size_t{256} * 512;
constexpr std::array<size_t, Timeline::Details> most_nodes{20'000, 20'000, 100'000};

// Time that passes between two windows is a gap from this length on. Less is the clocks' jitter.
constexpr uint64_t least_gap_ns = 50'000'000;

void add_clock(Timeline::Tracks& tracks, const Usage& usage) {
  tracks[Timeline::Freq] += {usage.cycles * 1000, usage.clocked_ns};
  tracks[Timeline::Busy].amount += usage.cpu_ns * 100;
}

LabelTree::Sums node_sums(const Usage& usage, double weight) {
  return {.weight = weight,
          .cpu_ns = usage.cpu_ns,
          .clocked_ns = usage.clocked_ns,
          .cycles = usage.cycles,
          .lost_ns = usage.lost_ns().value_or(0)};
}

// In milliseconds per second.
Timeline::Track lost_track(Figure lost_ns, double span_ns) {
  return lost_ns ? Timeline::Track{*lost_ns * 1000, span_ns} : Timeline::Track{};
}

void add_lanes(std::vector<Timeline::Tracks>& lanes, const std::vector<Timeline::Tracks>& more) {
  lanes.resize(std::max(lanes.size(), more.size()));
  for (size_t lane = 0; lane < more.size(); lane++) {
    for (size_t quantity = 0; quantity < Timeline::Quantities; quantity++)
      lanes[lane][quantity] += more[lane][quantity];
  }
}

void absorb(Timeline::Step& step, const Timeline::Step& next) {
  step.end_ns = next.end_ns;
  step.measured_ns += next.measured_ns;
  step.wanted_ns += next.wanted_ns;
  add_lanes(step.lanes, next.lanes);
  for (size_t detail = 0; detail < Timeline::Details; detail++)
    (step.details[detail] += next.details[detail]).rest();
}

Label label_of(const Frame& frame) {
  return {.name = symbol_label(frame),
          .detail = frame.dso,
          .kernel = frame.kernel,
          .inlined = frame.inlined};
}

// As in a profile's rows, all of a process's generated code shares one name until it gets names.
SharedLabel share_frame(Labels& labels, const CodeTables& tables, uint32_t location) {
  const Frame frame = tables.frame_of(tables.locations[location]);
  const bool awaits_name = frame.generated && !frame.resolved;
  return labels.share(label_of(frame), awaits_name ? frame.dso + "+0x..." : "");
}

}  // namespace

Timeline::Track& Timeline::Track::operator+=(const Track& more) {
  amount += more.amount;
  base += more.base;
  low = std::min(low, more.low);
  high = std::max(high, more.high);
  return *this;
}

void Timeline::add(const Window& window) {
  Step& step = step_for(window);
  add_cpus(window);
  if (run_.has_tasks) add_tasks(window, step);
  add_stacks(window, step);
  in_moment_ns_ += window.duration_ns;
  // A window can be a little short when the one before it ended late.
  if (in_moment_ns_ >= moment_ns_ - moment_ns_ / 10) end_moment(true);
  thin_details(2);
}

void Timeline::settle() {
  if (steps_.empty()) return;
  // The end of a run can leave a sliver, whose figures are mostly noise.
  const bool is_sliver = in_moment_ns_ > 0 && in_moment_ns_ < moment_ns_ / 2;
  end_moment(!is_sliver);
  const size_t count = steps_.size();
  if (is_sliver && count > 1 && steps_.back().measured_ns < moment_ns_ / 2 &&
      steps_[count - 2].end_ns == steps_.back().start_ns) {
    absorb(steps_[count - 2], steps_.back());
    steps_.pop_back();
  }
  thin_details(1);
}

std::map<int, size_t> Timeline::lanes() const {
  return work_lacks_cpus_ ? std::map<int, size_t>() : lanes_;
}

// Time never runs backwards here, even if the machine's clock was set back.
Timeline::Step& Timeline::step_for(const Window& window) {
  const uint64_t last_ns = steps_.empty() ? 0 : steps_.back().end_ns;
  const uint64_t stated_ns =
      window.unix_time_ns - std::min(window.duration_ns, window.unix_time_ns);
  const bool follows_gap = steps_.empty() || stated_ns >= last_ns + least_gap_ns;
  const uint64_t start_ns = follows_gap ? stated_ns : last_ns;
  if (follows_gap && in_moment_ns_ > 0) end_moment(true);
  if (in_moment_ns_ == 0) {
    thin_steps();
    if (!is_thinned() || slot_of(start_ns) != slot_of(steps_.back().start_ns)) {
      if (!steps_.empty()) std::ranges::for_each(steps_.back().details, &LabelTree::rest);
      steps_.push_back({.start_ns = start_ns});
    }
  }
  Step& step = steps_.back();
  step.end_ns = start_ns + window.duration_ns;
  step.measured_ns += window.duration_ns;
  return step;
}

Timeline::Tracks& Timeline::lane_of(int cpu) {
  const size_t lane = lanes_.try_emplace(cpu, lanes_.size() + 1).first->second;
  moment_.resize(lanes_.size() + 1);
  return moment_[lane];
}

void Timeline::add_cpus(const Window& window) {
  const bool shows_machine = run_.subject.empty();
  const auto duration_ns = static_cast<double>(window.duration_ns);
  bool is_measured = false;
  for (const CpuWindow& cpu : window.cpus) {
    Tracks& own = lane_of(cpu.place.cpu);
    if (cpu.partial) continue;
    is_measured = true;
    const Usage usage = usage_of(cpu, run_);
    for (Tracks* tracks : {&own, &moment_[total_lane]}) {
      if (shows_machine) {
        add_clock(*tracks, usage);
        (*tracks)[Busy].base += usage.wall_ns - usage.unjudged_ns;
      }
      if (!run_.nmis_observed) continue;
      (*tracks)[NmiRate].amount += usage.nmi_count * 1e9;
      (*tracks)[NmiShare] += {usage.nmi_ns * 100, usage.wall_ns};
    }
    if (run_.nmis_observed) own[NmiRate].base += usage.wall_ns;
    if (shows_machine) {
      total_ += usage;
      own[Lost] += lost_track(usage.lost_ns(), duration_ns);
    } else {
      own[Busy].base += duration_ns;
      if (run_.has_lost_time) own[Lost].base += duration_ns;
    }
  }
  if (!is_measured) return;
  if (run_.nmis_observed) moment_[total_lane][NmiRate].base += duration_ns;
  if (!shows_machine) moment_[total_lane][Busy].base += duration_ns;
  freq_is_estimate_ |= total_.freq_is_estimate();
}

void Timeline::add_work(const Task& task, int cpu, const Usage& usage, Step& step) {
  // A process that never got to run is worth showing too.
  const LabelTree::Sums sums = node_sums(usage, std::max(usage.cpu_ns, usage.lost.wanted_ns));
  LabelTree& processes = step.details[Processes];
  processes.add_to_root(sums);
  processes.add(LabelTree::root, labels_.share({task.process_name, task.cgroup, task.pid}), sums);
  freq_is_estimate_ |= usage.freq_is_estimate();
  if (run_.subject.empty()) return;
  total_ += usage;
  add_clock(moment_[total_lane], usage);
  work_lacks_cpus_ |= cpu < 0 && sums.weight > 0;
  if (cpu < 0) return;
  add_clock(lane_of(cpu), usage);
  lane_of(cpu)[Lost] += lost_track(sums.lost_ns, 0);
}

void Timeline::add_tasks(const Window& window, Step& step) {
  const References references(window);
  Usage all;
  for (const TaskWindow& ran : window.tasks) {
    const Usage usage = usage_of(ran.activity, references.of(ran.cpu), run_);
    add_work(ran.task, ran.cpu, usage, step);
    if (run_.has_lost_time) all += usage;
  }
  if (!run_.has_lost_time) return;
  // Tasks that slept throughout have no rows, and lost nothing.
  moment_[total_lane][Lost] += lost_track(all.lost_ns().value_or(0), window.duration_ns);
  step.wanted_ns += all.lost.wanted_ns;
  add_causes(window, all, step);
}

void Timeline::add_causes(const Window& window, const Usage& usage, Step& step) {
  LabelTree& tree = step.details[Causes];
  const Row row{.usage = usage, .context = {&run_}};
  std::array<uint32_t, all_causes.size()> nodes{};
  for (const Cause cause : all_causes) {
    const Figure ns = cause != Nmi || run_.nmis_observed ? usage.lost_ns(cause) : std::nullopt;
    if (!ns) continue;
    measured_causes_[cause] = measured_causes_[cause] || *ns > 0 || usage.lost.running_ns() > 0;
    const LabelTree::Sums sums{.weight = *ns, .estimated = is_estimate(cause, row) ? *ns : 0};
    tree.add_to_root(sums);
    nodes[cause] =
        tree.add(LabelTree::root, labels_.share({std::string(cause_names[cause])}), sums);
  }
  for (const Culprit& culprit : window.culprits) {
    if (culprit.cause >= nodes.size() || nodes[culprit.cause] == LabelTree::root) continue;
    const bool is_all_estimated = is_estimate(static_cast<Cause>(culprit.cause), row);
    tree.add(nodes[culprit.cause], labels_.share({culprit.name, culprit.cgroup}),
             {.weight = 1.0 * culprit.ns,
              .estimated = 1.0 * (is_all_estimated ? culprit.ns : culprit.sampled_ns)});
  }
}

void Timeline::add_stacks(const Window& window, Step& step) {
  const References references(window);
  LabelTree& tree = step.details[Stacks];
  std::vector<SharedLabel> frames(window.tables.locations.size());
  for (const CodeWindow& code : window.code) {
    const Usage usage = usage_of(code, references.of(code.cpu), run_);
    if (!run_.has_tasks) add_work(code.task, code.cpu, usage, step);
    freq_is_estimate_ |= usage.freq_is_estimate();
    const LabelTree::Sums sums = node_sums(usage, weight_of(usage, run_));
    tree.add_to_root(sums);
    uint32_t node = tree.add(LabelTree::root, labels_.share({code.task.process_name}), sums);
    const std::vector<uint32_t>& locations = window.tables.stacks[code.stack].locations;
    for (size_t depth = locations.size(); depth-- > 0;) {
      SharedLabel& frame = frames[locations[depth]];
      if (!frame) frame = share_frame(labels_, window.tables, locations[depth]);
      node = tree.add(node, frame, sums);
    }
  }
  for (const Renaming& renaming : window.renamings)
    labels_.rename(label_of({renaming.dso, renaming.placeholder}), renaming.symbol);
}

// Only a whole moment counts for the lowest and highest figures.
void Timeline::end_moment(bool is_whole) {
  for (Tracks& tracks : moment_) {
    for (Track& track : tracks) {
      if (const Figure mean = track.mean(); mean && is_whole) track.low = track.high = *mean;
      if (track.base <= 0) track = {};
    }
  }
  add_lanes(steps_.back().lanes, moment_);
  std::ranges::fill(moment_, Tracks{});
  in_moment_ns_ = 0;
}

uint64_t Timeline::slot_of(uint64_t start_ns) const {
  return (start_ns - steps_.front().start_ns + moment_ns_ / 2) / step_ns_;
}

void Timeline::thin_steps() {
  const size_t most =
      std::clamp(most_cpu_steps / std::max<size_t>(lanes_.size(), 1), fewest_steps, most_steps);
  while (steps_.size() > most) {
    step_ns_ = 2 * std::max({step_ns_, steps_[steps_.size() / 2].measured_ns, uint64_t{1}});
    size_t last = 0;
    for (size_t next = 1; next < steps_.size(); next++) {
      if (slot_of(steps_[next].start_ns) == slot_of(steps_[last].start_ns)) {
        absorb(steps_[last], steps_[next]);
      } else if (++last != next) {
        steps_[last] = std::move(steps_[next]);
      }
    }
    steps_.resize(last + 1);
  }
}

// Each step gets an equal share, so that a quiet time keeps its detail beside a busy one.
void Timeline::thin_details(size_t slack) {
  for (size_t detail = 0; detail < Details; detail++) {
    size_t nodes = 0;
    for (const Step& step : steps_) nodes += step.details[detail].nodes().size();
    if (nodes <= slack * most_nodes[detail]) continue;
    for (Step& step : steps_)
      step.details[detail].keep_heaviest(most_nodes[detail] / steps_.size());
    labels_.forget_unused();
  }
}

}  // namespace corebusy
