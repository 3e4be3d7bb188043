#include "symbols/unwind_index.hpp"

#include <algorithm>

#include "symbols/records.hpp"

namespace corebusy {
namespace {

// Version 1, with the 4-byte encodings that linkers write. An address and a count follow.
constexpr std::string_view unwind_signature = "\x01\x1b\x03\x3b";
constexpr size_t unwind_header_bytes = 12;
constexpr size_t max_unwind_index_bytes = size_t{16} << 20;

}  // namespace

UnwindIndex::UnwindIndex(const ElfFile& binary) : source_(binary.source()) {
  if (const Section* section = binary.section_named(".eh_frame_hdr")) section_ = *section;
}

void UnwindIndex::load() {
  is_loaded_ = true;
  if (section_.sh_size == 0 || section_.sh_size > max_unwind_index_bytes) return;
  const std::string bytes = source_->read(section_.sh_offset, section_.sh_size);
  if (bytes.size() < unwind_header_bytes + sizeof(Entry) || !bytes.starts_with(unwind_signature))
    return;
  entries_ = records_in<Entry>(std::string_view(bytes).substr(unwind_header_bytes));
  if (!std::ranges::is_sorted(entries_, {}, &Entry::start)) entries_ = {};
}

// A description has a length and a link, then the function's start and size. Finding the same
// start there shows that it has the usual encoding.
uint64_t UnwindIndex::size_of(const Entry& function) const {
  const int64_t position = int64_t{function.description} + 8;
  const auto fields = records_in<int32_t>(source_->read(section_.sh_offset + position, 8));
  return fields.size() == 2 && position + fields[0] == function.start ? std::max(fields[1], 0) : 0;
}

const UnwindIndex::Entry* UnwindIndex::last_function_at(uint64_t address) {
  if (!is_loaded_) load();
  const auto relative = static_cast<int64_t>(address - section_.sh_addr);
  const auto next = std::ranges::upper_bound(entries_, relative, {}, &Entry::start);
  return next == entries_.begin() ? nullptr : &*std::prev(next);
}

uint64_t UnwindIndex::offset_in_function(uint64_t address) {
  const Entry* function = last_function_at(address);
  if (function == nullptr) return 0;
  const uint64_t offset = address - section_.sh_addr - int64_t{function->start};
  return offset < size_of(*function) ? offset : 0;
}

std::optional<uint64_t> UnwindIndex::description_near(uint64_t address) {
  const Entry* function = last_function_at(address);
  if (function == nullptr) return std::nullopt;
  return section_.sh_addr + int64_t{function->description};
}

bool UnwindIndex::has_function_between(uint64_t start, uint64_t address) {
  return last_function_at(start) != last_function_at(address);
}

}  // namespace corebusy
