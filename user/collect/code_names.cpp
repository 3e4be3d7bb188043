#include "collect/code_names.hpp"

namespace corebusy {

CodeNames::Stack CodeNames::stack_of(uint32_t pid, uint64_t time_ns,
                                     std::span<const uint64_t> addresses,
                                     std::string_view root_label) {
  Stack stack{frame_at(pid, addresses[0], time_ns)};
  for (size_t i = 1; i < addresses.size(); i++) {
    const bool in_kernel = is_kernel_address(addresses[i]);
    // A return address may lie just past its function. The first user address is not one.
    const bool is_return = in_kernel == is_kernel_address(addresses[i - 1]);
    // Code without frame pointers leaves garbage, such as 0 or what looks like a kernel address.
    if (addresses[i] == 0 || (in_kernel && !is_return)) break;
    const uint32_t frame = frame_at(pid, addresses[i] - (is_return ? 1 : 0), time_ns);
    if (frame == labelled(unknown_label)) break;
    if (frame != stack.back() || !in_kernel || kernel_symbol_) stack.push_back(frame);
  }
  if (!root_label.empty()) stack.push_back(labelled(root_label));
  return stack;
}

uint32_t CodeNames::frame_at(uint32_t pid, uint64_t address, uint64_t time_ns) {
  if (is_kernel_address(address)) {
    const auto [entry, is_new] = kernel_indexes_.try_emplace(address);
    if (is_new) entry->second = index_of(kernel_frame(address));
    return entry->second;
  }
  if (pid == 0) return labelled(unknown_label);
  CodeName name = symbolizer_.resolve(pid, address, time_ns);
  return index_of(
      {std::move(name.dso), std::move(name.symbol), false, name.resolved, name.generated});
}

uint32_t CodeNames::labelled(std::string_view label) {
  return index_of({std::string(label), std::string(label), false, label != unknown_label});
}

void CodeNames::finish_window(Window& window) {
  window.frames.resize(indexes_.size());
  while (!indexes_.empty()) {
    auto entry = indexes_.extract(indexes_.begin());
    window.frames[entry.mapped()] = std::move(entry.key());
  }
  kernel_indexes_.clear();
  for (LateName& late : symbolizer_.refresh_jit_maps()) {
    window.renamings.push_back(
        {{.dso = std::move(late.dso), .symbol = std::move(late.placeholder), .generated = true},
         std::move(late.symbol)});
  }
}

uint32_t CodeNames::index_of(Frame frame) {
  return indexes_.try_emplace(std::move(frame), indexes_.size()).first->second;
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
