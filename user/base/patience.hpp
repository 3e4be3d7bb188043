// How long corebusy waits for its output. Until a signal asks it to end, there is no limit.
#pragma once

#include <cstdint>

#include "base/error.hpp"

namespace corebusy {

inline constexpr uint64_t patience_tick_ns = 100'000'000;  // how often a wait looks for a signal

// Call this after reading a signal that ends the run, such as SIGTERM. Patience sees a signal that
// is still pending by itself.
void note_request_to_end();
bool has_given_up_on_output();
Error stall_error(std::string_view destination);

// Times one wait for an output to make progress. It is safe to use in a signal handler.
class Patience {
 public:
  Patience();

  // True once a second has passed since both the signal and the start of the wait. The caller
  // must then give up.
  [[nodiscard]] bool is_spent() const;

 private:
  uint64_t start_ns_;
};

// While this lives, a system call in which the main thread sleeps is interrupted at each tick.
// That needs no O_NONBLOCK, which would affect every process that shares the pipe or terminal.
class Ticker {
 public:
  // `on_tick` runs in a signal handler.
  explicit Ticker(void (*on_tick)() = nullptr);
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;
  ~Ticker();
};

}  // namespace corebusy
