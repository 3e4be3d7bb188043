#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/activity.hpp"
#include "model/task.hpp"

namespace corebusy {

// A function as reports show it. All its addresses are one frame.
struct Frame {
  std::string dso;
  std::string symbol;
  bool kernel = false;
  bool resolved = false;
  bool generated = false;
  bool inlined = false;
  uint32_t origin = 0;  // an index into Report::origins, for a format that keeps them

  auto operator<=>(const Frame&) const = default;
};

// Where a frame's code came from. What is unknown is empty or 0.
struct Origin {
  std::string path;
  std::string build_id;
  std::string linkage_name;
  std::string file;
  uint32_t line = 0;

  auto operator<=>(const Origin&) const = default;
};

// The code that one window's samples were in. Entries refer to each other by index.
struct CodeTables {
  // Room for 1,024 user frames and the kernel's, with a dozen functions inlined into each.
  static constexpr size_t deepest_stack = 16384;

  // A file, a part of the kernel, or the code that one process generated.
  struct Mapping {
    std::string name;  // as reports show it, such as "libc.so.6"
    std::string path;
    std::string build_id;  // in hex
    bool kernel = false;
    bool generated = false;  // by a JIT compiler, which may name the code later
    std::string hint;        // how to make that compiler give names

    auto operator<=>(const Mapping&) const = default;
  };

  struct Function {
    std::string name;          // a placeholder such as "0x1a2b" unless it is resolved
    std::string linkage_name;  // as in the symbol table; empty if `name` is the same
    bool resolved = false;
    std::string file;  // of its locations' lines; a function that spans files has an entry for each

    auto operator<=>(const Function&) const = default;
  };

  struct Location {
    uint32_t mapping = 0;
    uint32_t function = 0;
    // The offset in the file, or the virtual address of generated code. Summed samples share one
    // of their function's addresses. It is 0 in the kernel, whose layout a recording must not
    // give away, and in version 1 recordings.
    uint64_t address = 0;
    uint32_t line = 0;     // 0 is unknown
    bool inlined = false;  // into the next location of the stack

    auto operator<=>(const Location&) const = default;
  };

  struct Stack {
    std::vector<uint32_t> locations;  // innermost first; never empty

    auto operator<=>(const Stack&) const = default;
  };

  std::vector<Mapping> mappings;
  std::vector<Function> functions;
  std::vector<Location> locations;
  std::vector<Stack> stacks;

  // The innermost location that is not inlined: that of the symbol in which the sample fell.
  [[nodiscard]] uint32_t leaf_index(uint32_t stack) const;
  [[nodiscard]] const Location& leaf_of(uint32_t stack) const {
    return locations[leaf_index(stack)];
  }
  [[nodiscard]] Frame frame_of(const Location& location) const;
  // Such as "app.cpp:10"; empty if it is unknown.
  [[nodiscard]] std::string line_of(const Location& location) const;
};

// Fills CodeTables. Each function returns an index, which is the same for equal values.
class CodeTablesBuilder {
 public:
  uint32_t location(CodeTables::Mapping mapping, CodeTables::Function function, uint64_t address,
                    uint32_t line = 0, bool inlined = false);
  // One location for the whole function or line, at the first address given. With a location for
  // each instruction, a real program's recording is over three times the size.
  uint32_t shared_location(CodeTables::Mapping mapping, CodeTables::Function function,
                           uint64_t address, uint32_t line = 0, bool inlined = false);
  // For code of which only the name is known.
  uint32_t location(Frame frame);
  uint32_t stack(std::vector<uint32_t> locations);
  // Leaves the builder empty.
  CodeTables take();

 private:
  std::map<CodeTables::Mapping, uint32_t> mappings_;
  std::map<CodeTables::Function, uint32_t> functions_;
  std::map<CodeTables::Location, uint32_t> locations_;
  std::map<CodeTables::Location, uint32_t> shared_;  // by all but the address
  std::map<CodeTables::Stack, uint32_t> stacks_;
};

// One sample, or all those of one place in the code.
struct CodeWindow {
  Task task;
  int cpu = -1;
  uint32_t stack = 0;  // an index into the stacks of Window::tables
  uint64_t samples = 0;
  uint64_t weight_ns = 0;     // the CPU time that the samples stand for
  uint64_t interval_ns = 0;   // their intervals, without long idle gaps
  uint64_t unix_time_ns = 0;  // of a single sample
  Activity activity;          // its events are empty unless they were chosen
  uint64_t occurrences = 0;   // of Run::sample_on, that the samples stand for
};

// Generated code that got its name after it was sampled, in this window or an earlier one.
struct Renaming {
  std::string dso;
  std::string placeholder;
  std::string symbol;
};

}  // namespace corebusy
