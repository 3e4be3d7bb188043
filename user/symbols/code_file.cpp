#include "symbols/code_file.hpp"

#include <sys/auxv.h>

#include <cerrno>

#include "symbols/debug_file.hpp"
#include "symbols/untrusted_file.hpp"

namespace corebusy {

CodeFile::CodeFile(CodeMapping announcement) : announcement_(std::move(announcement)) {
  const std::string_view path = without_deleted_mark(announcement_.path);
  dso_ = path.substr(path.rfind('/') + 1);
  may_be_generated_ = path != announcement_.path || path.starts_with("/memfd:") ||
                      path.starts_with("/dev/shm/") || path.starts_with("/tmp/");
}

std::shared_ptr<CodeFile> CodeFile::vdso() {
  auto file = std::make_shared<CodeFile>(CodeMapping{.path = "[vdso]"});
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return file;
  // The section headers come last.
  const size_t size = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
  file->hold(memory_file({reinterpret_cast<const char*>(header), size}));
  return file;
}

bool CodeFile::hold(Fd file) {
  if (!file || overwritten_) return false;
  auto source = std::make_shared<ByteSource>(std::move(file));
  if (version_ != FileVersion{} && version_ != source->version()) return false;
  version_ = source->version();
  is_elf_ = source->read(0, SELFMAG) == ELFMAG;
  may_be_generated_ = !is_elf_;
  binary_ = std::move(source);
  is_open_ = true;
  return true;
}

void CodeFile::adopt(FileCopy copy) {
  make_foreign();
  version_ = copy.version;
  binary_ = std::move(copy.binary);
  debug_file_ = std::move(copy.debug_file);
  is_elf_ = binary_ != nullptr;
  may_be_generated_ = !is_elf_;
  is_open_ = true;
  count_copies();
}

void CodeFile::make_foreign() {
  close();
  is_foreign_ = true;
}

void CodeFile::close() {
  symbols_.reset();
  binary_.reset();
  debug_file_.reset();
  copy_bytes_ = 0;
  is_open_ = false;
}

void CodeFile::count_copies() {
  copy_bytes_ = (binary_ && is_foreign_ ? binary_->memory_bytes() : 0) +
                (debug_file_ ? debug_file_->memory_bytes() : 0);
}

void CodeFile::check_content() {
  use.mapped_since_check = false;
  if (!binary_ || !binary_->changed()) return;
  overwritten_ = true;
  close();
}

bool CodeFile::find_debug_file_on_root_mount(ElfFile& binary, bool with_lines) {
  bool left_the_mount = false;
  const auto open_path = [&](const std::string& path) {
    Fd handle = open_handle_on_root_mount(path);
    left_the_mount |= !handle && errno == EXDEV;
    return handle;
  };
  debug_file_ = find_debug_file(binary, announcement_.path, {open_path}, with_lines);
  count_copies();
  return !left_the_mount || announcement_.inode == 0;
}

SymbolTable* CodeFile::symbols(bool with_lines) {
  if (!is_foreign_ && (!symbols_ || use.mapped_since_check)) check_content();
  if (symbols_) return &*symbols_;
  if (!is_open_) return nullptr;
  std::optional<ElfFile> binary = binary_ ? ElfFile::parse(binary_) : std::nullopt;
  if (!binary) return &symbols_.emplace();
  if (!is_foreign_ && !find_debug_file_on_root_mount(*binary, with_lines)) {
    make_foreign();
    return nullptr;
  }
  return &symbols_.emplace(*binary, debug_file_);
}

bool CodeFile::is_deleted() const {
  const auto status = binary_ && !is_foreign_ ? status_of(binary_->file()) : std::nullopt;
  return status && status->stx_nlink == 0;
}

}  // namespace corebusy
