#pragma once

#include <map>
#include <vector>

#include "bpf/shared.h"
#include "collect/cpu_counters.hpp"
#include "collect/source_choice.hpp"
#include "perf/perf_event.hpp"

namespace corebusy {

inline constexpr size_t max_events = 32;
inline constexpr size_t own_counters = role_names.size() + 1;  // the roles and the heartbeat

// The perf events that the BPF programs read, on every CPU.
class Counters final : public CpuCounters {
 public:
  // Throws if a source or role that the plan insists on does not work.
  Counters(const Host& host, const Plan& plan, const std::vector<int>& online);

  [[nodiscard]] const CounterLayout& layout() const override { return layout_; }
  [[nodiscard]] const std::vector<CorePmu>& pmus() const override { return pmus_; }
  [[nodiscard]] int fd(int cpu, int slot) const override { return event_at(cpu, slot).fd(); }
  [[nodiscard]] std::optional<Count> read(int cpu, int slot) const override {
    return event_at(cpu, slot).read();
  }
  [[nodiscard]] bool divides_cycles_by_time(int cpu) const override;
  void reopen(int cpu) override;
  void reopen(int cpu, int slot) override;

  [[nodiscard]] const SourceChoice& sources() const { return sources_; }
  [[nodiscard]] const std::vector<Note>& unavailable() const { return unavailable_; }
  // Hardware events of ours leave out guests, unless the figures depend on them.
  [[nodiscard]] perf_event_attr attributes(const EventSpec& event, int cpu) const;
  // Fills in which counters are read where.
  void describe(cb_settings& settings) const;

 private:
  struct Counter {
    EventSpec event;
    bool is_wanted = true;
    int leader = -1;
    int slot = no_slot;
    bool opened = false;
    std::vector<int> refused_on;
    int error = 0;
  };

  [[nodiscard]] const PerfEvent& event_at(int cpu, int slot) const {
    return open_.at(cpu)[by_slot_[slot]];
  }
  void open(size_t index, int cpu);
  void open_everywhere(size_t index);
  [[nodiscard]] bool counts(Role role, int cpu) const;
  [[nodiscard]] bool counts_everywhere(Role role) const;
  void open_roles();
  void add_event(EventSpec event);
  void leave_out_what_would_multiplex();
  void group_ratios();
  void lay_out();
  [[nodiscard]] std::string why_unavailable(size_t index) const;
  void explain();
  void require_source(const WorkingSources& working) const;

  const Host& host_;
  const Plan& plan_;
  std::vector<CorePmu> pmus_;
  bool is_virtual_;
  std::vector<Counter> counters_;  // the roles, the heartbeat, then the events
  std::vector<size_t> by_slot_;
  std::map<int, std::vector<PerfEvent>> open_;
  CounterLayout layout_;
  SourceChoice sources_;
  std::vector<Note> unavailable_;
  bool drops_idle_cycles_ = false;
};

}  // namespace corebusy
