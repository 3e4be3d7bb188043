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
  CodeTablesBuilder tables;
  std::vector<uint32_t> locations;
  locations.reserve(old.frames.size());
  for (Frame& frame : old.frames) locations.push_back(tables.location(std::move(frame)));
  const auto give_stacks = [&](std::vector<CodeWindow>& rows, std::vector<version_1::Code>& olds) {
    for (size_t i = 0; i < rows.size(); i++) {
      for (uint32_t& frame : olds[i].stack) {
        if (frame >= locations.size()) throw Error("a stack refers to a frame that is not there");
        frame = locations[frame];
      }
      rows[i].stack = tables.stack(std::move(olds[i].stack));
    }
  };
  give_stacks(window.code, old.code);
  give_stacks(window.samples, old.samples);
  window.tables = tables.take();
  for (auto& [from, symbol] : old.renamings)
    window.renamings.push_back({std::move(from.dso), std::move(from.symbol), std::move(symbol)});
}

}  // namespace corebusy
