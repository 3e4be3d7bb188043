#pragma once

#include <array>
#include <cmath>

#include "model/usage.hpp"
#include "model/window.hpp"
#include "report/label_tree.hpp"

namespace corebusy {

// A run over time, in bounded memory. Windows are summed into moments, and each moment is a step
// of its own until there are too many. Then neighbouring steps are merged, and keep the lowest and
// highest figure of their moments, so that a spike stays visible.
class Timeline {
 public:
  enum Quantity : uint8_t { Freq, Busy, NmiRate, NmiShare, Lost, Quantities };
  enum Detail : uint8_t { Processes, Causes, Stacks, Details };

  // A figure over some time: amount / base. Without a base it is unknown.
  struct Track {
    double amount = 0;
    double base = 0;
    float low = INFINITY;
    float high = -INFINITY;

    [[nodiscard]] Figure mean() const { return ratio(amount, base); }
    Track& operator+=(const Track& more);
  };
  using Tracks = std::array<Track, Quantities>;

  struct Step {
    uint64_t start_ns = 0;  // in Unix time
    uint64_t end_ns = 0;
    uint64_t measured_ns = 0;
    std::vector<Tracks> lanes;  // the total, then the CPUs; those that came later are missing
    std::array<LabelTree, Details> details;
    double wanted_ns = 0;
  };
  static constexpr size_t total_lane = 0;

  // The run must outlive it. A moment lasts `moment_ns`, or 0.1 s if that is 0, and is never
  // shorter than a window.
  Timeline(const Run& run, uint64_t moment_ns)
      : run_(run), moment_ns_(moment_ns > 0 ? moment_ns : 100'000'000) {}

  void add(const Window& window);
  // Makes steps() include all that was added.
  void settle();

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  // By CPU. Empty if the chosen tasks' time is not known by CPU.
  [[nodiscard]] std::map<int, size_t> lanes() const;
  [[nodiscard]] bool is_thinned() const { return step_ns_ > 0; }
  // Of the chosen tasks, or else of the CPUs.
  [[nodiscard]] const Usage& total() const { return total_; }
  [[nodiscard]] bool freq_is_estimate() const { return freq_is_estimate_; }
  [[nodiscard]] bool was_measured(Cause cause) const { return measured_causes_[cause]; }

 private:
  Step& step_for(const Window& window);
  Tracks& lane_of(int cpu);
  void add_cpus(const Window& window);
  void add_work(const Task& task, int cpu, const Usage& usage, Step& step);
  void add_tasks(const Window& window, Step& step);
  void add_causes(const Window& window, const Usage& usage, Step& step);
  void add_stacks(const Window& window, Step& step);
  void end_moment(bool is_whole);
  [[nodiscard]] uint64_t slot_of(uint64_t start_ns) const;
  void thin_steps();
  void thin_details(size_t slack);

  const Run& run_;
  uint64_t moment_ns_;
  uint64_t step_ns_ = 0;  // 0 while each moment is a step
  std::vector<Step> steps_;
  std::map<int, size_t> lanes_;
  std::vector<Tracks> moment_{1};  // by lane
  uint64_t in_moment_ns_ = 0;
  Labels labels_;
  Usage total_;
  bool freq_is_estimate_ = false;
  std::array<bool, all_causes.size()> measured_causes_{};
  bool work_lacks_cpus_ = false;
};

}  // namespace corebusy
