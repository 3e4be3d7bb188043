#pragma once

#include <memory>
#include <optional>
#include <string>

#include "symbols/file_copy.hpp"
#include "symbols/symbol_table.hpp"

namespace corebusy {

// One content of one mapped file. It can be closed and reopened, but never names other content.
// A memfd, or a file on the mount of our root, which nobody can unmount, is held open. Any other is
// "foreign", and only a copy of it is held.
class CodeFile {
 public:
  explicit CodeFile(CodeMapping announcement);
  // Our own vDSO, which is that of every 64-bit process.
  static std::shared_ptr<CodeFile> vdso();

  // False if `file` is not open, or has other content than this had before.
  bool hold(Fd file);
  void adopt(FileCopy copy);
  void make_foreign();
  void close();
  void drop_symbols() { symbols_.reset(); }
  // Closes a held file for good if it was written to.
  void check_content();

  // Loads the symbols on first use. Null if the file is closed, as when it has turned out to be
  // foreign.
  SymbolTable* symbols(bool with_lines = false);

  [[nodiscard]] const std::string& dso() const { return dso_; }
  [[nodiscard]] const CodeMapping& announcement() const { return announcement_; }
  [[nodiscard]] const FileVersion& version() const { return version_; }
  [[nodiscard]] const SharedSource& binary() const { return binary_; }
  [[nodiscard]] const SharedSource& debug_file() const { return debug_file_; }
  [[nodiscard]] bool is_open() const { return is_open_; }
  [[nodiscard]] bool is_foreign() const { return is_foreign_; }
  [[nodiscard]] bool is_overwritten() const { return overwritten_ || successor; }
  [[nodiscard]] bool is_deleted() const;
  [[nodiscard]] bool is_elf() const { return is_elf_; }
  // JIT compilers that must not write to executable memory map a temporary file twice instead.
  // Until the file has been read, this is a guess from its path.
  [[nodiscard]] bool may_be_generated() const { return may_be_generated_; }
  [[nodiscard]] size_t descriptors() const { return (binary_ ? 1 : 0) + (debug_file_ ? 1 : 0); }
  [[nodiscard]] size_t table_bytes() const { return symbols_ ? symbols_->memory_bytes() : 0; }
  [[nodiscard]] size_t copy_bytes() const { return copy_bytes_; }

  // The cache's bookkeeping.
  struct Use {
    uint64_t last_ns = 0;
    uint64_t checked_ns = 0;  // when it was last seen to have this content
    uint64_t ordered_ns = 0;
    bool mapped_since_check = false;
    bool is_too_large_to_prefetch = false;
    std::vector<uint32_t> failed_pids;  // through which it could not be reopened in this window
    FileHelper::Ticket order;
  } use;
  // What a foreign file was overwritten with, and when.
  std::shared_ptr<CodeFile> successor;
  uint64_t succeeded_ns = 0;

 private:
  // False if the search led to another mount.
  bool find_debug_file_on_root_mount(ElfFile& binary, bool with_lines);
  void count_copies();

  CodeMapping announcement_;
  std::string dso_;
  FileVersion version_;  // all zero until it is first opened
  SharedSource binary_;
  SharedSource debug_file_;
  std::optional<SymbolTable> symbols_;
  size_t copy_bytes_ = 0;
  bool is_open_ = false;
  bool is_foreign_ = false;
  bool is_elf_ = false;
  bool may_be_generated_ = false;
  bool overwritten_ = false;
};

}  // namespace corebusy
