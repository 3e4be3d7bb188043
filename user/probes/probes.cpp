#include "probes/probes.hpp"

#include <bpf/bpf.h>
#include <fmt/format.h>

#include <atomic>
#include <cstring>

#include "base/error.hpp"
#include "corebusy_bpf.skel.h"
#include "probes/bpf_objects.hpp"

namespace corebusy {
namespace {

// Returns the program's result, or a negative error. A negative CPU means wherever we are.
int run_program(const bpf_program* program, std::array<uint64_t, 2> arguments, int cpu = -1) {
  bpf_test_run_opts run{};
  run.sz = sizeof(run);
  run.ctx_in = arguments.data();
  run.ctx_size_in = sizeof(arguments);
  run.flags = cpu >= 0 ? BPF_F_TEST_RUN_ON_CPU : 0;
  run.cpu = std::max(cpu, 0);
  const int error = bpf_prog_test_run_opts(bpf_program__fd(program), &run);
  return error < 0 ? error : static_cast<int>(run.retval);
}

template <typename Key, typename Row>
void drain_map(const bpf_map* map, const std::function<void(const Key&, const Row&)>& take) {
  constexpr uint32_t batch = 256;  // far more than one hash bucket holds
  const size_t row_size = bpf_map__value_size(map);
  const auto keys = std::make_unique_for_overwrite<Key[]>(batch);
  const auto rows = std::make_unique_for_overwrite<char[]>(batch * row_size);
  Row row{};
  uint32_t position = 0;
  for (int error = 0; error != -ENOENT;) {
    uint32_t count = batch;
    error = bpf_map_lookup_and_delete_batch(bpf_map__fd(map), &position, &position, keys.get(),
                                            rows.get(), &count, nullptr);
    if (error != 0 && error != -ENOENT) throw system_error("cannot read a BPF map", -error);
    for (uint32_t i = 0; i < count; i++) {
      std::memcpy(&row, &rows[i * row_size], row_size);
      take(keys[i], row);
    }
  }
}

}  // namespace

Probes::Probes(ProbeConfig config)
    : config_(std::move(config)),
      programs_(load_programs(config_)),
      cpus_(map_array(programs_->maps.cpus)) {
  if (config_.nmi_detail) nmi_banks_ = map_array(programs_->maps.nmi_banks);
  for (const auto& [slot, program] : {std::pair(CB_PROBE_PROGRAM, programs_->progs.clock_probe),
                                      std::pair(CB_CHARGE_PROGRAM, programs_->progs.on_switch)}) {
    const int fd = bpf_program__fd(program);
    if (fd >= 0 &&
        bpf_map_update_elem(bpf_map__fd(programs_->maps.long_programs), &slot, &fd, BPF_ANY) != 0) {
      throw system_error("cannot link the BPF programs");
    }
  }
  if (bpf_program__autoload(programs_->progs.meet_loader))
    run_program(programs_->progs.meet_loader, {});
  attach_hooks();
}

bool Probes::attach(const bpf_program* program, const char* tracepoint, bool optional) {
  if (!bpf_program__autoload(program)) return false;
  Fd link(bpf_raw_tracepoint_open(tracepoint, bpf_program__fd(program)));
  if (!link && errno == ENOENT && optional) return false;
  if (!link) throw system_error(fmt::format("cannot attach to the {} tracepoint", tracepoint));
  links_.push_back(std::move(link));
  return true;
}

void Probes::attach_hooks() {
  const auto& programs = programs_->progs;
  attach(programs.on_cpu_idle, "cpu_idle");
  attach(programs.on_timer, "hrtimer_expire_entry");
  attach(programs.on_irq_exit, "hrtimer_expire_exit");
  attach(programs.on_irq_entry, "irq_handler_entry");
  attach(programs.on_irq_exit, "irq_handler_exit");
  if (!attach(programs.on_soft_entry, "softirq_entry"))
    attach(programs.on_irq_entry, "softirq_entry");
  attach(programs.on_soft_exit, "softirq_exit");
  observes_nmis_ =
      attach(config_.nmi_detail ? programs.on_nmi_handler : programs.on_nmi, "nmi_handler", true);
  // The hook that frees an entry comes first, so that none is left behind.
  attach(programs.on_task_free, "sched_process_free");
  attach(programs.on_new_task, "task_newtask");
  attach(programs.on_rename, "task_rename");
  attach(programs.on_task_exit, "sched_process_exit");
  attach(programs.on_cgroup_move, "cgroup_attach_task", true);
  attach(programs.on_cgroup_named, "cgroup_mkdir", true);
  attach(programs.on_cgroup_named, "cgroup_rename", true);
  attach(programs.on_cgroup_rmdir, "cgroup_rmdir", true);
  attach(programs.on_switch, "sched_switch");
}

bool Probes::is_compiled() const {
  return program_info(programs_->progs.clock_probe).jited_prog_len > 0;
}

void Probes::set_counter(int cpu, int counter, int perf_fd) const {
  const int map = bpf_map__fd(programs_->maps.counters);
  const int slot = cpu * CB_MAX_COUNTERS + counter;
  if (perf_fd < 0) {
    bpf_map_delete_elem(map, &slot);
  } else if (bpf_map_update_elem(map, &slot, &perf_fd, BPF_ANY) != 0) {
    throw system_error(fmt::format("cannot hand a counter on CPU {} to BPF", cpu));
  }
}

void Probes::select_processes(std::span<const int> pids, uint64_t now_ns) const {
  for (const int pid : pids) {
    if (bpf_map_update_elem(bpf_map__fd(programs_->maps.given_pids), &pid, &now_ns, BPF_ANY) != 0) {
      throw Error("the processes have too many descendants; raise --max-keys");
    }
  }
  std::atomic_ref(programs_->data->task_generation)++;
}

bool Probes::edge(int cpu, unsigned bank, bool new_counters) const {
  for (int attempt = 0; attempt < 1000; attempt++) {
    const int result = run_program(programs_->progs.edge, {bank, new_counters}, cpu);
    if (result == -ENXIO) return false;
    if (result < 0) throw system_error(fmt::format("cannot read CPU {}", cpu), -result);
    if (result == CB_EDGE_DONE) return true;
    usleep(10);  // it interrupted another hook
  }
  throw Error(fmt::format("cannot read CPU {}: its hooks do not finish", cpu));
}

void Probes::probe_clock(int cpu) const { run_program(programs_->progs.clock_probe, {}, cpu); }

void Probes::drain_tasks(
    unsigned bank, const std::function<void(const cb_task_key&, const cb_task_row&)>& take) const {
  drain_map(bank != 0 ? programs_->maps.task_rows_1 : programs_->maps.task_rows_0, take);
}

void Probes::drain_samples(
    unsigned bank,
    const std::function<void(const cb_sample_key&, const cb_sample_row&)>& take) const {
  drain_map(bank != 0 ? programs_->maps.sample_rows_1 : programs_->maps.sample_rows_0, take);
}

int Probes::sampler_fd() const { return bpf_program__fd(programs_->progs.on_sample); }
int Probes::records_fd() const { return bpf_map__fd(programs_->maps.records); }

std::string Probes::kernel_symbol(uint64_t address) const {
  if (run_program(programs_->progs.name_address, {address}) < 0) return "";
  const std::string_view name = programs_->bss->symbol_name;
  return std::string(name.starts_with("0x") ? "" : name);
}

void Probes::count_runs() {
  run_statistics_ = Fd(bpf_enable_stats(BPF_STATS_RUN_TIME));
  if (!run_statistics_) throw system_error("--self-cost needs root or CAP_SYS_ADMIN");
}

std::vector<ProgramCost> Probes::program_costs() const { return costs_of_programs(programs_->obj); }

uint64_t Probes::missed_runs() const {
  const auto& programs = programs_->progs;
  uint64_t missed = 0;
  for (const bpf_program* program :
       {programs.on_nmi_handler, programs.on_switch, programs.on_new_task, programs.on_rename,
        programs.on_task_free}) {
    if (bpf_program__autoload(program)) missed += program_info(program).recursion_misses;
  }
  return missed;
}

}  // namespace corebusy
