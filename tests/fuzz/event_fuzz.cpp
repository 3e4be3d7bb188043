#include <cstdlib>
#include <tuple>

#include "base/error.hpp"
#include "perf/event_spec.hpp"

#ifndef FAKE_ROOT
#define FAKE_ROOT ""
#endif

// An event is refused as bad usage, or its tidied name means the same event.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace corebusy;
  const Host host(FAKE_ROOT);
  std::vector<std::string> names = split_event_list({reinterpret_cast<const char*>(data), size});
  names.resize(std::min<size_t>(names.size(), 4));  // each may read files
  for (const std::string& name : names) {
    EventSpec event;
    try {
      event = parse_event(host, name);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::Usage) throw;
      continue;
    }
    const auto meaning = [](const EventSpec& spec) {
      return std::tie(spec.name, spec.type, spec.config, spec.exclude_user, spec.exclude_kernel,
                      spec.missing);
    };
    if (meaning(parse_event(host, event.name)) != meaning(event)) std::abort();
  }
  return 0;
}
