// What --from and --to mean.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "model/window.hpp"

namespace corebusy {

// A point in a recording, by both of its clocks.
struct Instant {
  uint64_t elapsed_ns = 0;
  uint64_t unix_time_ns = 0;
};

inline Instant start_of(const Window& window) {
  return {growth(window.elapsed_ns, window.duration_ns),
          growth(window.unix_time_ns, window.duration_ns)};
}

inline Instant end_of(const Window& window) { return {window.elapsed_ns, window.unix_time_ns}; }

class TimeRange {
 public:
  // Nothing if the recording's end cannot be known, as in a pipe. It is called only if needed.
  using FindEnd = std::function<std::optional<Instant>()>;

  TimeRange() = default;
  // An empty text sets no limit. Throws a usage Error.
  TimeRange(const std::string& from, const std::string& to, Instant start, const FindEnd& find_end);

  [[nodiscard]] bool has_start() const { return from_.has_value(); }
  // Whether all time up to the instant is too early, and whether all time from it is too late.
  [[nodiscard]] bool starts_after(Instant instant) const;
  [[nodiscard]] bool ends_before(Instant instant) const;
  // A window belongs to the range if its middle does.
  [[nodiscard]] bool includes(const Window& window) const;
  [[nodiscard]] bool touches(const Window& window) const;

  struct Limit {
    uint64_t Instant::*clock;
    uint64_t ns;
  };

 private:
  std::optional<Limit> from_;
  std::optional<Limit> to_;
};

}  // namespace corebusy
