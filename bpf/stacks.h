// Sends the loader what it needs to unwind the current task: its user registers, and the part of
// its stack that is in use. It only reads, and is safe in NMIs.
#pragma once

#include "kernel_memory.h"
#include "sample_layout.h"

#ifdef __TARGET_ARCH_x86
typedef struct pt_regs user_registers;
#define INSTRUCTION_POINTER ip
#define GOROUTINE_REGISTER r14
#else
typedef struct user_pt_regs user_registers;
#define INSTRUCTION_POINTER pc
#define GOROUTINE_REGISTER regs[28]
#endif

enum {
  RED_ZONE = 128,                  // below the stack pointer, where a function may keep data
  LONGEST_STACK = 256 * 1024,      // if its end is known
  LONGEST_OPEN_STACK = 80 * 1024,  // if only a gap in memory can tell its end
  SMALLEST_KERNEL_STACK = 16 * 1024,
  GO_LONGEST_GUARD = 4096,
  GO_PREEMPTION_MARK = -1314,
};

extern struct map sample_rings;  // one for each CPU, so that NMIs need no lock

CB_INLINE int send_record(void* context, void* record, __u64 size) {
  return !bpf_perf_event_output(context, &sample_rings, BPF_F_CURRENT_CPU, record, size);
}

// The kernel's own walk, which in user space follows frame pointers. Returns the frames' size.
CB_INLINE __u64 capture_frames(void* context, struct cb_stack_record* stack) {
  const __u64 most = CB_STACK_DEPTH * 8ULL;
  __u64 kernel = greater(bpf_get_stack(context, stack->frames, most, 0), 0);
  make_opaque(kernel);
  if (kernel > most) return 0;
  __u64* user_frames = (void*)stack->frames + kernel;
  const __u64 user = greater(bpf_get_stack(context, user_frames, most, BPF_F_USER_STACK), 0);
  stack->kernel_depth = kernel / 8;
  stack->user_depth = user / 8;
  stack->user_address = *user_frames & mask_if_positive(user);
  return kernel + user;
}

CB_INLINE void copy_interrupted_registers(const user_registers* from, struct cb_stack_record* to) {
#pragma unroll
  for (int i = 0; i < sizeof(*from) / 8; i++) to->registers[i] = ((const volatile __u64*)from)[i];
}

// The kernel saves them at the end of the task's kernel stack. Its size and padding depend on the
// kernel's configuration, so the right place is the one that holds the known user address.
CB_INLINE int copy_saved_registers(struct cb_stack_record* stack) {
  if (!settings.has_kernel_types) return 0;
  const __u64 start = WORD(bpf_get_current_task(), task_stack) - settings.offsets.registers_size;
  const user_registers* copy = (const user_registers*)stack->registers;
#pragma unroll
  for (int layout = 0; layout < 6; layout++) {
    const __u64 place = start + (SMALLEST_KERNEL_STACK << layout / 2) - layout % 2 * 16;
    bpf_probe_read_kernel(stack->registers, sizeof(*copy), (void*)place);
    if (copy->INSTRUCTION_POINTER == stack->user_address) return 1;
  }
  return 0;
}

// Go keeps the running goroutine in a register, and its stack's bounds at the start of that.
// In other code these words are anything, and the result is 0.
CB_INLINE __u64 end_of_go_stack(const user_registers* registers) {
  struct {
    __u64 start, end, guard;
  } stack;
  const __u64 goroutine = registers->GOROUTINE_REGISTER;
  // A read that faults is slow, and most values that are no pointers are small or odd.
  if (goroutine >> 16 == 0 || goroutine >> 48 != 0 || goroutine % 8 != 0) return 0;
  bpf_probe_read_user(&stack, sizeof(stack), (void*)goroutine);
  const __u64 has_guard = (mask_if_positive(stack.guard - stack.start) &
                           cb_mask_if_negative(stack.guard - stack.start - GO_LONGEST_GUARD)) |
                          ~mask_if_different(stack.guard, GO_PREEMPTION_MARK);
  const __u64 room = registers->sp - RED_ZONE - stack.start;
  return stack.end & has_guard & mask_if_positive(room) &
         cb_mask_if_negative(room - stack.start / 2);
}

CB_INLINE __s64 nearer_end(__s64 size, __u64 start, __u64 end) {
  return choose(mask_if_positive(end - start), lesser(size, end - start), size);
}

// The main thread's frames end where its arguments begin. The C library puts any other thread's
// own data right after its stack. More than LONGEST_STACK if no end is known.
CB_INLINE __u64 size_of_stack(const user_registers* registers, __u64 start) {
  __s64 size = nearer_end(LONGEST_STACK + 1, start, end_of_go_stack(registers));
  if (!settings.has_kernel_types) return size;
  const __u64 task = bpf_get_current_task();
  size = nearer_end(size, start, WORD(WORD(task, task_memory), memory_stack_start));
  return nearer_end(size, start, WORD(task, task_thread_pointer));
}

// Pages that were never touched, as in a large buffer, cannot be read and are left out.
CB_INLINE int send_stack_pages(void* context, const user_registers* registers,
                               struct cb_page_record* page) {
  const __u64 start = (registers->sp - RED_ZONE) & ~7ULL;
  const __u64 known_size = size_of_stack(registers, start);
  const __u64 is_open = mask_if_positive(known_size - LONGEST_STACK);
  // The loop's state is kept in the map, where the verifier does not follow it.
  volatile_word(page->address) = start;
  volatile_word(page->stack_end) = start + choose(is_open, LONGEST_OPEN_STACK, known_size);
  volatile_word(page->first_gap_ends) = is_open;
  page->header.type = CB_PAGE_RECORD;
#pragma nounroll
  for (int i = 0; i <= LONGEST_STACK / CB_PAGE_SIZE; i++) {
    const __u64 address = volatile_word(page->address);
    __u64 size =
        lesser(CB_PAGE_SIZE - address % CB_PAGE_SIZE, volatile_word(page->stack_end) - address);
    if (size == 0) break;
    make_opaque(size);
    if (size > CB_PAGE_SIZE) break;
    page->header.id = size;
    if (!bpf_probe_read_user(page->bytes, size, (void*)address)) {
      if (!send_record(context, page, __builtin_offsetof(struct cb_page_record, bytes) + size))
        return 0;
    } else if (volatile_word(page->first_gap_ends) & mask_if_positive(i)) {
      break;
    }
    volatile_word(page->address) += *(volatile __u32*)&page->header.id;
  }
  return 1;
}

// If `in_user_mode`, the record has the registers already. False if the ring is full.
CB_INLINE int send_stack(void* context, struct cb_sampler_cpu* sampler, __u64 frames_size,
                         int in_user_mode) {
  struct cb_stack_record* stack = &sampler->stack;
  stack->has_registers = in_user_mode || (stack->user_address && copy_saved_registers(stack));
  stack->header.type = CB_STACK_RECORD;
  make_opaque(frames_size);
  if (frames_size > sizeof(stack->frames) ||
      !send_record(context, stack,
                   __builtin_offsetof(struct cb_stack_record, frames) + frames_size)) {
    return 0;
  }
  return !*(volatile __u32*)&stack->has_registers ||
         send_stack_pages(context, (const user_registers*)stack->registers, &sampler->page);
}
