// CPU lists, durations, thresholds and keys: each is refused as bad usage, or makes sense.
#include <fmt/format.h>

#include <cstdlib>

#include "base/error.hpp"
#include "model/quantities.hpp"
#include "report/threshold.hpp"

namespace corebusy {
namespace {

template <typename Parse, typename IsSound>
void check(std::string_view text, const Parse& parse, const IsSound& is_sound) {
  decltype(parse(text)) value;
  try {
    value = parse(text);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::Usage) throw;
    return;
  }
  if (!is_sound(value)) std::abort();
}

void check_all(std::string_view text) {
  check(text, parse_cpu_list, [](const std::vector<int>& cpus) {
    return cpus.front() >= 0 && cpus.back() < max_cpus &&
           parse_cpu_list(cpu_list_text(cpus)) == cpus;
  });
  check(text, parse_duration,
        [](std::chrono::nanoseconds time) { return time >= std::chrono::milliseconds(1); });
  check(text, parse_threshold, [](const Threshold& first) {
    const Threshold again = parse_threshold(fmt::format(
        "{}{} {} {}", first.any_row ? "any:" : "", first.field, first.comparison, first.limit));
    return again.any_row == first.any_row && again.field == first.field &&
           again.comparison == first.comparison && again.limit == first.limit;
  });
  check(
      text, [](std::string_view list) { return parse_keys(view_for_keys(list), list); },
      [](const std::vector<Key>& keys) { return !keys.empty(); });
}

}  // namespace
}  // namespace corebusy

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  corebusy::check_all({reinterpret_cast<const char*>(data), size});
  return 0;
}
