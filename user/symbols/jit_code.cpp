#include "symbols/jit_code.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "symbols/procfs.hpp"

namespace corebusy {
namespace {

constexpr size_t max_jit_name_bytes_each = size_t{64} << 20;
constexpr size_t max_jit_name_bytes = size_t{128} << 20;
constexpr size_t max_placeholders_each = size_t{1} << 20;
constexpr size_t max_placeholders = size_t{2} << 20;
constexpr size_t max_jit_ancestors = 4;
constexpr size_t perf_map_block_bytes = size_t{64} << 10;

std::string placeholder_for(uint64_t address) { return fmt::format("{:#x}", address); }

}  // namespace

JitCode::JitCode(uint32_t pid, JitCommons& commons)
    : pid_(pid), commons_(commons), dso_(fmt::format("perf-{}.map", pid)) {}

JitCode::~JitCode() {
  stop_following();
  commons_.name_bytes -= map_.memory_bytes();
  commons_.placeholders -= placeholders_.size();
}

void JitCode::inherit_from(const std::shared_ptr<JitCode>& parent) {
  ancestors_ = parent->ancestors_;
  ancestors_.insert(ancestors_.begin(), parent);
  if (ancestors_.size() > max_jit_ancestors) ancestors_.pop_back();
}

void JitCode::prepare() {
  find_author();
  for (const auto& ancestor : ancestors_) ancestor->find_author();
}

void JitCode::find_author() {
  if (std::exchange(is_prepared_, true)) return;
  const auto status = process_folders().status(pid_);
  const auto origin = process_folders().origin(pid_);
  if (!status || !origin) return;
  author_ = MapAuthor{.key = ++commons_.last_key,
                      .pid = pid_,
                      .namespace_pid = status->namespace_pid,
                      .file_owner = status->file_owner,
                      .start_ns = origin->start_ns};
  errand_ = remember_map_folder(commons_.helper, *author_);
}

void JitCode::stop_following() {
  is_prepared_ = true;
  if (const auto author = std::exchange(author_, std::nullopt)) {
    forget_map_folder(commons_.helper, *author);
  }
}

void JitCode::finish() {
  read_in_round_ = 0;
  read_new_lines();
  stop_following();
}

bool JitCode::take_update() {
  if (!errand_) return true;
  if (!commons_.helper.wait_for(*errand_)) return false;
  MapUpdate update = unpack_map_update(std::move(std::exchange(errand_, nullptr)->answer));
  if (!update.new_bytes) return true;
  commons_.name_bytes -= map_.memory_bytes();
  if (update.starts_anew) map_ = {};
  const size_t room =
      std::min(max_jit_name_bytes_each,
               max_jit_name_bytes - std::min(max_jit_name_bytes, commons_.name_bytes));
  const ByteSource lines(std::move(update.new_bytes));
  for (uint64_t offset = 0; offset < lines.size(); offset += perf_map_block_bytes) {
    map_.feed(lines.read(offset, perf_map_block_bytes), room);
  }
  commons_.name_bytes += map_.memory_bytes();
  position_ = update.position;
  changes_++;
  return true;
}

void JitCode::read_new_lines() {
  if (std::exchange(read_in_round_, commons_.round) == commons_.round) return;
  if (!take_update() || !author_) return;
  errand_ = order_map_update(commons_.helper, *author_, position_);
  take_update();
}

std::string_view JitCode::name_at(uint64_t address) {
  prepare();
  read_new_lines();
  std::string_view name = map_.name_at(address);
  for (const auto& ancestor : ancestors_) {
    if (!name.empty()) break;
    ancestor->read_new_lines();
    // If the parent has used the address twice, either code may be the one that was inherited.
    name = ancestor->map_.first_name_at(address);
  }
  return name;
}

CodeName JitCode::resolve(uint64_t address) {
  const std::string_view name = name_at(address);
  if (name.empty()) add_placeholder(address);
  return {.dso = dso_,
          .symbol = name.empty() ? placeholder_for(address) : std::string(name),
          .resolved = !name.empty(),
          .generated = true,
          .address = address,
          .hint = name.empty() ? hint : ""};
}

void JitCode::add_placeholder(uint64_t address) {
  if (placeholders_.size() >= max_placeholders_each || commons_.placeholders >= max_placeholders ||
      std::binary_search(placeholders_.data(), placeholders_.data() + sorted_, address)) {
    return;
  }
  placeholders_.push_back(address);
  commons_.placeholders++;
  if (placeholders_.size() >= sorted_ + sorted_ / 4) sort_placeholders();
}

void JitCode::sort_placeholders() {
  std::ranges::sort(placeholders_);
  sorted_ = std::unique(placeholders_.begin(), placeholders_.end()) - placeholders_.begin();
  commons_.placeholders -= placeholders_.size() - sorted_;
  placeholders_.resize(sorted_);
}

uint64_t JitCode::count_changes() {
  read_new_lines();
  uint64_t changes = changes_;
  for (const auto& ancestor : ancestors_) {
    ancestor->read_new_lines();
    changes += ancestor->changes_;
  }
  return changes;
}

void JitCode::refresh(std::vector<LateName>& names) {
  if (placeholders_.empty()) return;
  const uint64_t changes = count_changes();
  if (std::exchange(changes_at_refresh_, changes) == changes) return;
  sort_placeholders();
  commons_.placeholders -= std::erase_if(placeholders_, [&](uint64_t address) {
    const std::string_view name = name_at(address);
    if (!name.empty()) names.push_back({dso_, placeholder_for(address), std::string(name)});
    return !name.empty();
  });
  sorted_ = placeholders_.size();
}

}  // namespace corebusy
