#pragma once

#include <thread>

#include "collect/code_collector.hpp"
#include "collect/event_sampler.hpp"
#include "collect/mapping_tracker.hpp"
#include "collect/setup.hpp"
#include "collect/time_sampler.hpp"
#include "probes/kernel_probes.hpp"
#include "probes/record_ring.hpp"

namespace corebusy {

// Everything that only sampling needs.
class Profiler {
 public:
  Profiler(const Host& host, Setup& setup, const Counters& counters, KernelProbes& probes,
           TaskNames& names);

  // Starts sampling on a CPU. Returns the descriptors that attend() serves; some may be -1.
  std::array<int, 2> start(int cpu);
  // Once all CPUs have started.
  void name_event(Run& run);

  // True if code was replaced, so that the samples so far should be named before more come in.
  bool attend();
  void watch_process(uint32_t pid);
  void drain(unsigned bank) { code_.drain(bank); }
  void collect(unsigned bank, const CpuCollector& cpus, std::span<const Account> accounts,
               Window& window);

 private:
  void read(StackReader& stack, const cb_record_header& record);
  void catch_up();
  void read_rings();
  void keep_rings_free(const std::stop_token& stop);

  const Setup& setup_;
  KernelProbes& probes_;
  uint64_t edge_ns_ = 0;
  uint64_t mappings_known_ns_ = 0;
  uint64_t unwind_until_ns_ = 0;
  bool code_was_replaced_ = false;
  Symbolizer symbolizer_;
  MappingTracker mappings_;
  CodeNames names_;
  CodeCollector code_;
  std::mutex list_of_rings_;  // held to change it, or to read it from the other thread
  std::map<int, SampleRing> rings_;
  std::optional<TimeSampler> time_sampler_;
  std::optional<EventSampler> event_sampler_;
  std::string first_event_name_;
  std::jthread ring_keeper_;
};

}  // namespace corebusy
