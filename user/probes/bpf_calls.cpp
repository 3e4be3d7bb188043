#include "probes/bpf_calls.hpp"

#include <bpf/libbpf.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>
#include <mutex>

#include "base/sink.hpp"

namespace corebusy {
namespace {

bool shows_logs = false;

std::string load_error_text(int code) {
  if (code == EPERM) {
    return "the kernel refuses BPF programs; run as root on the host, or in a container allow "
           "CAP_BPF, CAP_PERFMON and the bpf call, outside any user namespace";
  }
  if (code == ENOMEM || code == E2BIG)
    return "not enough kernel memory for the BPF maps; lower --max-keys, or raise the memory limit";
  return fmt::format(
      "cannot load the BPF programs: {}; they need Linux 5.10 or later with CONFIG_BPF_EVENTS, and "
      "--verbose shows the kernel's reason",
      error_text(code));
}

bpf_attr blank_request() {
  bpf_attr request;
  std::memset(&request, 0, sizeof(request));
  return request;
}

// Before Linux 5.11, maps and programs count as locked memory. The limit is put back at once, as a
// wrapped command must get it as it was.
int create_object(bpf_cmd command, bpf_attr& request) {
  const auto call = [&] {
    const long fd = syscall(SYS_bpf, command, &request, sizeof(request));
    return static_cast<int>(fd >= 0 ? fd : -errno);
  };
  int result = call();
  while (result == -EAGAIN) result = call();  // a signal, such as SIGSTOP, ended the verifier's run
  if (result != -EPERM) return result;
  static std::mutex limit_is_raised;
  const std::scoped_lock lock(limit_is_raised);
  const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
  rlimit usual{};
  if (prlimit(0, RLIMIT_MEMLOCK, &unlimited, &usual) != 0) return result;
  result = call();
  setrlimit(RLIMIT_MEMLOCK, &usual);
  return result;
}

}  // namespace

LoadError::LoadError(int code) : Error(load_error_text(code)), code_(code) {}

Fd make_map(std::string_view name, const MapShape& shape) {
  bpf_attr request = blank_request();
  request.map_type = shape.type;
  request.key_size = shape.key_size;
  request.value_size = shape.value_size;
  request.max_entries = shape.entries;
  request.map_flags = shape.flags;
  name.copy(request.map_name, sizeof(request.map_name) - 1);
  const int fd = create_object(BPF_MAP_CREATE, request);
  if (fd < 0) throw LoadError(-fd);
  return Fd(fd);
}

namespace {

// Returns the descriptor, or a negative error.
int try_to_load(std::string_view name, bpf_prog_type type, std::span<const bpf_insn> code,
                uint32_t iterator_id = 0) {
  bpf_attr request = blank_request();
  if (type == BPF_PROG_TYPE_TRACING) {
    request.expected_attach_type = BPF_TRACE_ITER;
    request.attach_btf_id = iterator_id;
  }
  request.prog_type = type;
  request.insns = reinterpret_cast<uintptr_t>(code.data());
  request.insn_cnt = code.size();
  // The kernel offers the counter and stack helpers only under a GPL-compatible licence.
  request.license = reinterpret_cast<uintptr_t>("Dual MIT/GPL");
  name.copy(request.prog_name, sizeof(request.prog_name) - 1);
  const int fd = create_object(BPF_PROG_LOAD, request);
  if (shows_logs) {
    constexpr uint32_t each_instruction = 1, statistics = 4;
    std::string log(fd < 0 ? 16 << 20 : 4096, '\0');
    request.log_buf = reinterpret_cast<uintptr_t>(log.data());
    request.log_size = log.size();
    request.log_level = fd < 0 ? each_instruction : statistics;
    const Fd again(create_object(BPF_PROG_LOAD, request));
    write_to_stderr(fmt::format("{}: {}", name, log.c_str()));
  }
  return fd;
}

}  // namespace

Fd load_program(std::string_view name, bpf_prog_type type, std::span<const bpf_insn> code,
                uint32_t iterator_id) {
  const int fd = try_to_load(name, type, code, iterator_id);
  if (fd < 0) throw LoadError(-fd);
  return Fd(fd);
}

Fd link_iterator(const Fd& program) {
  const int link = bpf_link_create(program.get(), 0, BPF_TRACE_ITER, nullptr);
  if (link < 0) throw system_error("cannot scan the kernel's threads", -link);
  return Fd(link);
}

std::string run_iterator(const Fd& link) {
  const Fd run(bpf_iter_create(link.get()));
  std::string output;
  std::array<char, 1 << 15> part;
  while (run) {
    const ssize_t size = read(run.get(), part.data(), part.size());
    if (size == 0) return output;
    if (size > 0) output.append(part.data(), size);
    // The kernel pauses after a million threads without output.
    if (size < 0 && errno != EAGAIN && errno != EINTR) break;
  }
  throw system_error("cannot scan the kernel's threads");
}

int run_program(const Fd& program, std::array<uint64_t, 3> arguments, int cpu) {
  bpf_test_run_opts run{};
  run.sz = sizeof(run);
  run.ctx_in = arguments.data();
  run.ctx_size_in = sizeof(arguments);
  run.flags = cpu >= 0 ? BPF_F_TEST_RUN_ON_CPU : 0;
  run.cpu = std::max(cpu, 0);
  const int error = bpf_prog_test_run_opts(program.get(), &run);
  return error < 0 ? error : static_cast<int>(run.retval);
}

bpf_prog_info program_info(int program) {
  bpf_prog_info info{};
  uint32_t size = sizeof(info);
  if (bpf_obj_get_info_by_fd(program, &info, &size) != 0)
    throw system_error("cannot ask about a BPF program");
  return info;
}

Cost cost_of_program(int program) {
  const bpf_prog_info info = program_info(program);
  return {info.run_cnt, info.run_time_ns};
}

void show_bpf_logs(bool show) {
  const libbpf_print_fn_t to_stderr = [](libbpf_print_level, const char* format, va_list values) {
    return vfprintf(stderr, format, values);
  };
  libbpf_set_print(show ? to_stderr : nullptr);
  shows_logs = show;
}

// The program is wrong after the call, so nothing is compiled. The error tells which came first.
bool bpf_allows_helper(bpf_func_id helper) {
  const auto program = std::to_array<bpf_insn>({
      {.code = BPF_JMP | BPF_CALL, .imm = helper},
      {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_0, .src_reg = BPF_REG_1},
      {.code = BPF_JMP | BPF_EXIT},
  });
  return try_to_load("try_helper", BPF_PROG_TYPE_RAW_TRACEPOINT, program) != -EINVAL;
}

}  // namespace corebusy
