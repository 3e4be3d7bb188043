#include "symbols/file_copy.hpp"

#include <sys/sysmacros.h>

#include "symbols/debug_file.hpp"
#include "symbols/mapped_file.hpp"
#include "symbols/procfs.hpp"
#include "symbols/records.hpp"
#include "symbols/symbol_table.hpp"
#include "symbols/untrusted_file.hpp"

namespace corebusy {
namespace {

// In the message, the file's path follows this struct.
struct CopyQuestion {
  CopyOrder order;
  uint64_t start, length, inode, inode_generation;
  uint32_t device_major, device_minor;
};

// The copies of the binary and its debug file are sent with this struct, as descriptors.
struct CopyAnswer {
  FileCopy::Outcome outcome;
  FileVersion version;
  uint64_t changed_unix_ns;
};

bool dwarf_fits_copy(const ElfFile& file) {
  constexpr uint64_t max_dwarf_bytes = uint64_t{128} << 20;
  uint64_t bytes = 0;
  for (const Section* section : SymbolTable::sections_needed(file, true)) bytes += section->sh_size;
  return bytes <= max_dwarf_bytes;
}

FileCopy::Outcome copy_names(ElfFile& binary, const SharedSource& debug_file,
                             const CopyOrder& order, std::vector<Fd>& copies) {
  uint64_t max_bytes = order.max_bytes;
  const std::optional<ElfFile> details = debug_file ? ElfFile::parse(debug_file) : std::nullopt;
  std::vector<const ElfFile*> files{&binary};
  if (details) files.push_back(&*details);
  for (const ElfFile* file : files) {
    for (const Section* section : SymbolTable::sections_needed(*file)) {
      if (section->sh_size > max_bytes) return FileCopy::Outcome::TooLarge;
      max_bytes -= section->sh_size;
    }
  }
  for (const ElfFile* file : files) {
    Fd copy = file->excerpt(
        SymbolTable::sections_needed(*file, order.with_lines && dwarf_fits_copy(*file)));
    if (!copy || file->source()->changed()) return FileCopy::Outcome::Missing;
    copies.push_back(std::move(copy));
  }
  return FileCopy::Outcome::Copied;
}

Parcel copy_mapped_file(std::string_view bytes) {
  const auto question = record_in<CopyQuestion>(bytes);
  const CopyOrder& order = question.order;
  const CodeMapping mapping{.start = question.start,
                            .length = question.length,
                            .device_major = question.device_major,
                            .device_minor = question.device_minor,
                            .inode = question.inode,
                            .inode_generation = question.inode_generation,
                            .path = std::string(bytes.substr(sizeof question))};
  const Fd process_root = open_process_root(order.pid);
  const auto source =
      std::make_shared<ByteSource>(open_mapped_file(order.pid, mapping, order.mapped_unix_ns));
  const auto status = status_of(source->file());
  if (!status) return {};
  CopyAnswer answer{FileCopy::Outcome::Copied, source->version(), unix_ns(status->stx_ctime)};
  std::vector<Fd> copies;
  if (answer.version == order.known) {
    answer.outcome = FileCopy::Outcome::Known;
  } else if (std::optional<ElfFile> binary = ElfFile::parse(source)) {
    const Fd own_root = open_handle("/");
    const SharedSource debug_file = find_debug_file(
        *binary, mapping.path,
        {[&](const std::string& path) { return open_handle_in_root(process_root, path); },
         [&](const std::string& path) { return open_handle_in_root(own_root, path); }},
        order.with_lines);
    answer.outcome = copy_names(*binary, debug_file, order, copies);
  }
  return {bytes_of(answer), std::move(copies)};
}

}  // namespace

FileHelper::Ticket order_copy(FileHelper& helper, const CodeMapping& mapping,
                              const CopyOrder& order) {
  const CopyQuestion question{order,
                              mapping.start,
                              mapping.length,
                              mapping.inode,
                              mapping.inode_generation,
                              mapping.device_major,
                              mapping.device_minor};
  return helper.ask(copy_mapped_file, bytes_of(question) + mapping.path,
                    makedev(mapping.device_major, mapping.device_minor));
}

FileCopy unpack_copy(Parcel answer) {
  const auto [outcome, version, changed_unix_ns] = record_in<CopyAnswer>(answer.bytes);
  const auto take = [&](size_t index) -> SharedSource {
    if (index >= answer.files.size()) return nullptr;
    return std::make_shared<ByteSource>(std::move(answer.files[index]));
  };
  return {outcome, version, changed_unix_ns, take(0), take(1)};
}

}  // namespace corebusy
