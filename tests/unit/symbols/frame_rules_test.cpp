#include <dwarf.h>
#include <elfutils/libdw.h>

#include <random>

#include "symbols/fixture.hpp"
#include "symbols/stack_walk.hpp"
#include "symbols/symbol_table.hpp"

namespace corebusy {
namespace {

using RuleKind = FrameRule::Kind;
using PlaceKind = FrameRule::Place::How;

void expect_same_rule(const FrameRule& rule, Dwarf_Frame* frame) {
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  ASSERT_EQ(dwarf_frame_cfa(frame, &operations, &count), 0);
  if (rule.frame.how == PlaceKind::IsRegisterOffset) {
    ASSERT_EQ(operations[0].atom, DW_OP_bregx);
    EXPECT_EQ(rule.frame.base, operations[0].number);
    EXPECT_EQ(rule.frame.offset, static_cast<int64_t>(operations[0].number2));
  }
  for (uint8_t number = 0; number < unwound_registers; number++) {
    std::array<Dwarf_Op, 3> room{};
    ASSERT_EQ(dwarf_frame_register(frame, number, room.data(), &operations, &count), 0);
    const auto place = std::ranges::find(rule.saved, number, &FrameRule::Place::target);
    const bool is_in_frame = place != rule.saved.end() && place->how == PlaceKind::AtFrameOffset;
    if (count != 2 || operations[1].atom != DW_OP_plus_uconst) {
      EXPECT_FALSE(is_in_frame && place->offset != 0);
      continue;
    }
    ASSERT_TRUE(is_in_frame);
    EXPECT_EQ(place->offset, static_cast<int64_t>(operations[1].number));
  }
}

TEST(FrameRules, AgreeWithLibdwAcrossTheCLibrary) {
  const char* path =
      has_link_register ? "/lib/aarch64-linux-gnu/libc.so.6" : "/lib/x86_64-linux-gnu/libc.so.6";
  auto file = ElfFile::parse(std::make_shared<ByteSource>(Fd(open(path, O_RDONLY | O_CLOEXEC))));
  ASSERT_TRUE(file);
  SymbolTable table(*file, nullptr);
  const Owned<Elf, elf_end> elf(elf_begin(file->source()->file().get(), ELF_C_READ_MMAP, nullptr));
  const Owned<Dwarf_CFI, dwarf_cfi_end> reference(dwarf_getcfi_elf(elf.get()));
  const Section& text = *file->section_named(".text");
  size_t compared = 0;
  for (uint64_t at = 0; at < text.sh_size && !HasFailure(); at += 61) {
    SCOPED_TRACE(at);
    const FrameRule& rule = *table.frame_rule_at(text.sh_offset + at);
    Dwarf_Frame* frame = nullptr;
    const bool is_described = dwarf_cfi_addrframe(reference.get(), text.sh_addr + at, &frame) == 0;
    const Owned<Dwarf_Frame, free> owner(frame);
    ASSERT_EQ(rule.kind == RuleKind::Described || rule.kind == RuleKind::First, is_described);
    if (rule.kind != RuleKind::Described) continue;
    expect_same_rule(rule, frame);
    compared++;
  }
  EXPECT_GT(compared, 10000U);
}

TEST(FrameRules, RandomInstructionsGiveNoMoreCallersThanTheStackHasWords) {
  constexpr uint64_t bottom = 0x10000;
  constexpr size_t words = 32;
  ThreadState thread{.address = 0x1000, .registers = Registers()};
  for (uint8_t number = 0; number < unwound_registers; number++)
    thread.registers->set(number, bottom);
  for (size_t i = 0; i < words; i++) thread.stack.add(bottom + 8 * i, bytes_of(bottom + 8 * i + 8));
  const FrameCommons commons{
      .data_factor = static_cast<uint64_t>(-8),
      .instructions = {DW_CFA_def_cfa, stack_register, 8,
                       static_cast<char>(DW_CFA_offset + return_register), 1}};
  std::mt19937 random(1);
  size_t longest = 0;
  for (int round = 0; round < 20000; round++) {
    std::string instructions(random() % 8, '\0');
    for (char& byte : instructions) byte = static_cast<char>(random() % (round % 2 ? 256 : 24));
    const FrameRule rule = run_frame_program(commons, instructions, 100);
    std::vector<uint64_t> addresses;
    walk_stack(
        thread, [&](uint64_t) { return CodeRule{&rule}; }, addresses);
    longest = std::max(longest, addresses.size());
  }
  EXPECT_EQ(longest, words + 1);
}

}  // namespace
}  // namespace corebusy
