#include "model/profile.hpp"

namespace corebusy {
namespace {

template <typename Value>
uint32_t intern(std::map<Value, uint32_t>& indexes, Value value) {
  return indexes.try_emplace(std::move(value), indexes.size()).first->second;
}

template <typename Value>
std::vector<Value> take_in_order(std::map<Value, uint32_t>& indexes) {
  std::vector<Value> values(indexes.size());
  while (!indexes.empty()) {
    auto entry = indexes.extract(indexes.begin());
    values[entry.mapped()] = std::move(entry.key());
  }
  return values;
}

}  // namespace

uint32_t CodeTables::leaf_index(uint32_t stack) const {
  for (const uint32_t index : stacks[stack].locations) {
    if (!locations[index].inlined) return index;
  }
  return stacks[stack].locations.back();
}

Frame CodeTables::frame_of(const Location& location) const {
  const Mapping& mapping = mappings[location.mapping];
  const Function& function = functions[location.function];
  return {mapping.name,      function.name,     mapping.kernel,
          function.resolved, mapping.generated, location.inlined};
}

std::string CodeTables::line_of(const Location& location) const {
  const std::string& file = functions[location.function].file;
  if (file.empty() || location.line == 0) return "";
  return file.substr(file.rfind('/') + 1) + ':' + std::to_string(location.line);
}

uint32_t CodeTablesBuilder::location(CodeTables::Mapping mapping, CodeTables::Function function,
                                     uint64_t address, uint32_t line, bool inlined) {
  return intern(locations_, {intern(mappings_, std::move(mapping)),
                             intern(functions_, std::move(function)), address, line, inlined});
}

uint32_t CodeTablesBuilder::shared_location(CodeTables::Mapping mapping,
                                            CodeTables::Function function, uint64_t address,
                                            uint32_t line, bool inlined) {
  CodeTables::Location place{intern(mappings_, std::move(mapping)),
                             intern(functions_, std::move(function)), 0, line, inlined};
  const auto [entry, is_new] = shared_.try_emplace(place);
  place.address = address;
  if (is_new) entry->second = intern(locations_, place);
  return entry->second;
}

uint32_t CodeTablesBuilder::location(Frame frame) {
  return location(
      {.name = std::move(frame.dso), .kernel = frame.kernel, .generated = frame.generated},
      {.name = std::move(frame.symbol), .resolved = frame.resolved}, 0);
}

uint32_t CodeTablesBuilder::stack(std::vector<uint32_t> locations) {
  return intern(stacks_, {std::move(locations)});
}

CodeTables CodeTablesBuilder::take() {
  shared_.clear();
  return {take_in_order(mappings_), take_in_order(functions_), take_in_order(locations_),
          take_in_order(stacks_)};
}

}  // namespace corebusy
