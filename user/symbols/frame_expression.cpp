#include "symbols/frame_expression.hpp"

#include <dwarf.h>

#include "symbols/dwarf_cursor.hpp"

namespace corebusy {
namespace {

std::optional<uint64_t> constant_of(uint8_t operation, DwarfCursor& code) {
  if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) return operation - DW_OP_lit0;
  switch (operation) {
    case DW_OP_const1u:
      return code.byte();
    case DW_OP_const1s:
      return code.fixed<int8_t>();
    case DW_OP_const2u:
      return code.fixed<uint16_t>();
    case DW_OP_const2s:
      return code.fixed<int16_t>();
    case DW_OP_const4u:
      return code.fixed<uint32_t>();
    case DW_OP_const4s:
      return code.fixed<int32_t>();
    case DW_OP_constu:
      return code.unsigned_number();
    case DW_OP_consts:
      return code.signed_number();
    default:
      return std::nullopt;
  }
}

std::optional<uint64_t> combine(uint8_t operation, uint64_t left, uint64_t right) {
  switch (operation) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_and:
      return left & right;
    case DW_OP_or:
      return left | right;
    case DW_OP_shl:
      return right < 64 ? left << right : 0;
    case DW_OP_ge:
      return static_cast<int64_t>(left) >= static_cast<int64_t>(right) ? 1 : 0;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<uint64_t> evaluate_expression(std::string_view expression, const Registers& registers,
                                            const StackCopy& stack, std::optional<uint64_t> frame) {
  DwarfCursor code(expression);
  std::vector<uint64_t> values;
  if (frame) values.push_back(*frame);
  const auto pop = [&] {
    if (values.empty()) code.fail();
    if (values.empty()) return uint64_t{0};
    const uint64_t top = values.back();
    values.pop_back();
    return top;
  };
  while (!code.rest().empty()) {
    const uint8_t operation = code.byte();
    std::optional<uint64_t> value;
    if (operation == DW_OP_drop) {
      pop();
      continue;
    }
    if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) {
      value = registers.get(operation - DW_OP_breg0);
      if (value) *value += code.signed_number();
    } else if (operation == DW_OP_deref) {
      value = stack.word_at(pop());
    } else if (operation == DW_OP_plus_uconst) {
      value = pop();
      *value += code.unsigned_number();
    } else if (value = constant_of(operation, code); !value) {
      const uint64_t right = pop();
      value = combine(operation, pop(), right);
    }
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  const uint64_t result = pop();
  return code.has_failed() ? std::nullopt : std::optional(result);
}

}  // namespace corebusy
