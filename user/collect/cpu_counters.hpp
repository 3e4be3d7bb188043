#pragma once

#include <optional>

#include "collect/counter_layout.hpp"
#include "host/topology.hpp"

namespace corebusy {

// All that the collectors need of the perf events on each CPU. Unit tests put a fake in its place.
class CpuCounters {
 public:
  virtual ~CpuCounters() = default;

  [[nodiscard]] virtual const CounterLayout& layout() const = 0;
  [[nodiscard]] virtual const std::vector<CorePmu>& pmus() const = 0;
  // -1 if the CPU lacks it.
  [[nodiscard]] virtual int fd(int cpu, int slot) const = 0;
  // Interrupts the CPU. Nothing if a pinned event has lost its counter.
  [[nodiscard]] virtual std::optional<Count> read(int cpu, int slot) const = 0;
  [[nodiscard]] virtual bool divides_cycles_by_time(int cpu) const = 0;

  // An event stays frozen for good once its CPU has been offline.
  virtual void reopen(int cpu) = 0;
  // A new event queues behind the other pinned ones. Enabling the old one, which is ahead of them,
  // would stop them all if it failed again.
  virtual void reopen(int cpu, int slot) = 0;
};

}  // namespace corebusy
