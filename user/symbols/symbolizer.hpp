#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "symbols/frame_rule.hpp"

#include "symbols/source_frame.hpp"

namespace corebusy {

// An executable mapping, as the kernel announces it.
struct CodeMapping {
  uint64_t start = 0;
  uint64_t length = 0;
  uint64_t file_offset = 0;
  uint32_t device_major = 0;
  uint32_t device_minor = 0;
  uint64_t inode = 0;
  uint64_t inode_generation = 0;  // 0 when unknown
  std::string path;               // as the process sees it, or "//anon", "[vdso]" and the like
  // Set if this is anonymous memory within a loaded file: where the file's first page is.
  uint64_t image_start = 0;
  uint64_t mount_namespace = 0;  // a hash of its name; 0 when unknown
};

struct CodeName {
  std::string dso;
  std::string symbol;  // "0x1a2b", the offset in the file, when it is not resolved
  bool resolved = false;
  bool generated = false;
  std::string path;      // of the file, as the process sees it
  std::string build_id;  // in hex; empty if the file has none
  uint64_t address = 0;  // the offset in the file, or the virtual address of generated code
  // As in the symbol table; empty if `symbol` is the same. Rows need not tell these apart: the
  // symbol of an overloaded C++ function has its parameters.
  std::string linkage_name;
  std::string hint;     // for generated code without a name: the runtime's switch that gives names
  SourceFrames source;  // empty unless lines are looked up, and found
};

// One byte of one file's content.
struct CodeId {
  uintptr_t file;
  uint64_t offset;

  bool operator==(const CodeId&) const = default;
  struct Hash {
    size_t operator()(const CodeId& id) const noexcept { return id.file + id.offset; }
  };
};

// A name that a JIT compiler published after its code had been sampled.
struct LateName {
  std::string dso;
  std::string placeholder;
  std::string symbol;
};

// Names user-space addresses, also those of processes that are gone by the time it is asked.
// PIDs are those of our namespace and times are the kernel's monotonic clock, in order.
class Symbolizer {
 public:
  Symbolizer();
  ~Symbolizer();
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;

  // Makes resolve() give source lines and inlined functions too. Call it before all else.
  void look_up_lines();
  // The files whose lines could not be read since the last call.
  std::vector<std::string> take_line_failures();
  // The CPU time that looking up lines took in another process since the last call.
  uint64_t take_line_cpu_ns();

  // The process has been sampled: secures what its names will need before it can end. Cheap if
  // it is known already.
  void watch(uint32_t pid);
  // True if the PID had another holder a moment ago.
  bool on_fork(uint32_t parent, uint32_t child, uint64_t time_ns);
  void on_exec(uint32_t pid, uint64_t time_ns);
  // True if the mapping covers other code, so that one address has two meanings.
  bool on_map(uint32_t pid, const CodeMapping& mapping, uint64_t time_ns);
  // The main thread has ended. Other threads may outlive it.
  void on_exit(uint32_t pid);
  // Some of the above were dropped, so what is known of live processes may be stale.
  void on_events_lost(uint64_t time_ns);

  CodeName resolve(uint32_t pid, uint64_t address, uint64_t time_ns);
  // Equal for the same byte of the same file in any process, and far cheaper than its name. Nothing
  // for generated or unknown code. Valid until forget_before().
  std::optional<CodeId> code_id(uint32_t pid, uint64_t address, uint64_t time_ns);
  // How to find the caller of the code at that address.
  CodeRule rule_at(uint32_t pid, uint64_t address, uint64_t time_ns);

  // Rereads the JIT maps that grew, and returns the placeholders that now have names.
  std::vector<LateName> refresh_jit_maps();
  // No later question will be about a time before `time_ns`.
  void forget_before(uint64_t time_ns);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace corebusy
