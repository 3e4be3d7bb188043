#include "probes/hook_code.hpp"

#include <elf.h>

#include <algorithm>
#include <span>
#include <string>

#include "base/error.hpp"

namespace corebusy {
namespace {

alignas(8) constexpr unsigned char full_hooks[] = {
#include "FULL.inc"
};
alignas(8) constexpr unsigned char plain_hooks[] = {
#include "PLAIN.inc"
};

bool has_extras(const cb_settings& settings) {
  const auto extras =
      std::as_bytes(std::span(&settings, 1)).subspan(offsetof(cb_settings, partial_counters));
  return std::ranges::any_of(extras, [](std::byte each) { return each != std::byte{}; });
}

template <typename Entry>
std::span<const Entry> entries_of(const unsigned char* object, const Elf64_Shdr& section) {
  return {reinterpret_cast<const Entry*>(object + section.sh_offset),
          section.sh_size / sizeof(Entry)};
}

}  // namespace

// The object is our own and each program is one inlined function, so this is all the linking.
std::vector<bpf_insn> code_of_hook(std::string_view name, const cb_settings& settings,
                                   const std::function<MapReference(std::string_view)>& find_map) {
  const unsigned char* object = has_extras(settings) ? full_hooks : plain_hooks;
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(object);
  const std::span sections(reinterpret_cast<const Elf64_Shdr*>(object + header.e_shoff),
                           header.e_shnum);
  const auto text = [&](size_t table, size_t offset) {
    return std::string_view(&entries_of<char>(object, sections[table])[offset]);
  };
  const auto program = std::ranges::find(
      sections, "hook/" + std::string(name),
      [&](const Elf64_Shdr& section) { return text(header.e_shstrndx, section.sh_name); });
  if (program == sections.end()) throw Error("there is no BPF program " + std::string(name));
  const auto instructions = entries_of<bpf_insn>(object, *program);
  std::vector<bpf_insn> code(instructions.begin(), instructions.end());
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_REL || &sections[section.sh_info] != &*program) continue;
    const Elf64_Shdr& symbols = sections[section.sh_link];
    for (const Elf64_Rel& use : entries_of<Elf64_Rel>(object, section)) {
      const Elf64_Sym& symbol = entries_of<Elf64_Sym>(object, symbols)[ELF64_R_SYM(use.r_info)];
      const MapReference map = find_map(text(symbols.sh_link, symbol.st_name));
      bpf_insn* load = &code[use.r_offset / sizeof(bpf_insn)];
      if (map.fd < 0) continue;
      load[0].src_reg = map.is_value ? BPF_PSEUDO_MAP_VALUE : BPF_PSEUDO_MAP_FD;
      load[1].imm = load[0].imm;  // the offset into the value
      load[0].imm = map.fd;
    }
  }
  return code;
}

}  // namespace corebusy
