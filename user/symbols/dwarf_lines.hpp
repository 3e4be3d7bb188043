#pragma once

#include <elfutils/libdw.h>

#include <deque>
#include <map>
#include <string_view>

#include "base/fd.hpp"
#include "base/owned.hpp"
#include "symbols/source_frame.hpp"

namespace corebusy {

// True for the sections that lines and inlined functions come from.
bool describes_lines(std::string_view section_name);

// A file that is mapped and open in libdw, with only those sections.
class DwarfFile {
 public:
  explicit DwarfFile(Fd file);
  // Null if it has no DWARF.
  [[nodiscard]] Dwarf* get() const { return dwarf_.get(); }

 private:
  void prepare_sections();
  void unpack_zstd(Elf_Scn* section, GElf_Shdr header);

  Fd file_;
  std::deque<std::string> unpacked_;
  Owned<Elf, elf_end> elf_;
  Owned<Dwarf, dwarf_end> dwarf_;
};

// The DWARF of one file. A unit is parsed when an address first falls into it.
// It maps the file and trusts libdw with it, so use it only in the confined process of LineFinder.
class DwarfLines {
 public:
  // `shared` has what dwz moved out of the file, or is not open.
  DwarfLines(Fd file, Fd shared);

  // Empty if the address is not described. Names are as the compiler mangled them.
  SourceFrames at(uint64_t address);

 private:
  // Maps address ranges to values. Where ranges overlap, the one that was put last wins.
  class Cover {
   public:
    static constexpr uint64_t none = UINT64_MAX;
    void put(uint64_t start, uint64_t end, uint64_t value);
    [[nodiscard]] uint64_t at(uint64_t address) const;

   private:
    std::map<uint64_t, uint64_t> values_;  // by where each begins
  };

  struct InlinedCall {
    Dwarf_Die entry;
    uint64_t caller;  // an index into Unit::calls, or Cover::none
  };

  struct Unit {
    Dwarf_Die entry;
    std::vector<InlinedCall> calls;
    Cover innermost_call;
    // Functions that the linker dropped are described as if at 0, on top of real code.
    uint64_t end_of_dropped_code = 0;
  };

  void index_units();
  Unit* unit_at(uint64_t address);
  static void index_calls(Unit& unit, Dwarf_Die parent, uint64_t caller, int depth);

  DwarfFile shared_;
  DwarfFile dwarf_;
  Cover unit_offsets_;
  std::map<Dwarf_Off, Unit> units_;
};

}  // namespace corebusy
