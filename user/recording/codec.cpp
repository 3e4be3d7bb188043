#include "recording/codec.hpp"

#include <algorithm>

#include "bpf/shared.h"
#include "model/quantities.hpp"
#include "recording/protobuf.hpp"
#include "recording/version_1.hpp"

namespace corebusy {
namespace {

void check_code(const Window& window) {
  const CodeTables& tables = window.tables;
  const auto has_bad_name = [&](const CodeTables::Location& location) {
    return location.mapping >= tables.mappings.size() ||
           location.function >= tables.functions.size();
  };
  const auto has_bad_locations = [&](const CodeTables::Stack& stack) {
    return stack.locations.empty() || stack.locations.size() > CodeTables::deepest_stack ||
           std::ranges::max(stack.locations) >= tables.locations.size();
  };
  const auto has_bad_stack = [&](const CodeWindow& code) {
    return code.stack >= tables.stacks.size();
  };
  if (std::ranges::any_of(tables.locations, has_bad_name) ||
      std::ranges::any_of(tables.stacks, has_bad_locations) ||
      std::ranges::any_of(window.code, has_bad_stack) ||
      std::ranges::any_of(window.samples, has_bad_stack)) {
    throw Error("a stack refers to code that is not there");
  }
}

// Checks the limits and indexes that reports rely on without checking them again.
void check_references(const Entry& entry) {
  if (entry.run &&
      (entry.run->events.size() > CB_MAX_COUNTERS || entry.run->sensors.size() > CB_MAX_COUNTERS ||
       entry.run->unavailable.size() > 256)) {
    throw Error("it lists too many events");
  }
  if (!entry.window) return;
  check_code(*entry.window);
  for (const CpuWindow& cpu : entry.window->cpus) {
    if (cpu.place.cpu < 0 || cpu.place.cpu >= max_cpus)
      throw Error("a CPU's number is out of range");
  }
}

}  // namespace

std::string encode_entry(const Entry& entry) { return protobuf::encode(entry); }

std::string encode_entry(const Window& window) {
  constexpr uint32_t window_field = 2;
  std::string bytes;
  protozero::pbf_writer out(bytes);
  protobuf::put(out, window_field, window, true);
  return bytes;
}

Entry decode_entry(std::string_view bytes, uint32_t version) {
  auto entry = protobuf::decode<Entry>(bytes);
  if (version == 1) migrate_from_version_1(bytes, entry);
  check_references(entry);
  return entry;
}

}  // namespace corebusy
