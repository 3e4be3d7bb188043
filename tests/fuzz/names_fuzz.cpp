#include <cstdint>
#include <cstdlib>
#include <string>

#include "host/process_folders.hpp"
#include "symbols/demangle.hpp"
#include "symbols/overloads.hpp"
#include "symbols/procfs.hpp"

// Text that other users choose: symbols, and the paths and command names in /proc.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace corebusy;
  const std::string text(reinterpret_cast<const char*>(data), size);
  if (text.find(mangled_stem(text)) == std::string::npos) std::abort();
  if (demangle(text).empty() != text.empty()) std::abort();
  signature_of(text);
  parse_code_mappings(text);
  parse_process_origin(text);
  return 0;
}
