#include "collect/stack_reader.hpp"

#include <array>

#include "collect/code_names.hpp"

namespace corebusy {
namespace {

// Nothing for 32-bit code, which has other registers and tables.
std::optional<Registers> registers_of(const cb_stack_record& record) {
  if (!record.has_registers) return std::nullopt;
  Registers registers;
#ifdef __x86_64__
  // Where struct pt_regs has them.
  constexpr std::array<uint8_t, unwound_registers> words{10, 12, 11, 5, 13, 14, 4, 19, 9,
                                                         8,  7,  6,  3, 2,  1,  0, 16};
  constexpr size_t code_segment = 17;
  constexpr uint16_t segment_of_32_bit_code = 0x23;
  if (static_cast<uint16_t>(record.registers[code_segment]) == segment_of_32_bit_code) return {};
  for (uint8_t i = 0; i < unwound_registers; i++) registers.set(i, record.registers[words[i]]);
#else
  constexpr size_t status = 33;
  constexpr uint64_t in_32_bit_code = 0x10;
  if ((record.registers[status] & in_32_bit_code) != 0) return {};
  for (uint8_t i = 0; i < unwound_registers; i++) registers.set(i, record.registers[i]);
#endif
  return registers;
}

}  // namespace

void StackReader::note(const cb_stack_record& record) {
  const __u64* user_frames = record.frames + record.kernel_depth;
  stack_.addresses.assign(record.frames, user_frames);
  thread_.address = record.user_address;
  thread_.registers = registers_of(record);
  thread_.chain.assign(user_frames, user_frames + record.user_depth);
  thread_.stack.clear();
}

void StackReader::note(const cb_page_record& record) {
  thread_.stack.add(record.address, {record.bytes, record.header.id});
}

const SampledStack& StackReader::unwind(const cb_sample_record& sample, Symbolizer& symbolizer) {
  std::vector<uint64_t>& addresses = stack_.addresses;
  const uint32_t pid = sample.key.task.pid;
  const bool in_kernel = is_kernel_address(sample.key.address);
  // The kernel's walks give nothing while a virtual machine runs.
  if (!in_kernel) thread_.address = sample.key.address;
  bool is_whole = !in_kernel || (!addresses.empty() && addresses.size() < CB_STACK_DEPTH);
  // Kernel threads have no user part, nor has a process that has given up its memory.
  if (is_whole && thread_.address != 0 && pid != CB_IDLE_PID) {
    const RuleFinder rule_at = [&](uint64_t address) {
      return pid == 0 ? CodeRule() : symbolizer.rule_at(pid, address, sample.row.first_ns);
    };
    is_whole = walk_stack(thread_, rule_at, addresses);
  }
  addresses.resize(std::max<size_t>(addresses.size(), 1));
  addresses[0] = sample.key.address;
  stack_.is_whole = is_whole;
  return stack_;
}

}  // namespace corebusy
