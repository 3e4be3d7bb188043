#pragma once

#include "collect/code_collector.hpp"
#include "collect/mapping_tracker.hpp"
#include "collect/sample_events.hpp"
#include "collect/setup.hpp"

namespace corebusy {

// Everything that only sampling needs.
class Profiler {
 public:
  Profiler(const Host& host, Setup& setup, const Counters& counters, const Probes& probes,
           TaskNames& names);

  // Returns the descriptor that follow_mappings() waits on, or -1.
  int start(int cpu);
  [[nodiscard]] std::string event_name() const { return events_.event_name(); }

  bool follow_mappings() { return mappings_.catch_up(edge_ns_); }
  void note(const cb_record_header& record, size_t size);
  void drain(unsigned bank) { code_.drain(bank); }
  void collect(unsigned bank, uint64_t kernel_time_ns, Window& window);

 private:
  bool sees_all_mappings_;
  uint64_t edge_ns_ = 0;
  Symbolizer symbolizer_;
  MappingTracker mappings_;
  CodeCollector code_;
  SampleEvents events_;
};

}  // namespace corebusy
