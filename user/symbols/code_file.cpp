#include "symbols/code_file.hpp"

#include <sys/auxv.h>

#include "symbols/debug_file.hpp"
#include "symbols/procfs.hpp"
#include "symbols/untrusted_file.hpp"

namespace corebusy {

CodeFile::CodeFile(CodeMapping announcement) : announcement_(std::move(announcement)) {
  const std::string_view path = without_deleted_mark(announcement_.path);
  dso_ = path.substr(path.rfind('/') + 1);
}

std::shared_ptr<CodeFile> CodeFile::vdso() {
  auto file = std::make_shared<CodeFile>(CodeMapping{.path = "[vdso]"});
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return file;
  // The section headers come last.
  const size_t size = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
  file->source_ =
      std::make_shared<ByteSource>(std::string(reinterpret_cast<const char*>(header), size));
  return file;
}

bool CodeFile::attach(Fd file, std::shared_ptr<const Fd> root) {
  if (!file || overwritten_) return false;
  auto source = std::make_shared<ByteSource>(std::move(file));
  if (version_ != FileVersion{} && version_ != source->version()) return false;
  version_ = source->version();
  is_elf_ = source->read(0, SELFMAG) == ELFMAG;
  source_ = std::move(source);
  root_ = std::move(root);
  return true;
}

void CodeFile::close() {
  symbols_.reset();
  source_.reset();
  root_.reset();
}

void CodeFile::check_content() {
  use.mapped_since_check = false;
  if (!source_ || !source_->changed()) return;
  overwritten_ = true;
  close();
}

SymbolTable CodeFile::load_symbols(uint32_t pid) const {
  const auto binary = ElfFile::parse(source_);
  if (!binary) return {};
  if (binary->section_of_type(SHT_SYMTAB) != nullptr) return {*binary, std::nullopt};
  const Fd live_root = root_ ? Fd() : open_process_root(pid);
  return {*binary, find_debug_file(*binary, announcement_.path, root_ ? *root_ : live_root)};
}

CodePlace CodeFile::locate(uint32_t pid, uint64_t file_offset) {
  if (!symbols_ || use.mapped_since_check) check_content();
  if (!source_) return {.file_offset = file_offset};
  if (!symbols_) symbols_ = load_symbols(pid);
  return symbols_->locate(file_offset);
}

bool CodeFile::is_deleted() const {
  const auto status = source_ ? status_of(source_->file()) : std::nullopt;
  return status && status->stx_nlink == 0;
}

size_t CodeFile::descriptors() const {
  return (source_ ? 1 : 0) + (symbols_ && symbols_->holds_debug_file() ? 1 : 0);
}

}  // namespace corebusy
