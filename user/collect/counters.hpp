#pragma once

#include <map>
#include <vector>

#include "bpf/shared.h"
#include "collect/plan.hpp"
#include "perf/perf_event.hpp"

namespace corebusy {

inline constexpr int heartbeat_counter = CB_ROLES;  // cpu-clock, which stops only if its CPU left
inline constexpr size_t max_events = 32;

// Where the count of one of the plan's events comes from.
struct EventSource {
  enum class Kind { Counter, Clock, Switches, Migrations };

  Kind kind = Kind::Counter;
  int counter = -1;  // -1 if it is on no CPU

  // For the kinds that the hooks count themselves, which is cheaper than reading an event.
  [[nodiscard]] uint64_t hook_count(uint64_t clock_ns, uint64_t switches,
                                    uint64_t migrations) const {
    if (kind == Kind::Clock) return clock_ns;
    return kind == Kind::Switches ? switches : migrations;
  }
};

// The perf events that the BPF programs read, on every CPU.
class Counters {
 public:
  Counters(const Host& host, const Plan& plan, const std::vector<int>& online);

  // An event stays frozen for good once its CPU has been offline.
  void reopen(const Host& host, int cpu);
  [[nodiscard]] const std::vector<PerfEvent>& on(int cpu) const { return open_.at(cpu); }
  [[nodiscard]] bool divides_cycles_by_time(int cpu) const;

  [[nodiscard]] const std::vector<CorePmu>& pmus() const { return pmus_; }
  [[nodiscard]] const std::vector<EventSource>& event_sources() const { return sources_; }
  [[nodiscard]] const std::vector<Note>& unavailable() const { return unavailable_; }
  // Fills in which counters are read where.
  void describe(cb_settings& settings) const;

 private:
  struct Counter {
    EventSpec event;
    int leader = -1;
    bool opened = false;
    std::vector<int> refused_on;
    int error = 0;
  };

  void add_event(const EventSpec& event, bool count_in_hooks);
  void group_ratios();
  void open_from(size_t first, int cpu);
  void explain(const Host& host, const Plan& plan);

  std::vector<CorePmu> pmus_;
  std::vector<Counter> counters_;
  std::vector<EventSource> sources_;
  std::map<int, std::vector<PerfEvent>> open_;
  std::vector<Note> unavailable_;
  bool drops_idle_cycles_ = false;
};

}  // namespace corebusy
