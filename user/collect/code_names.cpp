#include "collect/code_names.hpp"

namespace corebusy {

CodeNames::Stack CodeNames::stack_of(uint32_t pid, uint64_t time_ns,
                                     std::span<const uint64_t> addresses,
                                     std::string_view root_label, Addresses kept) {
  const std::optional<uint32_t> leaf = location_at(pid, addresses[0], time_ns, kept);
  std::vector<uint32_t> stack{leaf ? *leaf : labelled(unknown_label)};
  for (size_t i = 1; i < addresses.size(); i++) {
    const bool in_kernel = is_kernel_address(addresses[i]);
    // A return address may lie just past its function. The first user address is not one.
    const bool is_return = in_kernel == is_kernel_address(addresses[i - 1]);
    // Code without frame pointers leaves garbage, such as 0 or what looks like a kernel address.
    if (addresses[i] == 0 || (in_kernel && !is_return)) break;
    const auto caller = location_at(pid, addresses[i] - (is_return ? 1 : 0), time_ns, kept);
    if (!caller) break;
    if (*caller != stack.back() || !in_kernel || kernel_symbol_) stack.push_back(*caller);
  }
  if (!root_label.empty()) stack.push_back(labelled(root_label));
  return tables_.stack(std::move(stack));
}

std::optional<uint32_t> CodeNames::location_at(uint32_t pid, uint64_t address, uint64_t time_ns,
                                               Addresses kept) {
  if (is_kernel_address(address)) {
    const auto [entry, is_new] = kernel_locations_.try_emplace(address);
    if (is_new) entry->second = tables_.location(kernel_frame(address));
    return entry->second;
  }
  if (pid == 0) return std::nullopt;
  CodeName name = symbolizer_.resolve(pid, address, time_ns);
  if (name.dso == unknown_label && name.symbol == unknown_label) return std::nullopt;
  CodeTables::Mapping mapping{.name = std::move(name.dso),
                              .path = std::move(name.path),
                              .build_id = std::move(name.build_id),
                              .generated = name.generated,
                              .hint = std::move(name.hint)};
  CodeTables::Function function{std::move(name.symbol), std::move(name.linkage_name),
                                name.resolved};
  return kept == Addresses::Exact
             ? tables_.location(std::move(mapping), std::move(function), name.address)
             : tables_.shared_location(std::move(mapping), std::move(function), name.address);
}

uint32_t CodeNames::labelled(std::string_view label) {
  return tables_.location({std::string(label), std::string(label), false, label != unknown_label});
}

void CodeNames::finish_window(Window& window) {
  window.tables = tables_.take();
  kernel_locations_.clear();
  for (LateName& late : symbolizer_.refresh_jit_maps()) {
    window.renamings.push_back(
        {std::move(late.dso), std::move(late.placeholder), std::move(late.symbol)});
  }
}

Frame CodeNames::kernel_frame(uint64_t address) {
  const std::string name = kernel_symbol_ ? kernel_symbol_(address) : "";
  if (name.empty()) return {"[kernel]", "[kernel]", true};
  const size_t module = name.find(" [");
  if (module != std::string::npos)
    return {name.substr(module + 1), name.substr(0, module), true, true};
  return {name.starts_with("bpf_prog_") ? "[bpf]" : "[kernel.vmlinux]", name, true, true};
}

}  // namespace corebusy
