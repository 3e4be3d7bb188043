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

constexpr size_t id_size = 64;

// The id with which a part of a path ends, if any.
std::string_view container_id(std::string_view part) {
  const std::string_view stem = without_unit_suffix(part);
  if (stem.size() < id_size || !is_hex(stem.substr(stem.size() - id_size))) return "";
  // conmon is the monitor that runs beside a container, under the same id.
  if (stem.substr(0, stem.size() - id_size).ends_with("conmon-")) return "";
  return stem.substr(stem.size() - id_size);
}

// Under systemd "docker-<id>.scope" or "<slice>:docker:<id>"; else a bare id below "docker" or a
// pod. LXC has names in place of ids.
std::string container_name(std::string_view part, std::string_view parent) {
  constexpr std::string_view lxc = "lxc.payload.";
  if (part.starts_with(lxc)) return fmt::format("lxc:{}", part.substr(lxc.size()));
  if (parent == "lxc" || parent == "lxc.payload") return fmt::format("lxc:{}", part);
  const std::string_view id = container_id(part);
  if (id.empty()) return "";
  const std::string_view prefix = part.starts_with(id) ? parent : part;
  std::string_view runtime = "container";
  for (const std::string_view known : {"docker", "containerd", "crio", "libpod"}) {
    if (prefix.find(known) != std::string_view::npos)
      runtime = known == "libpod" ? "podman" : known;
  }
  return fmt::format("{}:{}", runtime, id.substr(0, 12));
}

// With containerd's "<slice>:<runtime>:<id>", one part names both the pod and its container.
std::string pod_name(std::string_view part) {
  constexpr size_t shortest_uid = 32;
  const std::string_view stem = without_unit_suffix(part.substr(0, part.find(':')));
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
    const std::string own_pod = pod_name(part);
    if (!own_pod.empty()) pod = own_pod;
    if (!name.empty()) {
      names.container = pod.empty() ? name : fmt::format("{}/{}", pod, name);
    } else if (!own_pod.empty()) {
      names.container = name = pod;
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

bool is_container_with_id(std::string_view path, std::string_view text) {
  const size_t id_start = text.find_last_of(":/") + 1;
  const std::string_view runtime = text.substr(0, text.find(':') + 1);
  const std::string_view between = text.substr(runtime.size(), id_start - runtime.size());
  if (id_start == text.size() || (!between.empty() && between != "//")) return false;
  return container_id(path.substr(path.rfind('/') + 1)).starts_with(text.substr(id_start)) &&
         short_cgroup_name(path).find(runtime) != std::string::npos;
}

}  // namespace corebusy
