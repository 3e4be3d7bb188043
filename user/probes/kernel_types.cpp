#include "probes/kernel_types.hpp"

#include <bpf/btf.h>
#include <fcntl.h>
#include <sys/mman.h>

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

void find_offsets(TypeReader types, cb_settings& settings) {
  constexpr size_t fewest_task_members = 50;
  cb_offsets& offsets = settings.offsets;
  const uint32_t task = types.find(BTF_KIND_STRUCT, "task_struct", fewest_task_members);
  const Member entity = types.member(task, "se");
  offsets.task_runtime = entity.offset + types.member(entity.type, "sum_exec_runtime").offset;
  offsets.task_start_time = types.member(task, "start_time").offset;
  offsets.task_tgid = types.member(task, "tgid").offset;
  offsets.task_leader = types.member(task, "group_leader").offset;
  if (settings.in_pid_namespace) find_pid_offsets(types, task, offsets);
  if (settings.filter_cgroups || (settings.key_parts & CB_BY_CGROUP) != 0)
    find_cgroup_offsets(types, task, settings);
}

}  // namespace

void find_kernel_offsets(cb_settings& settings, const std::string& btf_file) {
  if (btf_file.empty()) {
    const Fd file(open("/sys/kernel/btf/vmlinux", O_RDONLY | O_CLOEXEC));
    if (!file) throw Error("this kernel has no BTF; give a file with --btf");
    const auto read_block = [&](size_t offset, std::span<char> block) -> size_t {
      return std::max<ssize_t>(pread(file.get(), block.data(), block.size(), offset), 0);
    };
    return find_offsets(TypeReader(read_block), settings);
  }
  const Owned<btf, btf__free> parsed(btf__parse(btf_file.c_str(), nullptr));
  if (!parsed)
    throw Error(btf_file + " holds no BTF; give the vmlinux or BTF file of this very kernel");
  uint32_t size = 0;
  const auto* start = static_cast<const char*>(btf__raw_data(parsed.get(), &size));
  const auto copy_block = [bytes = std::string_view(start, size)](size_t offset,
                                                                  std::span<char> block) {
    return bytes.copy(block.data(), block.size(), std::min(offset, bytes.size()));
  };
  find_offsets(TypeReader(copy_block), settings);
}

}  // namespace corebusy
