#include "collect/code_names.hpp"

#include <fmt/format.h>

namespace corebusy {

CodeNames::Stack CodeNames::stack_of(uint32_t pid, uint64_t time_ns,
                                     std::span<const uint64_t> addresses,
                                     std::string_view root_label, Addresses kept) {
  std::vector<uint32_t> stack;
  if (!add_locations(stack, pid, addresses[0], time_ns, kept))
    stack.push_back(labelled(unknown_label));
  for (size_t i = 1; i < addresses.size(); i++) {
    const bool in_kernel = is_kernel_address(addresses[i]);
    // A return address may lie just past its function. The first user address is not one.
    const bool is_return = in_kernel == is_kernel_address(addresses[i - 1]);
    // Code without frame pointers leaves garbage, such as 0 or what looks like a kernel address.
    if (addresses[i] == 0 || (in_kernel && !is_return)) break;
    if (in_kernel && !kernel_symbol_) continue;  // hidden frames would all read alike
    if (!add_locations(stack, pid, addresses[i] - (is_return ? 1 : 0), time_ns, kept)) {
      if (root_label.empty()) root_label = truncated_label;
      break;
    }
  }
  if (stack.size() >= CodeTables::deepest_stack) {
    stack.resize(CodeTables::deepest_stack - 1);
    root_label = truncated_label;
  }
  if (!root_label.empty()) stack.push_back(labelled(root_label));
  return tables_.stack(std::move(stack));
}

bool CodeNames::add_locations(std::vector<uint32_t>& stack, uint32_t pid, uint64_t address,
                              uint64_t time_ns, Addresses kept) {
  if (is_kernel_address(address)) {
    const auto [entry, is_new] = kernel_locations_.try_emplace(address);
    if (is_new) entry->second = tables_.location(kernel_frame(address));
    stack.push_back(entry->second);
    return true;
  }
  if (pid == 0) return false;
  const auto code = symbolizer_.code_id(pid, address, time_ns);
  if (!code) return add_user_locations(stack, pid, address, time_ns, kept);
  std::vector<uint32_t>& known = user_locations_[kept == Addresses::Exact ? 1 : 0][*code];
  if (known.empty()) add_user_locations(known, pid, address, time_ns, kept);
  stack.insert(stack.end(), known.begin(), known.end());
  return !known.empty();
}

bool CodeNames::add_user_locations(std::vector<uint32_t>& stack, uint32_t pid, uint64_t address,
                                   uint64_t time_ns, Addresses kept) {
  CodeName name = symbolizer_.resolve(pid, address, time_ns);
  if (name.dso == unknown_label && name.symbol == unknown_label) return false;
  const CodeTables::Mapping mapping{.name = std::move(name.dso),
                                    .path = std::move(name.path),
                                    .build_id = std::move(name.build_id),
                                    .generated = name.generated,
                                    .hint = std::move(name.hint)};
  const auto add = [&](CodeTables::Function function, SourceFrame& source, bool inlined) {
    function.file = std::move(source.file);
    stack.push_back(
        kept == Addresses::Exact
            ? tables_.location(mapping, std::move(function), name.address, source.line, inlined)
            : tables_.shared_location(mapping, std::move(function), name.address, source.line,
                                      inlined));
  };
  if (name.source.empty()) name.source.emplace_back();
  for (size_t i = 0; i + 1 < name.source.size(); i++)
    add({.name = std::move(name.source[i].function), .resolved = true}, name.source[i], true);
  add({std::move(name.symbol), std::move(name.linkage_name), name.resolved}, name.source.back(),
      false);
  return true;
}

uint32_t CodeNames::labelled(std::string_view label) {
  return tables_.location({std::string(label), std::string(label), false, label != unknown_label});
}

void CodeNames::finish_window(Window& window) {
  window.tables = tables_.take();
  kernel_locations_.clear();
  for (auto& known : user_locations_) known.clear();
  window.self_cpu_ns += symbolizer_.take_line_cpu_ns();
  if (const auto files = symbolizer_.take_line_failures(); !files.empty()) {
    window.unavailable.push_back(
        {"source lines", fmt::format("the DWARF of {} is damaged, or takes too much time or memory",
                                     fmt::join(files, ", "))});
  }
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
