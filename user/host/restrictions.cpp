#include "host/restrictions.hpp"

#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <fstream>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/error.hpp"
#include "model/topics.hpp"

namespace corebusy {

bool has_capability(int capability) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) != 0;
}

void require_privileges(const Host& host) {
  if (has_capability(CAP_SYS_ADMIN)) return;
  if (!has_capability(CAP_BPF) || !has_capability(CAP_PERFMON)) {
    throw Error("measuring needs root, or CAP_BPF and CAP_PERFMON; run it with sudo");
  }
  if (host.number<int>("/proc/sys/kernel/perf_event_paranoid") > 2) {
    throw Error(
        "with kernel.perf_event_paranoid above 2, perf events need CAP_SYS_ADMIN; run it with "
        "sudo, or set that to 2");
  }
}

// A hidden list has only zero addresses. A visible one may start with a few.
std::optional<Note> kernel_symbols_hidden(const Host& host) {
  std::ifstream symbols(host.path("/proc/kallsyms"));
  std::string line;
  for (int i = 0; i < 16 && std::getline(symbols, line); i++) {
    if (!line.starts_with("0000000000000000")) return std::nullopt;
  }
  return Note{.subject = std::string(subject_of(Topic::KernelSymbols)),
              .reason = "they are hidden; they need CAP_SYSLOG and kernel.kptr_restrict below 2",
              .is_warning = true};
}

bool is_virtual_machine([[maybe_unused]] const Host& host) {
#ifdef __x86_64__
  std::array<unsigned, 4> registers{};
  __get_cpuid(1, &registers[0], &registers[1], &registers[2], &registers[3]);
  return registers[2] >> 31 != 0;
#else
  return !host.text("/sys/hypervisor/type").empty();
#endif
}

namespace {

bool hypervisor_is([[maybe_unused]] std::string_view signature) {
#ifdef __x86_64__
  // In a VM the instruction takes microseconds.
  static const std::array<unsigned, 3> vendor = [] {
    unsigned highest_leaf = 0;
    std::array<unsigned, 3> words{};
    __cpuid(0x40000000, highest_leaf, words[0], words[1], words[2]);
    return words;
  }();
  return std::string_view(reinterpret_cast<const char*>(vendor.data()), sizeof(vendor)) ==
         signature;
#else
  return false;  // under emulation, the probe itself finds the clock too slow to read
#endif
}

}  // namespace

bool is_emulated() { return hypervisor_is("TCGTCGTCGTCG"); }
bool is_hyper_v() { return hypervisor_is("Microsoft Hv"); }

std::optional<uint32_t> sample_rate_limit(const Host& host) {
  const auto limit = host.number<uint32_t>("/proc/sys/kernel/perf_event_max_sample_rate");
  return limit > 0U ? limit : std::nullopt;
}

Note lowered_rate_note(uint32_t wanted, uint32_t limit) {
  return {.subject = fmt::format("{} Hz", wanted),
          .reason = fmt::format("kernel.perf_event_max_sample_rate allows only {} Hz", limit),
          .is_warning = true};
}

}  // namespace corebusy
