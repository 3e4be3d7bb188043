// The bpf system call, without a library.
#pragma once

#include <linux/bpf.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

#include "oracle.h"

#define MOVE(to, value) \
  { .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = (to), .imm = (value) }
#define EXIT \
  { .code = BPF_JMP | BPF_EXIT }

static union bpf_attr request;

// Sends `request`, and clears it: the kernel wants every unused byte zero.
static inline int call_bpf(enum bpf_cmd operation) {
  int result = (int)syscall(SYS_bpf, operation, &request, sizeof request);
  CHECK(result >= 0);
  memset(&request, 0, sizeof request);
  return result;
}

static inline int load_program_of_type(enum bpf_prog_type type, const struct bpf_insn* code,
                                       size_t bytes) {
  request.prog_type = type;
  request.insns = (uintptr_t)code;
  request.insn_cnt = bytes / sizeof *code;
  request.license = (uintptr_t) "GPL";
  return call_bpf(BPF_PROG_LOAD);
}

static inline int load_program(const struct bpf_insn* code, size_t bytes) {
  return load_program_of_type(BPF_PROG_TYPE_RAW_TRACEPOINT, code, bytes);
}

static inline int load_empty_program(void) {
  const struct bpf_insn empty[] = {MOVE(0, 0), EXIT};
  return load_program(empty, sizeof empty);
}

// An array of descriptors.
static inline int make_map(enum bpf_map_type type, int entries) {
  request.map_type = type;
  request.key_size = request.value_size = sizeof(int);
  request.max_entries = entries;
  return call_bpf(BPF_MAP_CREATE);
}

static inline void put_descriptor(int map, int slot, int fd) {
  request.map_fd = map;
  request.key = (uintptr_t)&slot;
  request.value = (uintptr_t)&fd;
  call_bpf(BPF_MAP_UPDATE_ELEM);
}
