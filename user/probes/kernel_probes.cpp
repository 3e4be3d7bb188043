#include "probes/kernel_probes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "probes/hook_code.hpp"
#include "probes/side_by_side.hpp"

namespace corebusy {

KernelProbes::KernelProbes(ProbeConfig config) : config_(std::move(config)) {
  std::ranges::copy("%ps", config_.settings.symbol_format);
  // Some kernels refuse the helper that gives a counter's times, and only a load tells.
  config_.settings.has_counter_times = true;
  try {
    start();
  } catch (const LoadError& error) {
    if (error.code() != EINVAL) throw;
    config_.settings.has_counter_times = false;
    start();
  }
}

// Of two hooks on one tracepoint, taking off the older first would wait 50 ms in the kernel.
void KernelProbes::Links::clear() {
  while (!fds.empty()) fds.pop_back();
}

void KernelProbes::start() {
  links_.clear();
  hooks_.clear();
  maps_.clear();
  make_maps();
  globals().generation = 1;
  globals().is_finding_family = config_.settings.filter_tasks && !config_.settings.select_children;
  for (const int id : config_.selected) cpu(id).selected = 1;
  if (config_.settings.select_children || config_.settings.in_pid_namespace)
    run_program(load({"meet_loader"}), {});
  start_hooks();
}

void KernelProbes::make_maps() {
  for (const MapSpec& spec : maps_for(config_)) {
    Map& map = maps_.emplace_back(Map{spec, make_map(spec.name, spec.shape)});
    if ((spec.shape.flags & BPF_F_MMAPABLE) == 0) continue;
    map.memory = Mapping(map.fd.get(), spec.shape.value_size * spec.shape.entries);
    if (!map.memory) throw system_error("cannot map a BPF array");
  }
  // The verifier takes what a frozen map holds for constants.
  const int settings = map_fd("settings");
  const uint32_t only_entry = 0;
  if (bpf_map_update_elem(settings, &only_entry, &config_.settings, BPF_ANY) != 0 ||
      bpf_map_freeze(settings) != 0) {
    throw LoadError(errno);
  }
}

void KernelProbes::start_hooks() {
  std::vector<size_t> group_starts{0};
  for (const std::vector<HookSpec>& group : hooks_for(config_)) {
    for (const HookSpec& spec : group) hooks_.push_back({spec});
    group_starts.push_back(hooks_.size());
  }
  // The verifier takes most of the start-up time, and can check several programs at once.
  run_side_by_side(group_starts.size() - 1, [&](size_t group) {
    for (size_t i = group_starts[group]; i < group_starts[group + 1]; i++) start_hook(hooks_[i]);
  });
}

void KernelProbes::start_hook(Hook& hook) {
  hook.program = load(hook.spec);
  // A first reading, so that even the shortest run has a clock. Once the program is attached, a
  // run of ours could nest with the kernel's.
  if (hook.spec.name == "clock_probe") {
    for (const int id : config_.selected) {
      for (int tries = 0; tries < 4 && cpu(id).probe.accepted == 0; tries++) {
        if (run_program(hook.program, {}, id) < 0) break;
      }
    }
  }
  for (const char* tracepoint : hook.spec.tracepoints) {
    const std::scoped_lock lock(links_.mutex);
    Fd link(bpf_raw_tracepoint_open(tracepoint, hook.program.get()));
    if (!link && errno == ENOENT && hook.spec.is_optional) continue;
    if (!link) throw system_error(fmt::format("cannot attach to the {} tracepoint", tracepoint));
    links_.fds.push_back(std::move(link));
    hook.is_attached = true;
  }
}

Fd KernelProbes::load(const HookSpec& hook) const {
  const auto reference = [&](std::string_view name) {
    return MapReference{map_fd(name), name == "settings" || name == "globals"};
  };
  return load_program(hook.name, hook.type, code_of_hook(hook.name, config_.settings, reference),
                      config_.thread_scan_id);
}

const KernelProbes::Map* KernelProbes::find_map(std::string_view name) const {
  const auto found = std::ranges::find(maps_, name, [](const Map& map) { return map.spec.name; });
  return found == maps_.end() ? nullptr : &*found;
}

const KernelProbes::Hook* KernelProbes::find_hook(std::string_view name) const {
  const auto found =
      std::ranges::find(hooks_, name, [](const Hook& hook) { return hook.spec.name; });
  return found == hooks_.end() ? nullptr : &*found;
}

int KernelProbes::map_fd(std::string_view name) const {
  const Map* map = find_map(name);
  return map != nullptr ? map->fd.get() : -1;
}

int KernelProbes::sampler_fd() const {
  const bool on_tracepoint = config_.sampler == ProbeConfig::Sampler::Tracepoint;
  return find_hook(on_tracepoint ? "on_tracepoint" : "on_sample")->program.get();
}

bool KernelProbes::observes_nmis() const {
  const Hook* hook = find_hook(config_.nmi_detail ? "on_nmi_handler" : "on_nmi");
  return hook != nullptr && hook->is_attached;
}

bool KernelProbes::is_compiled() const {
  return program_info(hooks_.front().program.get()).jited_prog_len > 0;
}

void KernelProbes::set_counter(int cpu, int slot, int perf_fd) {
  const int index = cpu * CB_MAX_COUNTERS + slot;
  if (perf_fd < 0) {
    bpf_map_delete_elem(map_fd("counters"), &index);
  } else if (bpf_map_update_elem(map_fd("counters"), &index, &perf_fd, BPF_ANY) != 0) {
    throw system_error(fmt::format("cannot hand a counter on CPU {} to BPF", cpu));
  }
}

// The hook on births may list the same PID meanwhile, which the second bit has room for.
void KernelProbes::select_processes(std::span<const int> pids) {
  for (const uint32_t pid : pids) {
    if (pid > config_.highest_pid) continue;
    std::atomic_ref(memory<uint64_t>("family")[pid / CB_PIDS_PER_WORD]) |=
        uint64_t{1} << pid % CB_PIDS_PER_WORD * 2;
  }
  std::atomic_ref(globals().generation)++;
}

bool KernelProbes::edge(int cpu, unsigned flags) {
  const Hook* hook = find_hook(edge_hook(config_));
  const int result = run_program(hook->program, {flags}, cpu);
  if (result < 0 && result != -ENXIO)
    throw system_error(fmt::format("cannot read CPU {}", cpu), -result);
  return result >= 0;
}

void KernelProbes::probe_clock(int cpu) {
  if (!unattached_probe_) unattached_probe_ = load({"clock_probe"});
  run_program(unattached_probe_, {}, cpu);
}

template <typename Key, typename Row>
void KernelProbes::drain(std::string_view name,
                         const std::function<void(const Key&, const Row&)>& take) const {
  constexpr uint32_t batch = 256;  // far more than one hash bucket holds
  const Map& map = *find_map(name);
  const size_t key_size = map.spec.shape.key_size;
  const size_t row_size = map.spec.shape.value_size;
  const auto keys = std::make_unique_for_overwrite<char[]>(batch * key_size);
  const auto rows = std::make_unique_for_overwrite<char[]>(batch * row_size);
  Key key{};
  Row row{};
  uint32_t position = 0;
  for (int error = 0; error != -ENOENT;) {
    uint32_t count = batch;
    error = bpf_map_lookup_and_delete_batch(map.fd.get(), &position, &position, keys.get(),
                                            rows.get(), &count, nullptr);
    if (error != 0 && error != -ENOENT) throw system_error("cannot read a BPF map", -error);
    for (uint32_t i = 0; i < count; i++) {
      std::memcpy(&key, &keys[i * key_size], key_size);
      std::memcpy(&row, &rows[i * row_size], row_size);
      take(key, row);
    }
  }
}

void KernelProbes::drain_tasks(unsigned bank, const TaskRowReader& take) {
  if (config_.task_rows > 0) drain(bank != 0 ? "task_rows_1" : "task_rows_0", take);
}

void KernelProbes::drain_samples(unsigned bank, const SampleRowReader& take) {
  drain(bank != 0 ? "sample_rows_1" : "sample_rows_0", take);
}

std::vector<cb_absentee> KernelProbes::scan_threads() {
  if (!thread_scan_) thread_scan_ = link_iterator(find_hook("scan_thread")->program);
  const std::string bytes = run_iterator(thread_scan_);
  std::vector<cb_absentee> found(bytes.size() / sizeof(cb_absentee));
  bytes.copy(reinterpret_cast<char*>(found.data()), found.size() * sizeof(cb_absentee));
  return found;
}

void KernelProbes::drain_culprits(
    const std::function<void(const cb_culprit_key&, const cb_culprit&)>& take) {
  const uint64_t bank = std::atomic_ref(globals().culprit_bank).fetch_xor(1);
  if (config_.culprits > 0) drain(bank != 0 ? "culprits_1" : "culprits_0", take);
}

void KernelProbes::prepare_symbols() {
  if (address_namer_ || kallsyms_) return;
  try {
    address_namer_ = load({"name_address"});
  } catch (const LoadError&) {  // its helper came with Linux 5.13
    kallsyms_.emplace();
  }
}

std::string KernelProbes::kernel_symbol(uint64_t address) {
  prepare_symbols();
  if (kallsyms_) return kallsyms_->name_at(address);
  if (run_program(address_namer_, {address}) < 0) return "";
  const std::string_view name = globals().symbol;
  return std::string(name.starts_with("0x") ? "" : name);
}

void KernelProbes::count_runs() {
  run_statistics_ = Fd(bpf_enable_stats(BPF_STATS_RUN_TIME));
  if (!run_statistics_) throw system_error("--self-cost needs root or CAP_SYS_ADMIN");
}

std::vector<ProgramCost> KernelProbes::program_costs() const {
  std::vector<ProgramCost> costs;
  costs.reserve(hooks_.size());
  for (const Hook& hook : hooks_)
    costs.push_back({std::string(hook.spec.name), cost_of_program(hook.program.get())});
  return costs;
}

uint64_t KernelProbes::missed_runs() const {
  uint64_t missed = 0;
  for (const char* name : {"on_nmi", "on_nmi_handler", "on_switch", "on_timed_switch", "on_wake_up",
                           "on_new_task", "on_rename", "on_task_exit", "on_task_free"}) {
    if (const Hook* hook = find_hook(name))
      missed += program_info(hook->program.get()).recursion_misses;
  }
  return missed;
}

}  // namespace corebusy
