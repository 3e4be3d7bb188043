#include "symbols/procfs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/io.hpp"
#include "base/text.hpp"
#include "symbols/untrusted_file.hpp"

namespace corebusy {
namespace {

std::string_view take_field(std::string_view& line, char separator) {
  const std::string_view field = line.substr(0, line.find(separator));
  line.remove_prefix(std::min(field.size() + 1, line.size()));
  return field;
}

// "7f00-7f80 r-xp 00001000 fe:00 1234    /a path"
std::optional<CodeMapping> parse_maps_line(std::string_view line) {
  const auto start = parse_number<uint64_t>(take_field(line, '-'), 16);
  const auto end = parse_number<uint64_t>(take_field(line, ' '), 16);
  if (take_field(line, ' ').find('x') == std::string_view::npos) return std::nullopt;
  const auto offset = parse_number<uint64_t>(take_field(line, ' '), 16);
  const auto device_major = parse_number<uint32_t>(take_field(line, ':'), 16);
  const auto device_minor = parse_number<uint32_t>(take_field(line, ' '), 16);
  const auto inode = parse_number<uint64_t>(take_field(line, ' '));
  if (!start || !end || !offset || !device_major || !device_minor || !inode) return std::nullopt;
  return CodeMapping{.start = *start,
                     .length = *end - *start,
                     .file_offset = *offset,
                     .device_major = *device_major,
                     .device_minor = *device_minor,
                     .inode = *inode,
                     .path = std::string(trim(line))};
}

std::vector<CodeMapping> read_maps_file(const std::string& path) {
  const std::string text = read_file(path).value_or("");
  std::vector<CodeMapping> mappings;
  for (const std::string_view line : split(text, "\n")) {
    if (auto mapping = parse_maps_line(line)) mappings.push_back(std::move(*mapping));
  }
  return mappings;
}

// Once the main thread has ended, only the entries of the other threads answer.
std::vector<std::string> other_thread_folders(uint32_t pid) {
  const std::string tasks = fmt::format("/proc/{}/task/", pid);
  std::vector<std::string> folders = list_directory(tasks);
  std::erase(folders, std::to_string(pid));
  for (std::string& folder : folders) folder.insert(0, tasks);
  return folders;
}

}  // namespace

std::optional<ProcessStatus> read_process_status(uint32_t pid) {
  const auto text = read_file(fmt::format("/proc/{}/status", pid));
  if (!text) return std::nullopt;
  const auto last_value = [&](std::string_view key) -> std::optional<uint32_t> {
    const size_t start = text->find(key);
    if (start == std::string::npos) return std::nullopt;
    std::string_view rest = std::string_view(*text).substr(start + 1);
    return parse_number<uint32_t>(split(take_field(rest, '\n'), "\t").back());
  };
  const auto owner = last_value("\nUid:");
  if (!owner) return std::nullopt;
  const bool zombie = text->find("\nState:\tZ") != std::string::npos;
  return ProcessStatus{.namespace_pid = last_value("\nNSpid:").value_or(pid),
                       .file_owner = *owner,
                       .ended = zombie && last_value("\nThreads:").value_or(1) <= 1};
}

std::vector<CodeMapping> read_code_mappings(uint32_t pid) {
  std::vector<CodeMapping> mappings = read_maps_file(fmt::format("/proc/{}/maps", pid));
  if (!mappings.empty()) return mappings;
  for (const std::string& folder : other_thread_folders(pid)) {
    mappings = read_maps_file(folder + "/maps");
    if (!mappings.empty()) break;
  }
  return mappings;
}

Fd open_process_root(uint32_t pid) {
  if (Fd root = open_handle(fmt::format("/proc/{}/root", pid))) return root;
  for (const std::string& folder : other_thread_folders(pid)) {
    if (Fd root = open_handle(folder + "/root")) return root;
  }
  return {};
}

}  // namespace corebusy
