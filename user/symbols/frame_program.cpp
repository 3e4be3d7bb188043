#include "symbols/frame_program.hpp"

#include <dwarf.h>

#include <array>

#include "symbols/dwarf_cursor.hpp"

namespace corebusy {
namespace {

constexpr size_t max_remembered_rows = 16;
constexpr size_t max_expression_bytes = 64;

class FrameProgram {
 public:
  FrameProgram(const FrameCommons& commons, uint64_t distance)
      : commons_(commons), distance_(distance) {}

  bool run(std::string_view instructions) {
    code_ = DwarfCursor(instructions);
    while (!code_.rest().empty() && !has_arrived_) step();
    return !code_.has_failed();
  }
  void keep_as_initial() { initial_ = row_; }

  [[nodiscard]] FrameRule rule() const {
    if (row_.registers[commons_.return_column].how == How::Lost) return {FrameRule::Kind::First};
    if (row_.frame.how == How::Unchanged) return {FrameRule::Kind::Unreadable};
    FrameRule rule{FrameRule::Kind::Described, commons_.is_signal_frame, commons_.return_column};
    const auto with_expression = [&](Place place) {
      if (place.how != How::AtExpression && place.how != How::IsExpression) return place;
      rule.expressions.append(expressions_, place.offset, place.expression_size);
      place.offset = static_cast<int32_t>(rule.expressions.size() - place.expression_size);
      return place;
    };
    rule.frame = with_expression(row_.frame);
    for (uint8_t number = 0; number < unwound_registers; number++) {
      if (row_.registers[number].how == How::Unchanged) continue;
      rule.saved.emplace_back(with_expression(row_.registers[number])).target = number;
    }
    return rule;
  }

 private:
  using Place = FrameRule::Place;
  using How = Place::How;

  struct Row {
    Place frame;
    std::array<Place, unwound_registers + 1> registers;  // the last takes all that we ignore
  };

  static size_t column(uint64_t number) { return std::min<uint64_t>(number, unwound_registers); }

  int32_t checked_offset(uint64_t offset) {
    if (static_cast<int64_t>(offset) != static_cast<int32_t>(offset)) code_.fail();
    return static_cast<int32_t>(offset);
  }
  Place from_frame(How how, uint64_t factored_offset) {
    return {.how = how, .offset = checked_offset(factored_offset * commons_.data_factor)};
  }
  Place from_register(uint64_t number, uint64_t offset) {
    return {.how = How::IsRegisterOffset,
            .base = static_cast<uint8_t>(column(number)),
            .offset = checked_offset(offset)};
  }
  Place from_expression(How how) {
    const std::string_view expression = code_.take(code_.unsigned_number());
    if (expression.size() > max_expression_bytes) code_.fail();
    expressions_ += expression;
    return {.how = how,
            .expression_size = static_cast<uint8_t>(expression.size()),
            .offset = static_cast<int32_t>(expressions_.size() - expression.size())};
  }

  void advance(uint64_t steps) {
    has_arrived_ = steps * commons_.code_factor > distance_;
    distance_ -= steps * commons_.code_factor;
  }

  void define_frame(uint64_t number, uint64_t offset) {
    row_.frame = from_register(number, offset);
  }

  void step() {
    const uint8_t operation = code_.byte();
    const uint8_t operand = operation & 0x3f;
    switch (operation > 0x3f ? operation - operand : operation) {
      case DW_CFA_advance_loc:
        return advance(operand);
      case DW_CFA_advance_loc1:
        return advance(code_.byte());
      case DW_CFA_advance_loc2:
        return advance(code_.fixed<uint16_t>());
      case DW_CFA_advance_loc4:
        return advance(code_.fixed<uint32_t>());
      case DW_CFA_offset:
        return change_register(DW_CFA_offset_extended, column(operand));
      case DW_CFA_restore:
        return change_register(DW_CFA_restore_extended, column(operand));
      case DW_CFA_remember_state:
        if (remembered_.size() == max_remembered_rows) return code_.fail();
        return remembered_.push_back(row_);
      case DW_CFA_restore_state:
        if (remembered_.empty()) return code_.fail();
        row_ = remembered_.back();
        return remembered_.pop_back();
      case DW_CFA_def_cfa:
      case DW_CFA_def_cfa_sf: {
        const uint64_t number = code_.unsigned_number();
        return define_frame(number, frame_offset(operation == DW_CFA_def_cfa_sf));
      }
      case DW_CFA_def_cfa_register:
        if (row_.frame.how != How::IsRegisterOffset) return code_.fail();
        return define_frame(code_.unsigned_number(), row_.frame.offset);
      case DW_CFA_def_cfa_offset:
      case DW_CFA_def_cfa_offset_sf:
        if (row_.frame.how != How::IsRegisterOffset) return code_.fail();
        return define_frame(row_.frame.base, frame_offset(operation == DW_CFA_def_cfa_offset_sf));
      case DW_CFA_def_cfa_expression:
        row_.frame = from_expression(How::IsExpression);
        return;
      case DW_CFA_GNU_args_size:
        code_.unsigned_number();
        return;
      case DW_CFA_AARCH64_negate_ra_state:  // signatures are stripped from every return address
      case DW_CFA_nop:
        return;
      default:
        return change_register(operation, column(code_.unsigned_number()));
    }
  }

  uint64_t frame_offset(bool is_factored) {
    return is_factored ? code_.signed_number() * commons_.data_factor : code_.unsigned_number();
  }

  void change_register(uint8_t operation, size_t number) {
    row_.registers[number] = new_place(operation, number);
  }

  Place new_place(uint8_t operation, size_t number) {
    switch (operation) {
      case DW_CFA_offset_extended:
        return from_frame(How::AtFrameOffset, code_.unsigned_number());
      case DW_CFA_offset_extended_sf:
        return from_frame(How::AtFrameOffset, code_.signed_number());
      case DW_CFA_val_offset:
        return from_frame(How::IsFrameOffset, code_.unsigned_number());
      case DW_CFA_val_offset_sf:
        return from_frame(How::IsFrameOffset, code_.signed_number());
      case DW_CFA_register:
        return from_register(code_.unsigned_number(), 0);
      case DW_CFA_expression:
        return from_expression(How::AtExpression);
      case DW_CFA_val_expression:
        return from_expression(How::IsExpression);
      case DW_CFA_restore_extended:
        return initial_.registers[number];
      case DW_CFA_undefined:
        return {How::Lost};
      case DW_CFA_same_value:
        return {};
      default:
        code_.fail();
        return {};
    }
  }

  const FrameCommons& commons_;
  uint64_t distance_;
  bool has_arrived_ = false;
  DwarfCursor code_{{}};
  Row row_;
  Row initial_;
  std::vector<Row> remembered_;
  std::string expressions_;
};

}  // namespace

FrameRule run_frame_program(const FrameCommons& commons, std::string_view instructions,
                            uint64_t distance) {
  FrameProgram program(commons, distance);
  if (!program.run(commons.instructions)) return {FrameRule::Kind::Unreadable};
  program.keep_as_initial();
  return program.run(instructions) ? program.rule() : FrameRule{FrameRule::Kind::Unreadable};
}

}  // namespace corebusy
