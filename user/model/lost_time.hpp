#pragma once

#include "model/delays.hpp"

namespace corebusy {

// Delays as sums that can be added and averaged. Usage has the figures that follow from them.
struct LostTime {
  double accounts = 0;  // how many were added; with none, nothing here is known
  double wanted_ns = 0;
  double throttled_ns = 0;  // these six are the parts of wanted_ns in which the tasks did not run
  double waiting_ns = 0;
  double irq_ns = 0;
  double softirq_ns = 0;
  double nmi_ns = 0;
  double steal_ns = 0;
  double steal_readings = 0;
  double all_irq_ns = 0;  // also those that delayed nobody
  double all_softirq_ns = 0;
  double sleeping_ns = 0;
  double io_wait_ns = 0;
  double user_ticks_ns = 0;
  double system_ticks_ns = 0;
  double voluntary_switches = 0;
  double involuntary_switches = 0;
  Histogram waits;

  LostTime() = default;
  explicit LostTime(const Delays& delays);
  LostTime& operator+=(const LostTime& more);
  void divide(double runs);

  [[nodiscard]] double running_ns() const;
};

}  // namespace corebusy
