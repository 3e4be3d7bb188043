#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace corebusy {

// Registers by their DWARF numbers.
#ifdef __x86_64__
constexpr bool has_link_register = false;
constexpr uint8_t frame_register = 6, stack_register = 7, return_register = 16;
constexpr uint8_t unwound_registers = 17;
#else
constexpr bool has_link_register = true;
// Register 32 is our own addition: the address at which a signal interrupted the code.
constexpr uint8_t frame_register = 29, return_register = 30, stack_register = 31;
constexpr uint8_t unwound_registers = 33;
#endif

// How to get from the registers at one instruction to those of its function's caller.
struct FrameRule {
  enum class Kind : uint8_t {
    Undescribed,  // only a frame pointer can lead on
    Described,
    Unreadable,   // the description is damaged, or past a limit
    First,        // the outermost frame of its thread
    NearEntry,    // undescribed, and perhaps the code at which the process started
    StackSwitch,  // its caller is on another stack
  };

  // Where a value is. The frame's address is the stack pointer from before the call.
  struct Place {
    enum class How : uint8_t {
      Unchanged,
      Lost,
      AtFrameOffset,
      IsFrameOffset,
      IsRegisterOffset,
      AtExpression,
      IsExpression,
    };

    How how = How::Unchanged;
    uint8_t target = 0;  // the register that the value is for
    uint8_t base = 0;    // the register of IsRegisterOffset
    uint8_t expression_size = 0;
    int32_t offset = 0;  // of an expression: in `expressions`
  };

  Kind kind = Kind::Undescribed;
  bool is_signal_frame = false;  // its caller was interrupted, and made no call
  uint8_t return_column = return_register;
  Place frame;
  std::vector<Place> saved;  // the registers that have changed
  std::string expressions;

  [[nodiscard]] std::string_view expression_of(const Place& place) const {
    return std::string_view(expressions).substr(place.offset, place.expression_size);
  }
};

// What the unwinder needs to know of an address. Valid until the next one is looked up.
struct CodeRule {
  const FrameRule* rule = nullptr;  // null if no code is known to be there
  bool is_generated = false;
  bool is_python = false;  // in the interpreter's own file
};

}  // namespace corebusy
