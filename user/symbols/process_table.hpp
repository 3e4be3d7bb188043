#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "symbols/address_space.hpp"
#include "symbols/jit_code.hpp"

namespace corebusy {

// What a PID meant from one fork or exec to the next.
struct Program {
  uint64_t since_ns = 0;
  // Shared with its parent and its children until one of them maps something.
  std::shared_ptr<AddressSpace> space = std::make_shared<AddressSpace>();
  std::shared_ptr<JitCode> jit;
  // The first file that an exec maps. Unlike a library, it is never unloaded.
  std::shared_ptr<CodeFile> executable;
  bool awaits_executable = false;
  bool is_sampled = false;
  // Set if mappings may be missing: from then on, /proc knows better.
  std::optional<uint64_t> incomplete_since_ns;
  uint64_t read_from_proc_ns = 0;
  bool may_have_ended = false;
  std::optional<uint64_t> found_gone_ns;

  AddressSpace& own_space() {
    if (space.use_count() > 1) space = std::make_shared<AddressSpace>(*space);
    return *space;
  }
};

// The programs of each PID, oldest first.
class ProcessTable {
 public:
  Program& add(uint32_t pid, Program program);
  // Null if the PID is unknown.
  Program* latest(uint32_t pid);
  // Null if nothing is known of the PID at that time.
  Program* at(uint32_t pid, uint64_t time_ns);
  void forget_before(uint64_t time_ns);

  template <typename Visit>
  void for_each(Visit visit) {
    for (auto& [pid, programs] : programs_) {
      for (Program& program : programs) visit(pid, program);
    }
  }

 private:
  std::unordered_map<uint32_t, std::vector<Program>> programs_;
  uint64_t last_census_ns_ = 0;
};

}  // namespace corebusy
