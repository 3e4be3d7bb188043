#include "symbols/late_map.hpp"

#include "base/clock.hpp"
#include "symbols/procfs.hpp"
#include "symbols/symbolizer.hpp"

namespace corebusy {
namespace {

// /proc rounds a start down to a tick, and a fork is announced a moment after it began.
constexpr uint64_t start_tolerance_ns = 100'000'000;

// A live process that started before the samples has held its PID ever since, so they are its own.
bool is_still_running(const RecordedProcess& process) {
  const Host host;
  if (process.boot_id.empty() || process.boot_id != read_boot_id(host)) {
    return false;
  }
  const auto origin = process_folders().origin(process.pid);
  if (!origin) return false;
  const uint64_t age_ns = clock_ns(CLOCK_BOOTTIME) - origin->start_ns;
  if (clock_ns(CLOCK_REALTIME) - age_ns > process.sampled_unix_ns) return false;
  if (process.start_ns == 0) return true;
  // The monotonic clock stands still while the machine sleeps, which it may have at any time.
  const uint64_t latest_ns = origin->start_ns - clock_offset_ns(host, "boottime");
  return process.start_ns <= latest_ns + start_tolerance_ns &&
         process.start_ns + age_ns + start_tolerance_ns >= kernel_clock_ns();
}

}  // namespace

std::map<uint64_t, std::string> names_from_late_map(const RecordedProcess& process,
                                                    std::span<const uint64_t> addresses) {
  if (!is_still_running(process)) return {};
  std::map<uint64_t, std::string> names;
  Symbolizer symbolizer;
  for (const uint64_t address : addresses) {
    CodeName name = symbolizer.resolve(process.pid, address, kernel_clock_ns());
    if (name.generated && name.resolved) names.emplace(address, std::move(name.symbol));
  }
  if (!is_still_running(process)) return {};
  return names;
}

}  // namespace corebusy
