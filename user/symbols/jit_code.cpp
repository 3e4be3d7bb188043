#include "symbols/jit_code.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "symbols/untrusted_file.hpp"

namespace corebusy {
namespace {

constexpr uint64_t max_perf_map_file_bytes = uint64_t{256} << 20;
constexpr size_t max_jit_name_bytes_each = size_t{64} << 20;
constexpr size_t max_jit_name_bytes = size_t{128} << 20;
constexpr size_t max_placeholders_each = 16384;
constexpr size_t max_placeholders = 65536;
constexpr size_t perf_map_block_bytes = size_t{64} << 10;
constexpr size_t remembered_tail_bytes = 64;

Fd open_process_tmp(uint32_t pid) { return open_handle_in_root(open_process_root(pid), "/tmp"); }

std::string placeholder_for(uint64_t address) { return fmt::format("{:#x}", address); }

std::string bytes_before(const ByteSource& file, uint64_t end) {
  const size_t size = std::min<uint64_t>(end, remembered_tail_bytes);
  return file.read(end - size, size);
}

}  // namespace

JitCode::JitCode(uint32_t pid, DirectoryPool& directories, JitUsage& usage)
    : pid_(pid),
      usage_(usage),
      dso_(fmt::format("perf-{}.map", pid)),
      status_(read_process_status(pid)),
      tmp_(directories.share(open_process_tmp(pid))) {}

JitCode::~JitCode() {
  usage_.name_bytes -= map_.memory_bytes();
  usage_.placeholders -= placeholders_.size();
}

bool JitCode::is_trusted_owner(uint32_t user) const {
  if (status_ && user == status_->file_owner) return true;
  // A server may drop its privileges after it has first generated code.
  const auto now = read_process_status(pid_);
  return now && user == now->file_owner;
}

Fd JitCode::open_map() const {
  if (!status_) return {};
  const Fd live_tmp = tmp_ ? Fd() : open_process_tmp(pid_);
  const Fd handle = open_handle_of_entry(tmp_ ? *tmp_ : live_tmp,
                                         fmt::format("perf-{}.map", status_->namespace_pid));
  const auto file = status_of(handle);
  if (!file || file->stx_nlink != 1 || !is_trusted_owner(file->stx_uid)) return {};
  return open_for_reading(handle);
}

void JitCode::read_new_lines() {
  if (std::exchange(read_since_refresh_, true)) return;
  const ByteSource file(open_map());
  if (!file.file() || file.size() > max_perf_map_file_bytes || file.version() == version_read_) {
    return;
  }
  usage_.name_bytes -= map_.memory_bytes();
  uint64_t offset = version_read_.size;
  // Some runtimes write the whole map anew instead of appending to it.
  if (file.version().inode != version_read_.inode || file.size() <= offset ||
      bytes_before(file, offset) != last_bytes_read_) {
    map_ = {};
    offset = 0;
  }
  const size_t room =
      std::min(max_jit_name_bytes_each,
               max_jit_name_bytes - std::min(max_jit_name_bytes, usage_.name_bytes));
  for (; offset < file.size(); offset += perf_map_block_bytes) {
    map_.feed(file.read(offset, perf_map_block_bytes), room);
  }
  usage_.name_bytes += map_.memory_bytes();
  version_read_ = file.version();
  last_bytes_read_ = bytes_before(file, file.size());
  grew_since_refresh_ = true;
}

CodeName JitCode::resolve(uint64_t address) {
  read_new_lines();
  if (const std::string_view name = map_.name_at(address); !name.empty()) {
    return {.dso = dso_,
            .symbol = std::string(name),
            .resolved = true,
            .generated = true,
            .address = address};
  }
  if (placeholders_.size() < max_placeholders_each && usage_.placeholders < max_placeholders &&
      placeholders_.insert(address).second) {
    ++usage_.placeholders;
  }
  return {.dso = dso_, .symbol = placeholder_for(address), .generated = true, .address = address};
}

void JitCode::refresh(std::vector<LateName>& names) {
  read_since_refresh_ = false;
  if (placeholders_.empty()) return;
  read_new_lines();
  read_since_refresh_ = false;
  if (!std::exchange(grew_since_refresh_, false)) return;
  usage_.placeholders -= std::erase_if(placeholders_, [&](uint64_t address) {
    const std::string_view name = map_.name_at(address);
    if (!name.empty()) names.push_back({dso_, placeholder_for(address), std::string(name)});
    return !name.empty();
  });
}

}  // namespace corebusy
