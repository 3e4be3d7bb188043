#pragma once

#include <memory>
#include <optional>
#include <string>

#include "symbols/symbol_table.hpp"
#include "symbols/symbolizer.hpp"

namespace corebusy {

// One content of one mapped file. It can be closed and reopened, but never names other content.
class CodeFile {
 public:
  explicit CodeFile(CodeMapping announcement);
  // Our own vDSO, which is that of every 64-bit process.
  static std::shared_ptr<CodeFile> vdso();

  // False if `file` is not open, or has other content than this had before.
  bool attach(Fd file, std::shared_ptr<const Fd> root);
  void close();
  void drop_symbols() { symbols_.reset(); }
  // Closes the file for good if it was written to.
  void check_content();

  // Loads the symbols on first use.
  CodePlace locate(uint32_t pid, uint64_t file_offset);

  [[nodiscard]] const std::string& dso() const { return dso_; }
  [[nodiscard]] const CodeMapping& announcement() const { return announcement_; }
  [[nodiscard]] const FileVersion& version() const { return version_; }
  [[nodiscard]] bool is_open() const { return source_ != nullptr; }
  [[nodiscard]] bool is_overwritten() const { return overwritten_; }
  [[nodiscard]] bool is_deleted() const;
  [[nodiscard]] bool is_elf() const { return is_elf_; }
  [[nodiscard]] size_t descriptors() const;
  [[nodiscard]] size_t memory_bytes() const { return symbols_ ? symbols_->memory_bytes() : 0; }

  // The cache's bookkeeping.
  struct Use {
    uint64_t last_ns = 0;
    uint64_t checked_ns = 0;
    bool mapped_since_check = false;
    bool reopen_failed = false;
  } use;

 private:
  [[nodiscard]] SymbolTable load_symbols(uint32_t pid) const;

  CodeMapping announcement_;
  std::string dso_;
  FileVersion version_;  // all zero until it is first opened
  std::shared_ptr<const ByteSource> source_;
  std::shared_ptr<const Fd> root_;  // where its debug file may be
  std::optional<SymbolTable> symbols_;
  bool is_elf_ = false;
  bool overwritten_ = false;
};

}  // namespace corebusy
