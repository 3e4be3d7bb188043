#include "report/gatherer.hpp"

#include <fmt/format.h>

namespace corebusy {
namespace {

class CpuGatherer : public Gatherer {
 public:
  void add(const Window& /*window*/, const CpuSums& /*cpus*/) override {}
  void fill(Report& report, const CpuSums& cpus) const override {
    for (auto& [key, row] : rows_by_place(report, cpus)) add_row(report, key, std::move(row));
  }
};

}  // namespace

std::unique_ptr<Gatherer> cpu_gatherer(const Scope& /*scope*/) {
  return std::make_unique<CpuGatherer>();
}

RowKey key_of(const ViewOptions& options, const Place* place, const Task* task) {
  RowKey key;
  for (const Key part : options.by) {
    if (place != nullptr) {
      if (part == Key::Cpu) key.cpu = place->cpu;
      if (part == Key::Socket || part == Key::Core) key.socket = place->socket;
      if (part == Key::Core) std::tie(key.die, key.core) = std::pair(place->die, place->core);
      if (part == Key::Node) key.node = place->node;
      if (part == Key::Type) key.type = place->type;
    }
    if (task == nullptr) continue;
    if (part == Key::Comm) key.comm = task->comm;
    if (part == Key::Cgroup) key.cgroup = task->cgroup;
    if (part == Key::Process || part == Key::Pid || part == Key::Thread) {
      const bool by_thread = options.has(Key::Thread);
      key.pid = task->pid;
      key.tid = by_thread ? task->tid : -1;
      // Samples may know only when their process started.
      key.start_ns =
          by_thread && task->thread_start_ns != 0 ? task->thread_start_ns : task->process_start_ns;
      if (task->pid < 0 && key.comm.empty()) key.comm = task->process_name;  // a label
    }
  }
  return key;
}

Row& RowMap::operator[](RowKey key) {
  if (rows_.size() < most_rows_) return rows_[std::move(key)];
  const auto found = rows_.find(key);
  return found != rows_.end() ? found->second : overflow();
}

Row& RowMap::overflow() {
  overflows_++;
  Row& row = rows_[{.handler = std::string(overflow_label)}];
  row.label = overflow_label;
  return row;
}

void RowMap::tell_losses(Period& period) const {
  if (overflows_ == 0) return;
  period.lost.keys += overflows_;
  period.unavailable.push_back(
      {"further rows",
       fmt::format(
           "a report holds at most {} rows, whatever --max-keys is; use -I, or fewer keys in --by",
           most_rows_)});
}

Row& add_row(Report& report, RowKey key, Row sums) {
  Row& row = report.rows.emplace_back(std::move(sums));
  row.key = std::move(key);
  if (!row.key.comm.empty()) row.comm = row.key.comm;
  report.total.usage += row.usage;
  return row;
}

std::map<RowKey, Row> rows_by_place(const Report& report, const CpuSums& cpus) {
  std::map<RowKey, Row> groups;
  for (const Row& cpu : report.cpus) {
    Row& group = groups[key_of(report.options, &cpus.at(cpu.key.cpu).place, nullptr)];
    group.usage += cpu.usage;
    group.cpus++;
  }
  return groups;
}

void take_times_of_cpus(Report& report, const CpuSums& cpus) {
  const auto take_times = [](Usage& usage, const Usage& of_cpus) {
    usage.wall_ns = of_cpus.wall_ns;
    usage.steal_ns = of_cpus.steal_ns;
    usage.steal_span_ns = of_cpus.steal_span_ns;
    usage.partial = of_cpus.partial;
  };
  std::map<RowKey, Row> groups = rows_by_place(report, cpus);
  for (Row& row : report.rows) {
    RowKey key = row.key;
    key.handler.clear();
    const Row& group = groups[key];
    take_times(row.usage, group.usage);
    row.cpus = group.cpus;
  }
  take_times(report.total.usage, report.all_cpus.usage);
}

}  // namespace corebusy
