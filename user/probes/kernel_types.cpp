#include "probes/kernel_types.hpp"

#include <bpf/btf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/owned.hpp"
#include "probes/type_reader.hpp"

namespace corebusy {
namespace {

using Member = TypeReader::Member;

void find_pid_offsets(TypeReader& types, uint32_t task, cb_offsets& offsets) {
  const Member pid = types.member(task, "thread_pid");
  const Member numbers = types.member(pid.type, "numbers");
  offsets.task_pid = pid.offset;
  offsets.pid_level = types.member(pid.type, "level").offset;
  offsets.pid_numbers = numbers.offset;
  offsets.upid_size = types.size_of(numbers.type);
  offsets.upid_number = types.member(numbers.type, "nr").offset;
  offsets.upid_namespace = types.member(numbers.type, "ns").offset;
}

void find_cgroup_offsets(TypeReader& types, uint32_t task, cb_settings& settings) {
  cb_offsets& offsets = settings.offsets;
  const Member set = types.member(task, "cgroups");
  const Member cgroup = types.member(set.type, "dfl_cgrp");
  const Member state = types.member(cgroup.type, "self");
  const Member node = types.member(cgroup.type, "kn");
  const Member root = types.member(cgroup.type, "root");
  if (state.offset != 0) throw Error("this kernel lays out its cgroups in an unknown way");
  offsets.task_css_set = set.offset;
  offsets.css_set_entries[0] = cgroup.offset;
  for (const int hierarchy : {1, 2}) {
    if (!settings.use_hierarchy[hierarchy]) continue;
    const char* controller = hierarchy == 1 ? "cpu_cgrp_id" : "cpuacct_cgrp_id";
    offsets.css_set_entries[hierarchy] = types.member(set.type, "subsys").offset +
                                         8 * types.enumerator("cgroup_subsys_id", controller);
  }
  offsets.css_cgroup = types.member(state.type, "cgroup").offset;
  offsets.cgroup_parent = types.member(state.type, "parent").offset;
  offsets.cgroup_level = types.member(cgroup.type, "level").offset;
  offsets.cgroup_node = node.offset;
  offsets.cgroup_root = root.offset;
  offsets.root_number = types.member(root.type, "hierarchy_id").offset;
  offsets.node_id = types.member(node.type, "id").offset;
  offsets.node_name = types.member(node.type, "name").offset;
}

void find_stack_offsets(TypeReader& types, uint32_t task, cb_offsets& offsets) {
  const Member memory = types.member(task, "mm");
  const Member thread = types.member(task, "thread");
  offsets.task_stack = types.member(task, "stack").offset;
  offsets.task_memory = memory.offset;
  offsets.memory_stack_start = types.member(memory.type, "start_stack").offset;
  offsets.registers_size = types.size_of(types.find(BTF_KIND_STRUCT, "pt_regs"));
#ifdef __x86_64__
  offsets.task_thread_pointer = thread.offset + types.member(thread.type, "fsbase").offset;
#else
  const Member user = types.member(thread.type, "uw");
  offsets.task_thread_pointer =
      thread.offset + user.offset + types.member(user.type, "tp_value").offset;
#endif
}

void find_offsets(TypeReader types, cb_settings& settings) {
  constexpr size_t fewest_task_members = 50;
  cb_offsets& offsets = settings.offsets;
  const uint32_t task = types.find(BTF_KIND_STRUCT, "task_struct", fewest_task_members);
  const Member entity = types.member(task, "se");
  offsets.task_runtime = entity.offset + types.member(entity.type, "sum_exec_runtime").offset;
  offsets.task_start_time = types.member(task, "start_time").offset;
  offsets.task_tgid = types.member(task, "tgid").offset;
  offsets.task_leader = types.member(task, "group_leader").offset;
  if (settings.want_stacks) find_stack_offsets(types, task, offsets);
  if (settings.in_pid_namespace) find_pid_offsets(types, task, offsets);
  if (settings.filter_cgroups || (settings.key_parts & CB_BY_CGROUP) != 0)
    find_cgroup_offsets(types, task, settings);
}

void find_own_offsets(cb_settings& settings) {
  const Fd file(open("/sys/kernel/btf/vmlinux", O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0)
    throw Error("this kernel has no BTF; give a file with --btf");
  const size_t size = status.st_size;
  const auto unmap = [size](char* address) { munmap(address, size); };
  if (void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
      address != MAP_FAILED) {
    const std::unique_ptr<char, decltype(unmap)> mapped(static_cast<char*>(address), unmap);
    return find_offsets(TypeReader({mapped.get(), size}), settings);
  }
  // Before Linux 6.16 it cannot be mapped, but the types that we need are near its start.
  constexpr size_t page = 4096;
  const auto copy = std::make_unique_for_overwrite<char[]>(size);
  std::vector<bool> is_read(size / page + 1);
  const auto fetch = [&](size_t offset, size_t wanted) {
    size_t start = offset / page * page;
    for (; start < std::min(offset + wanted, size); start += page) {
      if (!is_read[start / page] &&
          pread(file.get(), &copy[start], std::min(page, size - start), start) < 0)
        throw system_error("cannot read the kernel's types");
      is_read[start / page] = true;
    }
    return start;
  };
  find_offsets(TypeReader({copy.get(), size}, fetch), settings);
}

}  // namespace

void find_kernel_offsets(cb_settings& settings, const std::string& btf_file) {
  if (btf_file.empty()) return find_own_offsets(settings);
  const Owned<btf, btf__free> parsed(btf__parse(btf_file.c_str(), nullptr));
  if (!parsed)
    throw Error(btf_file + " holds no BTF; give the vmlinux or BTF file of this very kernel");
  uint32_t size = 0;
  const auto* start = static_cast<const char*>(btf__raw_data(parsed.get(), &size));
  find_offsets(TypeReader({start, size}), settings);
}

}  // namespace corebusy
