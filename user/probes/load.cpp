#include "probes/load.hpp"

#include <bpf/btf.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/io.hpp"
#include "corebusy_bpf.skel.h"

namespace corebusy {
namespace {

// libbpf parses the kernel's 6 MB of types if any program has a relocation, even in code that the
// settings switch off. Given a list of its own instead, it leaves those relocations unresolved.
Fd empty_type_list() {
  Fd file(memfd_create("no-types", MFD_CLOEXEC));
  const Owned<btf, btf__free> types(btf__new_empty());
  if (!file || !types) throw system_error("cannot make a memory file");
  btf__add_int(types.get(), "long", 8, BTF_INT_SIGNED);
  uint32_t size = 0;
  const auto* bytes = static_cast<const char*>(btf__raw_data(types.get(), &size));
  write_all(file.get(), {bytes, size}, "a memory file");
  return file;
}

void choose_programs(corebusy_bpf& object, const ProbeConfig& config) {
  const auto& programs = object.progs;
  const auto load_if = [](bool wanted, std::initializer_list<bpf_program*> list) {
    for (bpf_program* program : list) bpf_program__set_autoload(program, wanted);
  };
  load_if(config.settings.charge_tasks,
          {programs.on_switch, programs.on_cgroup_move, programs.on_task_exit});
  load_if(config.follows_tasks(),
          {programs.on_new_task, programs.on_rename, programs.on_task_free});
  load_if(config.follows_cgroups(), {programs.on_cgroup_named, programs.on_cgroup_rmdir});
  load_if(config.sampler, {programs.on_sample});
  load_if(config.settings.idle_polls, {programs.on_irq_exit});
  load_if(config.settings.idle_polls || config.sampler,
          {programs.on_soft_entry, programs.on_soft_exit});
  load_if(config.nmi_detail, {programs.on_nmi_handler});
  load_if(!config.nmi_detail, {programs.on_nmi});
  load_if(config.sampler || config.nmi_detail, {programs.name_address});
  load_if(config.sampler || config.nmi_detail || config.follows_tasks(), {programs.meet_loader});
}

void size_maps(corebusy_bpf& object, const ProbeConfig& config) {
  const auto& maps = object.maps;
  const auto size = [](uint32_t entries, std::initializer_list<bpf_map*> list) {
    for (bpf_map* map : list) {
      bpf_map__set_autocreate(map, entries > 0);
      bpf_map__set_max_entries(map, std::max(entries, 1U));
    }
  };
  size(config.cpu_slots, {maps.cpus});
  size(CB_LONG_PROGRAMS, {maps.long_programs});
  size(config.cpu_slots * CB_MAX_COUNTERS, {maps.counters});
  size(config.nmi_detail ? config.cpu_slots * 2 : 0, {maps.nmi_banks});
  size(config.threads, {maps.threads});
  size(config.given_pids, {maps.given_pids});
  size(config.task_rows, {maps.task_rows_0, maps.task_rows_1});
  size(config.sample_rows, {maps.sample_rows_0, maps.sample_rows_1});
  size(config.sampler ? 1 : 0, {maps.announced_pids});
  size(config.settings.want_stacks ? 1 : 0, {maps.stack_scratch});
  size(config.ring_bytes, {maps.records});
  for (bpf_map* rows : {maps.task_rows_0, maps.task_rows_1}) {
    bpf_map__set_value_size(rows, config.task_row_size());
  }
}

Error load_error(int code) {
  if (code == EPERM) {
    return Error(
        "the kernel refuses BPF programs; run as root on the host, or in a container allow "
        "CAP_BPF, CAP_PERFMON and the bpf call, outside any user namespace");
  }
  if (code == ENOMEM || code == E2BIG) {
    return Error(
        "not enough kernel memory for the BPF maps; lower --max-keys, or raise the memory limit");
  }
  return Error(fmt::format(
      "cannot load the BPF programs: {}; they need Linux 5.15 or later with CONFIG_BPF_EVENTS, and "
      "--verbose shows the kernel's reason",
      error_text(code)));
}

}  // namespace

size_t ProbeConfig::task_row_size() const {
  return offsetof(cb_task_row, counters) + settings.task_counter_count * sizeof(cb_task_count);
}

void destroy_programs(corebusy_bpf* programs) { corebusy_bpf::destroy(programs); }

Programs load_programs(ProbeConfig& config) {
  const Fd no_types = config.settings.has_kernel_types ? Fd() : empty_type_list();
  const std::string btf_path =
      no_types ? fmt::format("/proc/self/fd/{}", no_types.get()) : config.btf_path;
  if (no_types && access(btf_path.c_str(), R_OK) != 0) {
    throw Error("cannot read /proc/self; mount procfs on /proc");
  }
  bpf_object_open_opts options{};
  options.sz = sizeof(options);
  options.btf_custom_path = btf_path.empty() ? nullptr : btf_path.c_str();
  int code = 0;
  // Some kernels refuse the helper that gives a counter's times, and only a load tells.
  for (const bool has_counter_times : {true, false}) {
    Programs programs(corebusy_bpf::open(&options));
    if (!programs) throw load_error(errno);
    config.settings.has_counter_times = has_counter_times;
    programs->rodata->settings = config.settings;
    choose_programs(*programs, config);
    size_maps(*programs, config);
    code = -corebusy_bpf::load(programs.get());
    if (code == 0) return programs;
    if (!config.btf_path.empty() &&
        !Owned<btf, btf__free>(btf__parse(config.btf_path.c_str(), nullptr))) {
      throw Error(config.btf_path +
                  " holds no BTF; give the vmlinux or BTF file of this very kernel");
    }
    if (code != EINVAL) break;
  }
  throw load_error(code);
}

}  // namespace corebusy
