#include "host/cgroups.hpp"

#include <dirent.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/owned.hpp"
#include "model/cgroup_names.hpp"

namespace corebusy {
namespace {

constexpr std::string_view unnamed_cgroup = "[unnamed]";
// Dying tasks run on in a removed cgroup, and their rows are drained later still.
constexpr uint64_t removed_grace_ns = 3'000'000'000;

bool has_item(std::string_view list, std::string_view item) {
  const auto items = split(list, ",");
  return std::ranges::find(items, item) != items.end();
}

// mountinfo writes spaces and backslashes in octal, like \040.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); i++) {
    const auto byte =
        text[i] == '\\' ? parse_number<uint8_t>(text.substr(i + 1, 3), 8) : std::nullopt;
    plain += byte ? static_cast<char>(*byte) : text[i];
    if (byte) i += 3;
  }
  return plain;
}

uint64_t hierarchy_number(std::string_view own_cgroups, std::string_view controller) {
  for (const std::string_view line : split(own_cgroups, "\n")) {
    const auto columns = split(line, ":");
    if (columns.size() > 2 && has_item(columns[1], controller)) {
      return parse_number<uint64_t>(columns[0]).value_or(0);
    }
  }
  return 0;
}

uint64_t key_of(uint64_t hierarchy, uint64_t inode) {
  return hierarchy << CB_HIERARCHY_SHIFT | inode;
}

std::optional<struct stat> directory_status(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return std::nullopt;
  return status;
}

struct Mount {
  size_t index = 0;  // in Hierarchies
  std::string point;
  std::string root;
  int levels_up = 0;  // from the root of our cgroup namespace, before `root` leads down

  // Of two mounts of a hierarchy, the one with the lower value shows more of the tree.
  [[nodiscard]] auto narrowness() const {
    const int levels_down = root == "/" ? 0 : static_cast<int>(std::ranges::count(root, '/'));
    return std::pair(levels_down - levels_up, levels_down);
  }
};

// Nothing if the line of mountinfo is of another kind, or if a later mount hides this one.
std::optional<Mount> cgroup_mount(const Host& host, std::string_view line) {
  const auto columns = split(line, " ");
  if (columns.size() < 10) return std::nullopt;
  const std::string_view type = columns[columns.size() - 3];
  Mount mount;
  if (type == "cgroup" && has_item(columns.back(), "cpu")) {
    mount.index = 1;
  } else if (type == "cgroup" && has_item(columns.back(), "cpuacct")) {
    mount.index = 2;
  } else if (type != "cgroup2") {
    return std::nullopt;
  }
  mount.point = unescaped(columns[4]);
  const auto top = directory_status(host.path(mount.point));
  if (!top || columns[2] != fmt::format("{}:{}", major(top->st_dev), minor(top->st_dev)))
    return std::nullopt;
  // A mount from outside our cgroup namespace has a root such as "/../..". The names that the dots
  // stand for cannot be known, and for the host's whole tree there are none.
  std::string_view root = columns[3];
  for (; root == "/.." || root.starts_with("/../"); root.remove_prefix(3)) mount.levels_up++;
  mount.root = root.empty() ? "/" : unescaped(root);
  return mount;
}

}  // namespace

Hierarchies find_hierarchies(const Host& host) {
  const std::string mountinfo = host.text("/proc/self/mountinfo");
  const std::string own_cgroups = host.text("/proc/self/cgroup");
  std::vector<Mount> mounts;
  for (const std::string_view line : split(mountinfo, "\n")) {
    if (const auto mount = cgroup_mount(host, line)) {
      std::erase_if(mounts, [&](const Mount& below) { return below.point == mount->point; });
      mounts.push_back(*mount);
    }
  }
  std::ranges::stable_sort(mounts, {}, &Mount::narrowness);
  Hierarchies found;
  for (const Mount& mount : mounts) {
    auto& slot = found[mount.index];
    if (slot) continue;
    slot = {"v2", mount.point, mount.root};
    if (mount.index == 0) continue;
    const std::string controller = mount.index == 1 ? "cpu" : "cpuacct";
    slot->name = "v1 " + controller;
    slot->number = hierarchy_number(own_cgroups, controller);
  }
  return found;
}

ChosenCgroup::ChosenCgroup(const Host& host, const Hierarchies& hierarchies,
                           std::string_view text) {
  if (find(host, hierarchies, text)) return;
  const auto paths = CgroupPaths(host, hierarchies).labelled(text);
  if (paths.size() > 1) {
    throw usage_error(
        fmt::format("'{}' could be any of {}; give the path", text, fmt::join(paths, ", ")));
  }
  if (!paths.empty() && find(host, hierarchies, *paths.begin())) return;
  std::vector<std::string> mounts;
  for (const auto& hierarchy : hierarchies) {
    if (hierarchy) mounts.push_back(hierarchy->mount);
  }
  if (mounts.empty())
    throw Error("no cgroup hierarchy is mounted; mount cgroup2 on /sys/fs/cgroup");
  throw usage_error(
      fmt::format("no cgroup '{}'; give one container's name or id, or one directory below {}",
                  text, fmt::join(mounts, ", ")));
}

std::array<uint64_t, CB_HIERARCHIES> ChosenCgroup::keys() const {
  std::array<uint64_t, CB_HIERARCHIES> keys{};
  std::ranges::transform(directories_, keys.begin(), &Directory::key);
  return keys;
}

uint64_t ChosenCgroup::Directory::key() const {
  const auto status = path.empty() ? std::nullopt : directory_status(path);
  return status && status->st_dev == device ? key_of(hierarchy, status->st_ino) : 0;
}

// Takes `path` as below the hierarchies' roots, and failing that as a directory.
bool ChosenCgroup::find(const Host& host, const Hierarchies& hierarchies, std::string_view path) {
  for (const bool is_below_root : {true, false}) {
    bool found = false;
    for (size_t i = 0; i < hierarchies.size(); i++) {
      const auto& hierarchy = hierarchies[i];
      const auto top = hierarchy ? directory_status(host.path(hierarchy->mount)) : std::nullopt;
      if (!hierarchy || !top) continue;
      const bool names_root = path == hierarchy->root || path.starts_with(hierarchy->root + "/");
      const std::string below_root = fmt::format(
          "{}/{}", hierarchy->mount, path.substr(names_root ? hierarchy->root.size() : 0));
      const Directory directory{host.path(is_below_root ? below_root : std::string(path)),
                                top->st_dev, hierarchy->number};
      if (directory.key() == 0) continue;
      directories_[i] = directory;
      found = true;
    }
    if (found) return true;
  }
  return false;
}

CgroupPaths::CgroupPaths(Host host, Hierarchies hierarchies)
    : host_(std::move(host)), hierarchies_(std::move(hierarchies)) {}

void CgroupPaths::note(uint64_t key, uint64_t parent, std::string name, bool removed) {
  const bool is_ours = std::ranges::any_of(hierarchies_, [&](const auto& hierarchy) {
    return hierarchy && hierarchy->number == key >> CB_HIERARCHY_SHIFT;
  });
  if (!is_ours) return;
  entries_[key] = {.parent = parent, .name = std::move(name)};
  if (removed) forget_later(key);
}

std::string CgroupPaths::path(uint64_t key) {
  auto found = known_path(key);
  if (!found && may_scan_) {
    may_scan_ = false;
    scan();
    found = known_path(key);
  }
  if (found) return *found;
  // The cgroup is outside our namespace, or was removed before we saw it. Remember that, so as not
  // to scan each window.
  entries_[key] = {.name = std::string(unnamed_cgroup)};
  forget_later(key);
  return std::string(unnamed_cgroup);
}

std::set<std::string> CgroupPaths::labelled(std::string_view label) {
  std::set<std::string> paths;
  if (label.starts_with('/')) return paths;
  scan();
  for (const auto& [key, entry] : entries_) {
    const std::string whole = known_path(key).value_or("");
    const std::string own = cgroup_label(whole);
    const bool is_unit = entry.name == label && short_cgroup_name(whole) == label;
    if (own == label || is_unit || is_container_with_id(whole, label)) paths.insert(whole);
  }
  return paths;
}

void CgroupPaths::end_window(uint64_t now_ns) {
  now_ns_ = now_ns;
  may_scan_ = true;
  std::erase_if(removed_, [&](uint64_t key) {
    const auto entry = entries_.find(key);
    if (entry == entries_.end() || entry->second.forget_ns == 0) return true;
    if (entry->second.forget_ns > now_ns) return false;
    entries_.erase(entry);
    return true;
  });
}

void CgroupPaths::forget_later(uint64_t key) {
  entries_[key].forget_ns = now_ns_ + removed_grace_ns;
  removed_.push_back(key);
}

std::optional<std::string> CgroupPaths::known_path(uint64_t key) const {
  std::string below;
  for (auto entry = entries_.find(key); entry != entries_.end();
       entry = entries_.find(entry->second.parent)) {
    const std::string& name = entry->second.name;
    if (entry->second.parent != 0) {
      below.insert(0, "/" + name);
    } else {
      if (name == unnamed_cgroup) return name;
      return name == "/" && !below.empty() ? below : name + below;
    }
  }
  return std::nullopt;
}

void CgroupPaths::scan() {
  for (auto& [key, entry] : entries_) entry.seen_in_scan = false;
  for (const auto& hierarchy : hierarchies_) {
    const auto top = hierarchy ? directory_status(host_.path(hierarchy->mount)) : std::nullopt;
    if (!hierarchy || !top) continue;
    const uint64_t key = key_of(hierarchy->number, top->st_ino);
    entries_[key] = {.name = hierarchy->root, .seen_in_scan = true};
    scan_below(host_.path(hierarchy->mount), key, hierarchy->number);
  }
  for (const auto& [key, entry] : entries_) {
    if (!entry.seen_in_scan && entry.forget_ns == 0) forget_later(key);
  }
}

// The length of a path bounds the recursion.
void CgroupPaths::scan_below(const std::string& directory, uint64_t key, uint64_t hierarchy) {
  std::vector<std::pair<std::string, uint64_t>> children;
  if (const Owned<DIR, closedir> listing{opendir(directory.c_str())}) {
    while (const dirent* child = readdir(listing.get())) {
      const std::string_view name = child->d_name;
      if (child->d_type != DT_DIR || name == "." || name == "..") continue;
      children.emplace_back(name, key_of(hierarchy, child->d_ino));
    }
  }
  for (const auto& [name, child] : children) {
    entries_[child] = {.parent = key, .name = name, .seen_in_scan = true};
    scan_below(fmt::format("{}/{}", directory, name), child, hierarchy);
  }
}

}  // namespace corebusy
