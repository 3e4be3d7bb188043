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
  return {mapping.name, function.name, mapping.kernel, function.resolved, mapping.generated};
}

uint32_t CodeTablesBuilder::location(CodeTables::Mapping mapping, CodeTables::Function function,
                                     uint64_t address) {
  return intern(locations_, {intern(mappings_, std::move(mapping)),
                             intern(functions_, std::move(function)), address});
}

uint32_t CodeTablesBuilder::shared_location(CodeTables::Mapping mapping,
                                            CodeTables::Function function, uint64_t address) {
  const std::pair place(intern(mappings_, std::move(mapping)),
                        intern(functions_, std::move(function)));
  const auto [entry, is_new] = shared_.try_emplace(place);
  if (is_new) entry->second = intern(locations_, {place.first, place.second, address});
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
