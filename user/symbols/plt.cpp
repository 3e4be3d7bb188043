#include "symbols/plt.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "symbols/records.hpp"

namespace corebusy {
namespace {

constexpr size_t max_plt_bytes = size_t{2} << 20;
constexpr size_t max_plt_sections = 8;
constexpr size_t max_plt_symbol_bytes = size_t{8} << 20;

// A stub's jump through a slot of the global offset table.
struct SlotJump {
  uint64_t slot;
  uint32_t size;
};

std::optional<SlotJump> x86_jump(std::string_view code, uint64_t address) {
  size_t at = 0;
  const auto skip = [&](std::string_view opcode, size_t operand_bytes) {
    const bool matches = code.substr(std::min(at, code.size())).starts_with(opcode);
    if (matches) at += opcode.size() + operand_bytes;
    return matches;
  };
  skip("\xf3\x0f\x1e\xfa", 0);  // endbr64
  skip("\x41\xbb", 4);          // mov $index, %r11d, in mold's stubs
  skip("\xf2", 0);              // bnd
  if (!skip("\xff\x25", 4) || at > code.size()) return std::nullopt;
  const int64_t distance = record_in<int32_t>(code.substr(at - 4));
  const bool is_short = at == 6 && code.substr(at).starts_with("\x66\x90");
  return SlotJump{address + at + distance, is_short ? 8U : 16U};
}

// adrp x16, page; ldr x17, [x16, offset]; add; br x17
std::optional<SlotJump> arm64_jump(std::string_view code, uint64_t address) {
  constexpr uint32_t bti_c = 0xd503245f;
  const uint32_t at = record_in<uint32_t>(code) == bti_c ? 4 : 0;
  const auto [adrp, ldr] = record_in<std::array<uint32_t, 2>>(code.substr(at));
  if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211) return std::nullopt;
  const uint32_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
  const int64_t distance = int64_t{static_cast<int32_t>(pages << 11)} * 2;  // 21 bits, signed
  const uint64_t page = ((address + at) & ~uint64_t{0xfff}) + distance;
  return SlotJump{page + uint64_t{ldr >> 10 & 0xfff} * 8, at + 16};
}

std::vector<const Section*> sections_where(const ElfFile& elf, bool (*is_wanted)(const Section&)) {
  std::vector<const Section*> wanted;
  for (const Section& section : elf.sections()) {
    if (is_wanted(section) && wanted.size() < max_plt_sections) wanted.push_back(&section);
  }
  return wanted;
}

bool is_small_relocation_table(const Section& section) {
  return section.sh_type == SHT_RELA && (section.sh_flags & SHF_ALLOC) != 0 &&
         section.sh_size <= max_plt_bytes;
}

// Linkers lay stubs out in many ways, so each is told by the slot that it jumps through.
std::multimap<uint64_t, PltStub> stubs_by_slot(ElfFile& elf) {
  const bool is_x86 = elf.machine() == EM_X86_64;
  const size_t alignment = is_x86 ? 8 : 4;
  std::multimap<uint64_t, PltStub> stubs;
  for (const Section* section : sections_where(elf, is_plt)) {
    const std::string_view code = elf.bytes(section, max_plt_bytes);
    for (size_t at = 0; at < code.size();) {
      const uint64_t address = section->sh_addr + at;
      const auto jump = (is_x86 ? x86_jump : arm64_jump)(code.substr(at), address);
      if (jump) stubs.emplace(jump->slot, PltStub{address, jump->size});
      at += jump ? jump->size : alignment;
    }
  }
  return stubs;
}

}  // namespace

bool is_plt(const Section& section) {
  return section.name == ".plt" || section.name == ".iplt" || section.name.starts_with(".plt.");
}

bool describes_plt_stubs(const Section& section) {
  return is_small_relocation_table(section) ||
         (is_plt(section) && section.sh_size <= max_plt_bytes);
}

std::vector<PltStub> find_plt_stubs(ElfFile& elf) {
  if (!elf.is_64_bit() || (elf.machine() != EM_X86_64 && elf.machine() != EM_AARCH64)) return {};
  const uint32_t picked_at_run_time =
      elf.machine() == EM_X86_64 ? R_X86_64_IRELATIVE : R_AARCH64_IRELATIVE;
  std::multimap<uint64_t, PltStub> unnamed = stubs_by_slot(elf);
  Elf_Data* symbols = elf.load(elf.section_of_type(SHT_DYNSYM), ELF_T_SYM, max_plt_symbol_bytes);
  std::vector<PltStub> stubs;
  for (const Section* section : sections_where(elf, is_small_relocation_table)) {
    Elf_Data* relocations = elf.load(section, ELF_T_RELA, max_plt_bytes);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation) != nullptr; i++) {
      while (auto entry = unnamed.extract(relocation.r_offset)) {
        PltStub& stub = stubs.emplace_back(entry.mapped());
        GElf_Sym symbol;
        if (GELF_R_TYPE(relocation.r_info) == picked_at_run_time) {
          stub.resolver = relocation.r_addend;
        } else if (gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol) != nullptr) {
          stub.name_offset = symbol.st_name;
        }
      }
    }
  }
  std::ranges::sort(stubs, {}, &PltStub::address);
  return stubs;
}

}  // namespace corebusy
