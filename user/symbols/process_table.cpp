#include "symbols/process_table.hpp"

#include <algorithm>

#include "symbols/procfs.hpp"

namespace corebusy {
namespace {

// An exit can go unannounced, so every process is looked up now and then.
constexpr uint64_t census_interval_ns = 10'000'000'000;

}  // namespace

Program& ProcessTable::add(uint32_t pid, Program program) {
  std::vector<Program>& programs = programs_[pid];
  programs.reserve(2);  // most forks are followed by an exec
  return programs.emplace_back(std::move(program));
}

Program* ProcessTable::latest(uint32_t pid) {
  const auto found = programs_.find(pid);
  return found == programs_.end() ? nullptr : &found->second.back();
}

Program* ProcessTable::at(uint32_t pid, uint64_t time_ns) {
  const auto found = programs_.find(pid);
  if (found == programs_.end()) return nullptr;
  std::vector<Program>& programs = found->second;
  const auto match = std::find_if(programs.rbegin(), programs.rend(), [&](const Program& program) {
    return program.since_ns <= time_ns;
  });
  return match == programs.rend() ? nullptr : &*match;
}

void ProcessTable::forget_before(uint64_t time_ns) {
  const bool census = time_ns >= last_census_ns_ + census_interval_ns;
  if (census) last_census_ns_ = time_ns;
  for (auto entry = programs_.begin(); entry != programs_.end();) {
    auto& [pid, programs] = *entry;
    const auto superseding = std::find_if(programs.begin() + 1, programs.end(),
                                          [&](const Program& p) { return p.since_ns > time_ns; });
    programs.erase(programs.begin(), superseding - 1);
    for (Program& program : programs) program.space->forget_before(time_ns);

    // Other threads can outlive the main one, so what counts is when the process was found gone,
    // not when its exit was announced.
    Program& last = programs.back();
    if (!last.found_gone_ns && (census || last.may_have_ended) &&
        is_gone(pid, last.may_have_ended)) {
      last.found_gone_ns = kernel_clock_ns();
    }
    const bool evict = last.found_gone_ns && *last.found_gone_ns < time_ns;
    entry = evict ? programs_.erase(entry) : std::next(entry);
  }
}

}  // namespace corebusy
