// Version 1 had a list of frames in place of CodeTables, and each row held its own stack.
#include "recording/version_1.hpp"

#include "recording/protobuf.hpp"

namespace corebusy {
namespace version_1 {

// These hold only the fields that today's types lack, at their old numbers.
struct Frame : corebusy::Frame {};

struct Code {
  std::vector<uint32_t> stack;  // indexes into Window::frames, innermost first
};

struct Renaming {
  Frame from;
  std::string symbol;
};

struct Window {
  std::vector<Code> code;
  std::vector<Code> samples;
  std::vector<Frame> frames;
  std::vector<Renaming> renamings;
};

struct Entry {
  std::optional<Window> window;
};

auto members(Frame& x) { return std::tie(x.dso, x.symbol, x.kernel, x.resolved, x.generated); }
auto members(Code& x) { return std::tie(retired, retired, x.stack); }
auto members(Renaming& x) { return std::tie(x.from, x.symbol); }
auto members(Window& x) {
  return std::tie(retired, retired, retired, retired, retired, retired, x.code, x.samples, x.frames,
                  x.renamings);
}
auto members(Entry& x) { return std::tie(retired, x.window); }

}  // namespace version_1

void migrate_from_version_1(std::string_view bytes, Entry& entry) {
  if (entry.run) entry.run->code_lacks_events = true;
  if (!entry.window) return;
  Window& window = *entry.window;
  auto old = protobuf::decode<version_1::Entry>(bytes).window.value_or(version_1::Window{});
  // The old frames all differ, so each becomes the function and the location of its own index.
  CodeTables& tables = window.tables = {};
  std::map<CodeTables::Mapping, uint32_t> mappings;
  for (Frame& frame : old.frames) {
    const auto [mapping, is_new] = mappings.try_emplace(
        {.name = std::move(frame.dso), .kernel = frame.kernel, .generated = frame.generated},
        mappings.size());
    if (is_new) tables.mappings.push_back(mapping->first);
    tables.locations.push_back({mapping->second, static_cast<uint32_t>(tables.functions.size())});
    tables.functions.push_back({.name = std::move(frame.symbol), .resolved = frame.resolved});
  }
  const auto give_stacks = [&](std::vector<CodeWindow>& rows, std::vector<version_1::Code>& olds) {
    for (size_t i = 0; i < rows.size(); i++) {
      rows[i].stack = tables.stacks.size();
      tables.stacks.push_back({std::move(olds[i].stack)});
    }
  };
  give_stacks(window.code, old.code);
  give_stacks(window.samples, old.samples);
  for (auto& [from, symbol] : old.renamings)
    window.renamings.push_back({std::move(from.dso), std::move(from.symbol), std::move(symbol)});
}

}  // namespace corebusy
