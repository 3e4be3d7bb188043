#include "perf/tracepoints.hpp"

#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sys/mount.h>

#include "base/fd.hpp"

namespace corebusy {
namespace {

// A mount that is attached nowhere, so that nobody sees it and it ends with its descriptor.
Fd own_tracefs() {
  const Fd context(fsopen("tracefs", FSOPEN_CLOEXEC));
  if (!context || fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) return {};
  return Fd(fsmount(context.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY));
}

}  // namespace

std::optional<EventSpec> tracepoint_event(const Host& host, std::string_view name) {
  const auto parts = split(name, ":");
  const auto is_word = [](std::string_view text) {
    return text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == text.npos;
  };
  // A short second part, as in "cylces:u", is taken for modifiers after a mistyped name.
  if (parts.size() != 2 || !is_word(parts[0]) || !is_word(parts[1]) || parts[1].size() <= 3)
    return std::nullopt;
  EventSpec event{.name = fmt::format("{}:{}", parts[0], parts[1]), .type = PERF_TYPE_TRACEPOINT};
  std::string directory = "/sys/kernel/tracing/events";
  const Fd mount = host.can_read(directory) ? Fd() : own_tracefs();
  if (mount) directory = fmt::format("/proc/self/fd/{}/events", mount.get());
  if (!host.can_read(directory)) {
    event.missing = "tracefs cannot be read; mount it on /sys/kernel/tracing, and run as root";
    return event;
  }
  const auto id = host.number<uint64_t>(
      entry_named(host, entry_named(host, directory, parts[0]), parts[1]) + "/id");
  if (!id)
    event.missing =
        "this kernel has no such tracepoint; /sys/kernel/tracing/available_events lists them";
  event.config[0] = id.value_or(0);
  return event;
}

}  // namespace corebusy
