#include "symbols/procfs.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "base/clock.hpp"
#include "base/io.hpp"
#include "base/text.hpp"
#include "symbols/untrusted_file.hpp"

namespace corebusy {
namespace {

struct MapsLine {
  CodeMapping mapping;
  bool is_executable = false;
};

std::string_view take_field(std::string_view& line, char separator) {
  const std::string_view field = line.substr(0, line.find(separator));
  line.remove_prefix(std::min(field.size() + 1, line.size()));
  return field;
}

// "7f00-7f80 r-xp 00001000 fe:00 1234    /a path"
std::optional<MapsLine> parse_maps_line(std::string_view line) {
  const auto start = parse_number<uint64_t>(take_field(line, '-'), 16);
  const auto end = parse_number<uint64_t>(take_field(line, ' '), 16);
  const bool is_executable = take_field(line, ' ').find('x') != std::string_view::npos;
  const auto offset = parse_number<uint64_t>(take_field(line, ' '), 16);
  const auto device_major = parse_number<uint32_t>(take_field(line, ':'), 16);
  const auto device_minor = parse_number<uint32_t>(take_field(line, ' '), 16);
  const auto inode = parse_number<uint64_t>(take_field(line, ' '));
  if (!start || !end || !offset || !device_major || !device_minor || !inode) return std::nullopt;
  return MapsLine{{.start = *start,
                   .length = *end - *start,
                   .file_offset = *offset,
                   .device_major = *device_major,
                   .device_minor = *device_minor,
                   .inode = *inode,
                   .path = std::string(trim(line))},
                  is_executable};
}

// Whether `later` continues the loaded file whose first page `head` maps.
bool continues_image(const CodeMapping& head, const CodeMapping& later) {
  return later.file_offset != 0 && later.inode == head.inode && later.path == head.path;
}

}  // namespace

const ProcessFolders& process_folders() {
  static const ProcessFolders folders{Host()};
  return folders;
}

std::vector<CodeMapping> parse_code_mappings(std::string_view maps) {
  std::vector<CodeMapping> mappings;
  CodeMapping head;
  size_t first_since_file = 0;
  for (const std::string_view text : split(maps, "\n")) {
    std::optional<MapsLine> line = parse_maps_line(text);
    if (!line) continue;
    const CodeMapping& mapping = line->mapping;
    if (!is_anonymous_memory(mapping.path)) {
      // Anonymous code between two parts of one file is that file's, moved onto huge pages.
      for (size_t i = first_since_file; i < mappings.size() && continues_image(head, mapping);
           i++) {
        CodeMapping moved = head;
        moved.image_start = head.start;
        moved.start = mappings[i].start;
        moved.length = mappings[i].length;
        mappings[i] = std::move(moved);
      }
      if (mapping.file_offset == 0) head = mapping;
      first_since_file = mappings.size() + (line->is_executable ? 1 : 0);
    }
    if (line->is_executable) mappings.push_back(std::move(line->mapping));
  }
  return mappings;
}

std::vector<CodeMapping> read_code_mappings(uint32_t pid) {
  const auto read = [](const std::string& path) {
    return parse_code_mappings(read_file(path).value_or(""));
  };
  std::vector<CodeMapping> mappings = read(process_folders().path(pid, "maps"));
  if (mappings.empty()) {
    for (const std::string& path : process_folders().thread_paths(pid, "maps")) {
      mappings = read(path);
      if (!mappings.empty()) break;
    }
  }
  const std::string mounts = link_target(process_folders().path(pid, "ns/mnt"));
  for (CodeMapping& mapping : mappings) mapping.mount_namespace = std::hash<std::string>()(mounts);
  return mappings;
}

Fd open_process_root(uint32_t pid) {
  if (Fd root = open_handle(process_folders().path(pid, "root"))) return root;
  for (const std::string& path : process_folders().thread_paths(pid, "root")) {
    if (Fd root = open_handle(path)) return root;
  }
  return {};
}

bool is_gone(uint32_t pid, bool may_be_zombie) {
  if (pid == 0 || (kill(static_cast<pid_t>(pid), 0) != 0 && errno == ESRCH)) return true;
  if (!may_be_zombie) return false;
  const auto status = process_folders().status(pid);
  return status && status->ended;
}

bool is_anonymous_memory(std::string_view path) {
  constexpr std::array<std::string_view, 7> prefixes = {
      "//anon", "[anon", "[heap]", "[stack", "/dev/zero", "/anon_hugepage", "/SYSV"};
  return path.empty() || std::ranges::any_of(prefixes, [&](std::string_view prefix) {
           return path.starts_with(prefix);
         });
}

uint64_t kernel_clock_ns() {
  static const int64_t offset_ns = clock_offset_ns(Host(), "monotonic");
  return clock_ns() - offset_ns;
}

uint64_t kernel_to_unix_ns() { return clock_ns(CLOCK_REALTIME) - kernel_clock_ns(); }

}  // namespace corebusy
