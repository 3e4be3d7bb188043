#include "collect/code_names.hpp"

namespace corebusy {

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

std::vector<Frame> CodeNames::take_frames() {
  std::vector<Frame> frames(indexes_.size());
  while (!indexes_.empty()) {
    auto entry = indexes_.extract(indexes_.begin());
    frames[entry.mapped()] = std::move(entry.key());
  }
  kernel_indexes_.clear();
  return frames;
}

uint32_t CodeNames::index_of(Frame frame) {
  return indexes_.try_emplace(std::move(frame), indexes_.size()).first->second;
}

Frame CodeNames::kernel_frame(uint64_t address) {
  const std::string name = kernel_is_hidden_ ? "" : probes_.kernel_symbol(address);
  if (name.empty()) return {"[kernel]", "[kernel]", true};
  const size_t module = name.find(" [");
  if (module != std::string::npos)
    return {name.substr(module + 1), name.substr(0, module), true, true};
  return {name.starts_with("bpf_prog_") ? "[bpf]" : "[kernel.vmlinux]", name, true, true};
}

}  // namespace corebusy
