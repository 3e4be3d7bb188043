#include "symbols/plt.hpp"

#include <algorithm>
#include <optional>

#include "symbols/records.hpp"

namespace corebusy {
namespace {

constexpr size_t max_plt_bytes = size_t{1} << 20;
constexpr size_t max_plt_symbols = size_t{1} << 16;
constexpr uint32_t plt_stub_bytes = 16;

// Relocations need not be in the order of the stubs, so read which slot the stub jumps through.
std::optional<uint64_t> jump_slot(std::string_view stub, uint64_t address) {
  constexpr std::string_view endbr64 = "\xf3\x0f\x1e\xfa";
  constexpr std::string_view bnd_prefix = "\xf2";
  constexpr std::string_view indirect_jump = "\xff\x25";
  size_t at = stub.starts_with(endbr64) ? endbr64.size() : 0;
  if (stub.substr(at).starts_with(bnd_prefix)) at += bnd_prefix.size();
  if (!stub.substr(at).starts_with(indirect_jump)) return std::nullopt;
  at += indirect_jump.size();
  const int64_t distance = records_in<int32_t>(stub.substr(at)).front();
  return address + at + sizeof(int32_t) + distance;
}

}  // namespace

std::vector<PltStub> find_plt_stubs(const ElfFile& elf, const Elf64_Shdr& dynamic_symbols) {
  if (!elf.is_x86_64()) return {};
  const Elf64_Shdr* plt = elf.section_named(".plt.sec");
  if (plt == nullptr) plt = elf.section_named(".plt");
  if (plt == nullptr) return {};
  const std::string code = elf.content(plt, max_plt_bytes);
  auto slots = records_in<Elf64_Rela>(elf.content(elf.section_named(".rela.plt"), max_plt_bytes));
  std::ranges::sort(slots, {}, &Elf64_Rela::r_offset);
  const auto symbols = elf.symbols(dynamic_symbols, 0, max_plt_symbols);

  std::vector<PltStub> stubs;
  for (size_t at = 0; at + plt_stub_bytes <= code.size(); at += plt_stub_bytes) {
    const uint64_t address = plt->sh_addr + at;
    const auto slot = jump_slot(std::string_view(code).substr(at, plt_stub_bytes), address);
    if (!slot) continue;
    const auto found = std::ranges::lower_bound(slots, *slot, {}, &Elf64_Rela::r_offset);
    if (found == slots.end() || found->r_offset != *slot) continue;
    const size_t index = ELF64_R_SYM(found->r_info);
    if (index == STN_UNDEF || index >= symbols.size()) continue;
    stubs.push_back({address, plt_stub_bytes, symbols[index].st_name});
  }
  return stubs;
}

}  // namespace corebusy
