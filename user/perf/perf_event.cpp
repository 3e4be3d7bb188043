#include "perf/perf_event.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/error.hpp"

namespace corebusy {

perf_event_attr attributes_for(const EventSpec& event, const std::vector<CorePmu>& pmus, int cpu) {
  perf_event_attr attributes{};
  attributes.size = sizeof(attributes);
  attributes.type = event.type;
  attributes.config = event.config[0];
  attributes.config1 = event.config[1];
  attributes.config2 = event.config[2];
  attributes.exclude_user = event.exclude_user;
  attributes.exclude_kernel = event.exclude_kernel;
  attributes.exclude_hv = event.exclude_user || event.exclude_kernel;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  // arm64 finds the CPU's PMU by itself, and before Linux 6.6 refuses to be told.
  const CorePmu* pmu = pmu_of_cpu(pmus, cpu);
  attributes.exclude_guest = pmu != nullptr && event.uses_hardware_counter &&
                             pmu->name.starts_with("apple_");  // Apple's PMU requires it
  if (pmu == nullptr || !pmu->name.starts_with("cpu_")) return attributes;
  if (event.type == PERF_TYPE_HARDWARE || event.type == PERF_TYPE_HW_CACHE) {
    attributes.config |= uint64_t{pmu->type} << PERF_PMU_TYPE_SHIFT;
  } else if (event.type == PERF_TYPE_RAW) {
    attributes.type = pmu->type;
  }
  return attributes;
}

PerfEvent::PerfEvent(const perf_event_attr& attributes, int cpu, int group_leader)
    : fd_(syscall(SYS_perf_event_open, &attributes, -1, cpu, group_leader, PERF_FLAG_FD_CLOEXEC)),
      error_(fd_ ? 0 : errno),
      may_hold_counter_(attributes.type != PERF_TYPE_SOFTWARE &&
                        attributes.type != PERF_TYPE_TRACEPOINT) {
  if (error_ == EMFILE) throw Error("too many open files; raise the limit with `ulimit -n`");
  if (error_ == ENFILE || error_ == ENOMEM) {
    throw system_error(fmt::format("cannot open a perf event on CPU {}", cpu), error_);
  }
  // A hardware PMU may refuse for reasons of its own; a software event only for lack of rights.
  if ((error_ == EACCES || error_ == EPERM) && attributes.type == PERF_TYPE_SOFTWARE) {
    throw Error(
        "the kernel refuses perf events; run as root on the host, or in a container allow "
        "CAP_PERFMON and the perf_event_open call");
  }
}

// A BPF map keeps an event alive for some 20 ms after it is closed, and the next user would find
// its counter taken.
PerfEvent::~PerfEvent() {
  if (fd_ && may_hold_counter_) ioctl(fd(), PERF_EVENT_IOC_DISABLE, 0);
}

PerfEvent& PerfEvent::operator=(PerfEvent&& other) noexcept {
  const PerfEvent old(std::move(*this));
  fd_ = std::move(other.fd_);
  error_ = other.error_;
  may_hold_counter_ = other.may_hold_counter_;
  return *this;
}

std::optional<Count> PerfEvent::read() const {
  Count count;
  if (::read(fd(), &count, sizeof(count)) != sizeof(count)) return std::nullopt;
  return count;
}

void PerfEvent::enable() const { ioctl(fd(), PERF_EVENT_IOC_ENABLE, 0); }

void PerfEvent::set_period(uint64_t period) const { ioctl(fd(), PERF_EVENT_IOC_PERIOD, &period); }

void PerfEvent::attach(int bpf_program) const {
  if (ioctl(fd(), PERF_EVENT_IOC_SET_BPF, bpf_program) != 0) {
    throw system_error("cannot attach the sampler to its perf event");
  }
}

}  // namespace corebusy
