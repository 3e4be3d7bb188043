#include "model/cgroup_names.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace corebusy {
namespace {

bool is_hex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string_view without_unit_suffix(std::string_view name) {
  return name.ends_with(".scope") || name.ends_with(".slice") ? name.substr(0, name.rfind('.'))
                                                              : name;
}

// "docker-<id>.scope" under systemd, and a bare id below "docker" or a pod without it.
std::string container_name(std::string_view part, std::string_view parent) {
  constexpr size_t id_size = 64;
  constexpr std::string_view lxc = "lxc.payload.";
  if (part.starts_with(lxc)) return fmt::format("lxc:{}", part.substr(lxc.size()));
  const std::string_view stem = without_unit_suffix(part);
  if (stem.size() < id_size || !is_hex(stem.substr(stem.size() - id_size))) return "";
  const std::string_view prefix =
      stem.size() > id_size ? stem.substr(0, stem.size() - id_size - 1) : parent;
  if (prefix.ends_with("conmon")) return "";  // the monitor beside a container
  std::string_view runtime = "container";
  for (const std::string_view known : {"docker", "containerd", "crio", "libpod"}) {
    if (prefix.find(known) != std::string_view::npos)
      runtime = known == "libpod" ? "podman" : known;
  }
  return fmt::format("{}:{}", runtime, stem.substr(stem.size() - id_size, 12));
}

std::string pod_name(std::string_view part) {
  constexpr size_t shortest_uid = 32;
  const std::string_view stem = without_unit_suffix(part);
  const size_t start = stem.rfind("pod");
  if (start == std::string_view::npos || stem.size() < start + 3 + shortest_uid) return "";
  const std::string_view id = stem.substr(start + 3, 8);
  return is_hex(id) ? fmt::format("pod:{}", id) : "";
}

struct Names {
  std::string container;  // with its pod
  std::string below;      // the rest of the path after it
  std::string unit;
};

Names names_in(std::string_view path) {
  Names names;
  std::string pod;
  std::string_view parent;
  for (const std::string_view part : split(path, "/")) {
    std::string name = container_name(part, parent);
    parent = part;
    if (!name.empty()) {
      names.container = pod.empty() ? name : fmt::format("{}/{}", pod, name);
    } else if (name = pod_name(part); !name.empty()) {
      names.container = pod = name;
    } else if (part.ends_with(".service") || part.ends_with(".scope")) {
      names.unit = part;
    }
    names.below = name.empty() ? fmt::format("{}/{}", names.below, part) : "";
  }
  return names;
}

}  // namespace

std::string short_cgroup_name(std::string_view path) {
  const Names names = names_in(path);
  return names.container.empty() ? names.unit : names.container;
}

std::string cgroup_label(std::string_view path) {
  const Names names = names_in(path);
  return names.container.empty() ? std::string(path) : names.container + names.below;
}

}  // namespace corebusy
