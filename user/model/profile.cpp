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

Frame CodeTables::frame_of(const Location& location) const {
  const Mapping& mapping = mappings[location.mapping];
  const Function& function = functions[location.function];
  return {mapping.name,      function.name,     mapping.kernel,
          function.resolved, mapping.generated, function.linkage_name};
}

uint32_t CodeTablesBuilder::location(CodeTables::Mapping mapping, CodeTables::Function function,
                                     uint64_t address) {
  return intern(locations_, {intern(mappings_, std::move(mapping)),
                             intern(functions_, std::move(function)), address});
}

uint32_t CodeTablesBuilder::location(Frame frame) {
  return location(
      {.name = std::move(frame.dso), .kernel = frame.kernel, .generated = frame.generated},
      {std::move(frame.symbol), std::move(frame.linkage_name), frame.resolved}, 0);
}

uint32_t CodeTablesBuilder::stack(std::vector<uint32_t> locations) {
  return intern(stacks_, {std::move(locations)});
}

CodeTables CodeTablesBuilder::take() {
  return {take_in_order(mappings_), take_in_order(functions_), take_in_order(locations_),
          take_in_order(stacks_)};
}

}  // namespace corebusy
