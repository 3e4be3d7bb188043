#include "report/tally.hpp"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "model/formulas.hpp"
#include "report/finish.hpp"

namespace corebusy {
namespace {

// Watts are joules over the whole time, of which a package may have been measured for only part.
Usage with_energy_of_whole_time(Usage usage, const Run& run, double duration_ns) {
  for (size_t i = 0; i < usage.sensors.size() && usage.partial; i++) {
    const Sensor* sensor = find_sensor(run.sensors[i]);
    if (sensor == nullptr || sensor->kind != Sensor::Kind::Joules) continue;
    usage.sensors[i].sum *= ratio(duration_ns, usage.sensors[i].span_ns).value_or(0);
  }
  return usage;
}

}  // namespace

Tally::Tally(const Run& run, const ViewOptions& options, size_t most_rows)
    : run_(&run),
      options_(&options),
      kind_(options.row_kind(run)),
      most_rows_(most_rows),
      layout_(lay_out_view(run, options)) {
  period_.unavailable = run.unavailable;
}

void Tally::clear() {
  period_.unavailable.resize(run_->unavailable.size());
  period_ = {.unavailable = std::move(period_.unavailable)};
  rows_.clear();
  cpus_.clear();
  frame_indexes_.clear();
  frames_.clear();
  unnamed_jit_ns_.clear();
  stacks_ = named_late_ns_ = 0;
}

RowKey Tally::key_of(const Place* place, const Task* task, const Frame* frame) const {
  RowKey key;
  for (const Key part : options_->by) {
    if (place != nullptr) {
      if (part == Key::Cpu) key.cpu = place->cpu;
      if (part == Key::Socket || part == Key::Core) key.socket = place->socket;
      if (part == Key::Core) std::tie(key.die, key.core) = std::pair(place->die, place->core);
      if (part == Key::Node) key.node = place->node;
      if (part == Key::Type) key.type = place->type;
    }
    if (task != nullptr) {
      if (part == Key::Comm) key.comm = task->comm;
      if (part == Key::Cgroup) key.cgroup = task->cgroup;
      if (part == Key::Process || part == Key::Pid || part == Key::Thread) {
        key.pid = task->pid;
        key.tid = part == Key::Thread ? task->tid : -1;
        key.start_ns = part == Key::Thread ? task->thread_start_ns : task->process_start_ns;
        if (task->pid < 0 && key.comm.empty()) key.comm = task->process_name;  // a label
      }
    }
    if (frame != nullptr) {
      if (part == Key::Dso) key.dso = frame->dso;
      if (part == Key::Symbol)
        std::tie(key.symbol, key.kernel) = std::pair(symbol_label(*frame), frame->kernel);
    }
  }
  return key;
}

Row& Tally::row_for(RowKey key) {
  if (rows_.size() + stacks_ < most_rows_) return rows_[std::move(key)];
  if (const auto found = rows_.find(key); found != rows_.end()) return found->second;
  period_.lost.keys++;
  Row& overflow = rows_[{.handler = std::string(overflow_label)}];
  overflow.label = overflow_label;
  return overflow;
}

void Tally::add(const Window& window) {
  period_.add(window);
  add_cpus(window);
  if (kind_ == TaskRows) add_tasks(window);
  if (kind_ == CodeRows) add_code(window);
}

void Tally::add_cpus(const Window& window) {
  for (const CpuWindow& cpu : window.cpus) {
    auto& [place, usage] = cpus_[cpu.place.cpu];
    place = cpu.place;
    usage += usage_of(cpu, *run_);
    if (kind_ != HandlerRows || cpu.partial) continue;
    for (const HandlerWindow& handler : cpu.handlers) {
      RowKey key = key_of(&place, nullptr, nullptr);
      key.handler = handler.name;
      row_for(std::move(key)).usage += usage_of(handler);
    }
  }
}

void Tally::add_tasks(const Window& window) {
  const References references(window);
  // A CPU's row leaves out such a window's time, and so must leave out what ran in it.
  std::set<int> partial;
  for (const CpuWindow& cpu : window.cpus) {
    if (cpu.partial && !options_->by_tasks()) partial.insert(cpu.place.cpu);
  }
  for (const TaskWindow& charged : window.tasks) {
    if (partial.contains(charged.cpu)) continue;
    const auto cpu = cpus_.find(charged.cpu);
    Row& row =
        row_for(key_of(cpu != cpus_.end() ? &cpu->second.first : nullptr, &charged.task, nullptr));
    row.comm = options_->has(Key::Process) ? charged.task.process_name : charged.task.comm;
    row.usage += usage_of(charged.activity, references.of(charged.cpu), *run_);
  }
}

void Tally::add_code(const Window& window) {
  rename(window.renamings);
  const References references(window);
  std::vector<std::optional<uint32_t>> own_indexes(window.frames.size());
  for (const CodeWindow& code : window.code) {
    const Place place{.cpu = code.cpu};
    const Frame& leaf = window.frames[code.stack.front()];
    Usage usage = usage_of(code, references.of(code.cpu), *run_);
    if (!leaf.resolved) usage.unresolved_ns = usage.cpu_ns;
    if (!leaf.resolved && leaf.generated && unnamed_jit_ns_.size() < most_rows_) {
      unnamed_jit_ns_[symbol_label(leaf)] += usage.cpu_ns;
    }
    Row& row = row_for(key_of(&place, &code.task, &leaf));
    row.comm = code.task.process_name;
    row.usage += usage;
    if (!options_->stacks) continue;
    std::vector<uint32_t> stack;
    if (rows_.size() + stacks_ < most_rows_) {
      for (const uint32_t frame : code.stack) {
        std::optional<uint32_t>& index = own_indexes[frame];
        if (!index) index = index_of(window.frames[frame]);
        stack.push_back(*index);
      }
    } else {
      period_.lost.samples += code.samples;
    }
    const auto [entry, is_new] = row.stacks.try_emplace(std::move(stack));
    entry->second += usage;
    stacks_ += is_new ? 1 : 0;
  }
}

void Tally::rename(const std::vector<Renaming>& renamings) {
  if (renamings.empty()) return;
  std::unordered_map<std::string, std::string> symbols;
  std::unordered_map<uint32_t, uint32_t> new_indexes;
  for (const auto& [from, symbol] : renamings) {
    symbols[symbol_label(from)] = symbol;
    if (const auto named = unnamed_jit_ns_.extract(symbol_label(from)))
      named_late_ns_ += named.mapped();
    if (const auto known = frame_indexes_.find(from); known != frame_indexes_.end()) {
      new_indexes[known->second] =
          index_of({.dso = from.dso, .symbol = symbol, .resolved = true, .generated = true});
    }
  }
  for (auto& [old_key, old] : std::exchange(rows_, {})) {
    RowKey key = old_key;
    if (const auto symbol = symbols.find(key.symbol); symbol != symbols.end())
      key.symbol = symbol->second;
    Row& row = rows_[key];
    row.comm = old.comm;
    row.label = old.label;
    row.usage += old.usage;
    for (const auto& [old_stack, usage] : old.stacks) {
      std::vector<uint32_t> stack = old_stack;
      for (uint32_t& frame : stack)
        frame = new_indexes.contains(frame) ? new_indexes[frame] : frame;
      row.stacks[stack] += usage;
    }
  }
}

uint32_t Tally::index_of(const Frame& frame) {
  const auto [entry, is_new] = frame_indexes_.try_emplace(frame, frames_.size());
  if (is_new) frames_.push_back(frame);
  return entry->second;
}

// A task's share is of one CPU's time; any other row's is of the CPUs that it spans.
void Tally::set_wall_times(Report& report) const {
  if (options_->by_tasks()) {
    for (Row& row : report.rows) row.usage.wall_ns = period_.duration_ns;
    report.total.usage.wall_ns = period_.duration_ns;
    return;
  }
  std::unordered_map<RowKey, Row, RowKeyHash> groups;
  for (const auto& [id, cpu] : cpus_) {
    Row& group = groups[key_of(&cpu.first, nullptr, nullptr)];
    group.usage += cpu.second;
    group.cpus++;
  }
  const auto take_times = [](Usage& usage, const Usage& of_cpus) {
    usage.wall_ns = of_cpus.wall_ns;
    usage.steal_ns = of_cpus.steal_ns;
    usage.steal_span_ns = of_cpus.steal_span_ns;
    usage.partial = of_cpus.partial;
  };
  for (Row& row : report.rows) {
    RowKey key = row.key;
    key.handler.clear();
    const Row& group = groups[key];
    take_times(row.usage, group.usage);
    row.cpus = group.cpus;
  }
  take_times(report.total.usage, report.all_cpus.usage);
}

Report Tally::report() const {
  Report report = empty_report(*run_, *options_, layout_);
  report.period = period_;
  report.frames = frames_;
  const bool rows_are_cpus = kind_ == CpuRows || kind_ == NmiCpuRows;
  std::map<RowKey, Row> by_place;
  report.cpus.reserve(cpus_.size());
  for (const auto& [id, cpu] : cpus_) {
    report.cpus.push_back(
        {.key = {.cpu = id},
         .usage = with_energy_of_whole_time(cpu.second, *run_, period_.duration_ns),
         .cpus = 1});
    const Usage& usage = report.cpus.back().usage;
    report.all_cpus.usage += usage;
    const RowKey key = key_of(&cpu.first, nullptr, nullptr);
    if (rows_are_cpus) {
      Row& row = by_place[key];
      row.usage += usage;
      row.cpus++;
    }
    // A CPU that the chosen tasks never ran on still gets its row.
    if (kind_ == TaskRows && !options_->by_tasks() && !rows_.contains(key)) by_place[key];
  }
  report.rows.reserve(rows_.size() + by_place.size());
  const auto add_row = [&](const RowKey& key, auto&& sums) {
    Row& row = report.rows.emplace_back(std::forward<decltype(sums)>(sums));
    row.key = key;
    if (!key.comm.empty()) row.comm = key.comm;
    report.total.usage += row.usage;
  };
  for (const auto& [key, row] : rows_) add_row(key, row);
  for (auto& [key, row] : by_place) add_row(key, std::move(row));
  if (kind_ == HandlerRows) report.total.usage = report.all_cpus.usage;
  if (kind_ == TaskRows || kind_ == HandlerRows) set_wall_times(report);
  report.total.usage.unresolved_ns -= named_late_ns_;
  report.total.usage.partial = report.all_cpus.usage.partial;
  report.total.cpus = report.all_cpus.cpus = cpus_.size();
  if (rows_.size() + stacks_ >= most_rows_) {
    report.period.unavailable.push_back(
        {"further rows",
         fmt::format("a report holds {}, whatever --max-keys is; use -I, or fewer keys in --by",
                     most_rows_)});
  }
  finish_report(report);
  return report;
}

}  // namespace corebusy
