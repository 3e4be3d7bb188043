#include "symbols/symbolizer.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>

#include "symbols/file_cache.hpp"
#include "symbols/line_finder.hpp"
#include "symbols/process_table.hpp"
#include "symbols/procfs.hpp"
#include "symbols/runtime_hint.hpp"
#include "symbols/untrusted_file.hpp"

namespace corebusy {
namespace {

constexpr size_t max_symbolizer_descriptors = 512;
constexpr int max_fork_depth = 4;
constexpr uint64_t end_of_32_bit_space = uint64_t{1} << 32;

// Perf events and output files need descriptors too.
size_t descriptor_budget() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return max_symbolizer_descriptors;
  return std::min<size_t>(max_symbolizer_descriptors, limit.rlim_cur / 2);
}

}  // namespace

class Symbolizer::State {
 public:
  // The PID's present program. Of an unknown PID, /proc is yet to be read.
  Program& current(uint32_t pid) {
    Program* known = processes.latest(pid);
    return known ? *known : processes.add(pid, {.incomplete_since_ns = kernel_clock_ns()});
  }

  Region region_of(uint32_t pid, const CodeMapping& mapping, uint64_t time_ns) {
    return {.start = mapping.start,
            .end = mapping.start + mapping.length,
            .offset_bias = mapping.file_offset - mapping.start,
            .file = file_of(pid, mapping, time_ns),
            .since_ns = time_ns,
            .image_start = mapping.image_start};
  }

  void complete_from_proc(uint32_t pid, Program& program) {
    const auto incomplete_since_ns = std::exchange(program.incomplete_since_ns, std::nullopt);
    if (!incomplete_since_ns) return;
    const uint64_t now_ns = kernel_clock_ns();
    const std::vector<CodeMapping> mappings = read_code_mappings(pid);
    program.may_have_ended |= mappings.empty();
    if (program.space->empty()) program.read_from_proc_ns = now_ns;
    for (const CodeMapping& mapping : mappings) {
      Region region = region_of(pid, mapping, now_ns);
      region.since_ns = program.space->overlaps(region) ? *incomplete_since_ns : 0;
      program.own_space().add(region);
      if (program.is_sampled) files.prefetch(pid, region);
    }
  }

  // The region is null if nothing is known to have been mapped there at that time.
  std::pair<Program*, const Region*> find(uint32_t pid, uint64_t address, uint64_t time_ns) {
    Program& latest = current(pid);
    Program* program = latest.since_ns <= time_ns ? &latest : processes.at(pid, time_ns);
    if (program == &latest) complete_from_proc(pid, latest);
    return {program, program ? program->space->find(address, time_ns) : nullptr};
  }

  static std::optional<uint64_t> offset_in_file(const Region& region, const SymbolTable* symbols,
                                                uint64_t address) {
    if (region.image_start == 0) return address + region.offset_bias;
    return symbols ? symbols->offset_of_loaded(address - region.image_start) : std::nullopt;
  }

  const std::shared_ptr<JitCode>& jit_of(uint32_t pid, Program& program, int depth = 0) {
    if (program.jit) return program.jit;
    auto jit = std::make_shared<JitCode>(pid, jit_commons);
    // on_fork() links a child to its parent's map. For a fork that we did not see, /proc must tell
    // the parent.
    const auto parent = program.since_ns == 0 && depth < max_fork_depth
                            ? process_folders().forked_from(pid)
                            : std::nullopt;
    if (parent && *parent != pid) jit->inherit_from(jit_of(*parent, current(*parent), depth + 1));
    return program.jit = std::move(jit);
  }

  CodeName generated_name(uint32_t pid, Program& program, uint64_t address) {
    JitCode& jit = *jit_of(pid, program);
    if (jit.hint.empty()) jit.hint = runtime_hint(*program.space);
    return jit.resolve(address);
  }

  CodeName name_in_file(uint32_t pid, Program& program, const Region& region, uint64_t address,
                        uint64_t time_ns) {
    CodeFile* content = files.open(pid, region, time_ns);
    SymbolTable* symbols = content ? content->symbols() : nullptr;
    const CodeFile& file = *region.file;
    const std::string& path = file.announcement().path;
    const std::optional<uint64_t> offset = offset_in_file(region, symbols, address);
    // A memfd holds either a whole program or generated code. Other files may hold the latter too.
    if (!offset || (path.starts_with("/memfd:") && !file.is_elf()) ||
        (file.may_be_generated() && !jit_of(pid, program)->name_at(address).empty())) {
      return generated_name(pid, program, address);
    }
    CodePlace place = symbols ? symbols->locate(*offset) : CodePlace{.file_offset = *offset};
    const bool resolved = !place.function.readable.empty();
    return {.dso = file.dso(),
            .symbol = resolved ? std::move(place.function.readable)
                               : fmt::format("{:#x}", place.file_offset),
            .resolved = resolved,
            .path = std::string(without_deleted_mark(path)),
            .build_id = symbols ? symbols->build_id() : "",
            .address = *offset,
            .linkage_name = std::move(place.function.linkage),
            .source = files.with_lines && place.address != 0 ? lines.find(*content, place.address)
                                                             : SourceFrames()};
  }

 private:
  std::shared_ptr<CodeFile> file_of(uint32_t pid, const CodeMapping& mapping, uint64_t time_ns) {
    if (is_anonymous_memory(mapping.path)) return nullptr;
    // A 32-bit process has another vDSO than ours.
    if (mapping.path == "[vdso]" && mapping.start >= end_of_32_bit_space) return vdso_;
    if (mapping.inode == 0) return std::make_shared<CodeFile>(mapping);
    return files.acquire(pid, mapping, time_ns);
  }

  FileHelper helper_;
  std::shared_ptr<CodeFile> vdso_ = CodeFile::vdso();

 public:
  // Last, because they refer to the members above.
  JitCommons jit_commons{helper_};
  FileCache files{helper_, descriptor_budget()};
  ProcessTable processes;
  LineFinder lines;
};

Symbolizer::Symbolizer() : state_(std::make_unique<State>()) {}
Symbolizer::~Symbolizer() = default;

void Symbolizer::look_up_lines() { state_->files.with_lines = true; }
std::vector<std::string> Symbolizer::take_line_failures() { return state_->lines.take_failures(); }
uint64_t Symbolizer::take_line_cpu_ns() { return state_->lines.take_cpu_ns(); }

void Symbolizer::watch(uint32_t pid) {
  Program& program = state_->current(pid);
  state_->complete_from_proc(pid, program);
  program.is_sampled = true;
  for (const Region& region : program.space->regions()) state_->files.prefetch(pid, region);
  if (program.space->may_have_generated_code()) state_->jit_of(pid, program)->prepare();
}

bool Symbolizer::on_fork(uint32_t parent, uint32_t child, uint64_t time_ns) {
  const Program* earlier = state_->processes.latest(child);
  const bool is_reused = earlier != nullptr;
  // A sample can be announced before the fork is.
  const bool is_sampled = is_reused && earlier->is_sampled && earlier->read_from_proc_ns > time_ns;
  Program& forker = state_->current(parent);
  state_->complete_from_proc(parent, forker);
  Program forked{.since_ns = time_ns,
                 .space = forker.space,
                 .executable = forker.executable,
                 .is_sampled = is_sampled};
  if (forker.space->empty()) forked.incomplete_since_ns = time_ns;
  if (forker.space->may_have_generated_code()) {
    forked.jit = std::make_shared<JitCode>(child, state_->jit_commons);
    forked.jit->inherit_from(state_->jit_of(parent, forker));
  }
  state_->processes.add(child, std::move(forked));
  return is_reused;
}

void Symbolizer::on_exec(uint32_t pid, uint64_t time_ns) {
  Program next{.since_ns = time_ns, .awaits_executable = true};
  if (Program* previous = state_->processes.latest(pid)) {
    next.is_sampled = previous->is_sampled;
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
  if (region.file && std::exchange(program.awaits_executable, false)) {
    program.executable = region.file;
  }
  const Region* covered = region.file ? nullptr : program.space->find(region.start, time_ns);
  if (covered != nullptr && covered->file) {
    // The program has moved its code onto huge pages. A library may have been unloaded instead,
    // which only /proc can tell.
    if (covered->file == program.executable && region.end <= covered->end) return false;
    if (!program.incomplete_since_ns) program.incomplete_since_ns = time_ns;
  }
  const bool covers_other_code = program.own_space().add(region);
  if (program.is_sampled) {
    state_->files.prefetch(pid, region);
    if (program.space->may_have_generated_code()) state_->jit_of(pid, program)->prepare();
  }
  return covers_other_code;
}

void Symbolizer::on_exit(uint32_t pid) {
  if (Program* program = state_->processes.latest(pid)) program->may_have_ended = true;
}

void Symbolizer::on_events_lost(uint64_t time_ns) {
  state_->processes.for_each([&](uint32_t /*pid*/, Program& program) {
    if (!program.incomplete_since_ns) program.incomplete_since_ns = time_ns;
  });
}

CodeName Symbolizer::resolve(uint32_t pid, uint64_t address, uint64_t time_ns) {
  const auto [program, region] = state_->find(pid, address, time_ns);
  if (region == nullptr) return {"[unknown]", "[unknown]", false};
  if (!region->file) return state_->generated_name(pid, *program, address);
  return state_->name_in_file(pid, *program, *region, address, time_ns);
}

std::optional<CodeId> Symbolizer::code_id(uint32_t pid, uint64_t address, uint64_t time_ns) {
  const Region* region = state_->find(pid, address, time_ns).second;
  if (region == nullptr || !region->file || region->image_start != 0) return std::nullopt;
  // The id is the CodeFile's address in memory. The cache keeps each file that has an inode, so no
  // other CodeFile can get that address meanwhile.
  const CodeFile* content = state_->files.open(pid, *region, time_ns);
  if (content == nullptr || !content->is_elf() || content->announcement().inode == 0)
    return std::nullopt;
  return CodeId{reinterpret_cast<uintptr_t>(content), address + region->offset_bias};
}

CodeRule Symbolizer::rule_at(uint32_t pid, uint64_t address, uint64_t time_ns) {
  static const FrameRule undescribed;
  static const FrameRule unreadable{FrameRule::Kind::Unreadable};
  const Region* region = state_->find(pid, address, time_ns).second;
  if (region == nullptr) return {};
  CodeFile* content = region->file ? state_->files.open(pid, *region, time_ns) : nullptr;
  SymbolTable* symbols = content ? content->symbols() : nullptr;
  // The file cannot be read. Its code may keep no frame pointer, and following one then would skip
  // callers unnoticed.
  if (!symbols && region->file && !region->file->may_be_generated()) return {&unreadable};
  const auto offset = State::offset_in_file(*region, symbols, address);
  const FrameRule* rule = symbols && offset ? symbols->frame_rule_at(*offset) : nullptr;
  if (rule == nullptr) return {.rule = &undescribed, .is_generated = true};
  const std::string& name = content->dso();
  return {.rule = rule, .is_python = name.starts_with("python") || name.starts_with("libpython")};
}

std::vector<LateName> Symbolizer::refresh_jit_maps() {
  std::vector<LateName> names;
  state_->jit_commons.round++;
  state_->processes.for_each([&](uint32_t pid, Program& program) {
    if (!program.jit) return;
    if (program.jit->is_following() &&
        (&program != state_->processes.latest(pid) || is_gone(pid, program.may_have_ended))) {
      program.jit->finish();
    }
    program.jit->refresh(names);
  });
  // The next samples may be of code that is yet to be generated.
  state_->jit_commons.round++;
  return names;
}

void Symbolizer::forget_before(uint64_t time_ns) {
  state_->processes.forget_before(time_ns);
  state_->files.release_idle(time_ns);
  state_->lines.release_idle();
}

}  // namespace corebusy
