#include "symbols/symbolizer.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "base/clock.hpp"
#include "symbols/file_cache.hpp"
#include "symbols/process_table.hpp"
#include "symbols/procfs.hpp"

namespace corebusy {
namespace {

constexpr size_t max_symbolizer_descriptors = 512;
constexpr uint64_t end_of_32_bit_space = uint64_t{1} << 32;

// Perf events and output files need descriptors too.
size_t descriptor_budget() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return max_symbolizer_descriptors;
  return std::min<size_t>(max_symbolizer_descriptors, limit.rlim_cur / 2);
}

bool is_anonymous_memory(std::string_view path) {
  constexpr std::array<std::string_view, 7> prefixes = {
      "//anon", "[anon", "[heap]", "[stack", "/dev/zero", "/anon_hugepage", "/SYSV"};
  return path.empty() || std::ranges::any_of(prefixes, [&](std::string_view prefix) {
           return path.starts_with(prefix);
         });
}

}  // namespace

class Symbolizer::State {
 public:
  // The PID's present program. Of an unknown PID, /proc is yet to be read.
  Program& current(uint32_t pid) {
    Program* known = processes.latest(pid);
    return known ? *known : processes.add(pid, {.incomplete_since_ns = clock_ns()});
  }

  Region region_of(uint32_t pid, const CodeMapping& mapping, uint64_t time_ns) {
    return {.start = mapping.start,
            .end = mapping.start + mapping.length,
            .offset_bias = mapping.file_offset - mapping.start,
            .file = file_of(pid, mapping, time_ns),
            .since_ns = time_ns};
  }

  void complete_from_proc(uint32_t pid, Program& program) {
    const auto incomplete_since_ns = std::exchange(program.incomplete_since_ns, std::nullopt);
    if (!incomplete_since_ns) return;
    const uint64_t now_ns = clock_ns();
    const std::vector<CodeMapping> mappings = read_code_mappings(pid);
    program.may_have_ended |= mappings.empty();
    if (program.space->empty()) program.read_from_proc_ns = now_ns;
    for (const CodeMapping& mapping : mappings) {
      Region region = region_of(pid, mapping, now_ns);
      region.since_ns = program.space->overlaps(region) ? *incomplete_since_ns : 0;
      program.own_space().add(region);
    }
  }

  JitCode& jit_of(uint32_t pid, Program& program) {
    if (!program.jit) program.jit = std::make_unique<JitCode>(pid, directories_, jit_usage_);
    return *program.jit;
  }

 private:
  std::shared_ptr<CodeFile> file_of(uint32_t pid, const CodeMapping& mapping, uint64_t time_ns) {
    if (is_anonymous_memory(mapping.path)) return nullptr;
    // A 32-bit process has another vDSO than ours.
    if (mapping.path == "[vdso]" && mapping.start >= end_of_32_bit_space) return vdso_;
    if (mapping.inode == 0) return std::make_shared<CodeFile>(mapping);
    auto file = files.acquire(pid, mapping, time_ns);
    // A memfd holds either a whole program or generated code.
    return mapping.path.starts_with("/memfd:") && !file->is_elf() ? nullptr : file;
  }

  DirectoryPool directories_{descriptor_budget() / 4};
  JitUsage jit_usage_;
  std::shared_ptr<CodeFile> vdso_ = CodeFile::vdso();

 public:
  // Last, because they refer to the members above.
  FileCache files{directories_, descriptor_budget() - descriptor_budget() / 4};
  ProcessTable processes;
};

Symbolizer::Symbolizer() : state_(std::make_unique<State>()) {}
Symbolizer::~Symbolizer() = default;

void Symbolizer::watch(uint32_t pid) {
  Program& program = state_->current(pid);
  state_->complete_from_proc(pid, program);
  if (program.space->has_generated_code()) state_->jit_of(pid, program);
}

bool Symbolizer::on_fork(uint32_t parent, uint32_t child, uint64_t time_ns) {
  const bool is_reused = state_->processes.latest(child) != nullptr;
  Program& forker = state_->current(parent);
  state_->complete_from_proc(parent, forker);
  Program forked{.since_ns = time_ns, .forked_ns = time_ns, .space = forker.space};
  if (forker.space->empty()) forked.incomplete_since_ns = time_ns;
  state_->processes.add(child, std::move(forked));
  return is_reused;
}

void Symbolizer::on_exec(uint32_t pid, uint64_t time_ns) {
  Program next{.since_ns = time_ns};
  if (Program* previous = state_->processes.latest(pid)) {
    next.forked_ns = previous->forked_ns;
    // If /proc was read after the exec, it showed the new program.
    if (previous->read_from_proc_ns > time_ns) previous->space = std::make_shared<AddressSpace>();
  }
  state_->processes.add(pid, std::move(next));
}

bool Symbolizer::on_map(uint32_t pid, const CodeMapping& mapping, uint64_t time_ns) {
  if (mapping.start + mapping.length <= mapping.start) return false;
  Program& program = state_->current(pid);
  if (program.space->is_full()) {
    program.space = std::make_shared<AddressSpace>();
    program.incomplete_since_ns = time_ns;
  }
  const Region region = state_->region_of(pid, mapping, time_ns);
  if (!region.file) state_->jit_of(pid, program);
  return program.own_space().add(region);
}

void Symbolizer::on_exit(uint32_t pid) {
  if (Program* program = state_->processes.latest(pid)) program->may_have_ended = true;
}

void Symbolizer::on_events_lost(uint64_t time_ns) {
  state_->processes.for_each([&](Program& program) {
    if (!program.incomplete_since_ns) program.incomplete_since_ns = time_ns;
  });
}

CodeName Symbolizer::resolve(uint32_t pid, uint64_t address, uint64_t time_ns) {
  Program& current = state_->current(pid);
  Program* program = state_->processes.at(pid, time_ns);
  if (program == &current) state_->complete_from_proc(pid, current);
  const Region* region = program ? program->space->find(address, time_ns) : nullptr;
  if (region == nullptr) return {"[unknown]", "[unknown]", false};
  if (!region->file) return state_->jit_of(pid, *program).resolve(address);

  const uint64_t file_offset = address + region->offset_bias;
  auto [name, offset] = state_->files.locate(pid, *region, file_offset);
  const bool resolved = !name.empty();
  return {.dso = region->file->dso(),
          .symbol = resolved ? std::move(name) : fmt::format("{:#x}", offset),
          .resolved = resolved,
          .path = region->file->announcement().path,
          .address = file_offset};
}

uint64_t Symbolizer::process_start(uint32_t pid, uint64_t time_ns) const {
  const Program* program = state_->processes.at(pid, time_ns);
  return program ? program->forked_ns : 0;
}

std::vector<LateName> Symbolizer::refresh_jit_maps() {
  std::vector<LateName> names;
  state_->processes.for_each([&](Program& program) {
    if (program.jit) program.jit->refresh(names);
  });
  return names;
}

void Symbolizer::forget_before(uint64_t time_ns) {
  state_->processes.forget_before(time_ns);
  state_->files.release_idle(time_ns);
}

}  // namespace corebusy
