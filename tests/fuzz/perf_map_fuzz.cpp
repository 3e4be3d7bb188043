#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/text.hpp"
#include "symbols/perf_map.hpp"

// However the file is cut into reads, the names are the same, and memory stays within its limit.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using corebusy::PerfMap;
  constexpr size_t memory_limit = 4096;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  PerfMap whole;
  whole.feed(text, memory_limit);
  PerfMap pieces;
  const size_t step = size == 0 ? 1 : 1 + data[0] % 16;
  for (size_t at = 0; at < size; at += step) pieces.feed(text.substr(at, step), memory_limit);

  if (whole.memory_bytes() > memory_limit + 3 * PerfMap::max_line_bytes) std::abort();
  for (const std::string_view word : corebusy::split(text, " \n")) {
    const uint64_t address = corebusy::parse_number<uint64_t>(word, 16).value_or(0);
    for (const uint64_t probe : {address - 1, address, address + 1}) {
      const std::string_view name = whole.name_at(probe);
      if (name != pieces.name_at(probe) || name.find('\n') != std::string_view::npos) std::abort();
    }
  }
  return 0;
}
