#include "collect/code_collector.hpp"

#include <algorithm>
#include <cstring>

namespace corebusy {

void CodeCollector::note(const cb_stack_record& stack, size_t size) {
  const size_t depth = (size - offsetof(cb_stack_record, frames)) / sizeof(uint64_t);
  stacks_[stack.header.bank].try_emplace(stack.hash, stack.frames, stack.frames + depth);
}

void CodeCollector::note(const cb_sample_record& sample) {
  samples_[sample.header.bank].push_back(sample);
}

void CodeCollector::drain(unsigned bank) {
  probes_.drain_samples(bank, [&](const cb_sample_key& key, const cb_sample_row& row) {
    rows_.push_back({{.bank = static_cast<__u16>(bank)}, key, row});
  });
}

CodeNames::Stack CodeCollector::stack_of(const cb_sample_record& sample, Losses& lost) {
  std::vector<uint64_t> addresses;
  const auto& stacks = stacks_[sample.header.bank];
  const auto found = stacks.find(sample.key.stack_hash);
  const bool is_lost = sample.key.stack_hash != 0 && found == stacks.end();
  if (is_lost) lost.samples += sample.row.samples;
  if (found != stacks.end()) addresses = found->second;
  addresses.resize(std::max<size_t>(addresses.size(), 1));
  addresses[0] = sample.key.address;
  return names_.stack_of(sample.key.pid, sample.row.first_ns, addresses,
                         is_lost ? "[lost stack]" : "");
}

Task CodeCollector::task_of(const cb_sample_record& sample) {
  if (sample.key.idle_task != 0) return TaskNames::idle_task();
  cb_identity who{
      .process_start_ns = symbolizer_.process_start(sample.key.pid, sample.row.first_ns),
      .cgroup = sample.key.cgroup,
      .pid = sample.key.pid,
      .tid = sample.header.id};
  std::ranges::copy(sample.key.comm, who.comm);
  return tasks_.name(who);
}

CodeWindow CodeCollector::code_of(const cb_sample_row& row, int cpu) const {
  CodeWindow code{.cpu = cpu,
                  .samples = row.samples,
                  .weight_ns = row.weight_ns,
                  .interval_ns = row.interval_ns,
                  .activity = {row.span_ns, row.busy_ns, row.probe_cycles, row.probe_ns}};
  const uint64_t working = probes_.config().settings.sample_counters & ~row.failed_roles;
  for (int role = 0; role < CB_ROLES; role++) {
    if ((working >> role & 1) != 0)
      code.activity.roles[role] = {row.roles[role], row.span_ns, row.span_ns};
  }
  return code;
}

void CodeCollector::collect(unsigned bank, uint64_t kernel_time_ns, Window& window) {
  using Site =
      std::tuple<uint32_t, uint64_t, uint64_t, uint16_t, uint16_t, std::string, CodeNames::Stack>;
  std::map<Site, cb_sample_record> merged;
  for (const cb_sample_record& sample : rows_) {
    const cb_sample_key& key = sample.key;
    const auto [entry, is_new] = merged.try_emplace(
        {key.pid, symbolizer_.process_start(key.pid, sample.row.first_ns), key.cgroup, key.cpu,
         key.idle_task, std::string(key.comm, strnlen(key.comm, CB_COMM_SIZE)),
         stack_of(sample, window.lost)},
        sample);
    if (!is_new) cb_add_samples(&entry->second.row, &sample.row);
  }
  for (const auto& [site, sample] : merged) {
    CodeWindow& code = window.code.emplace_back(code_of(sample.row, sample.key.cpu));
    code.task = task_of(sample);
    code.stack = std::get<6>(site);
  }
  for (const CpuWindow& cpu : window.cpus) {
    cb_sample_row& overflow = probes_.cpu(cpu.place.cpu).sample_overflow[bank];
    if (overflow.samples == 0) continue;
    CodeWindow& code =
        window.code.emplace_back(code_of(std::exchange(overflow, {}), cpu.place.cpu));
    code.task = TaskNames::labelled(overflow_label);
    code.stack = names_.labelled_stack(overflow_label);
  }
  std::ranges::sort(samples_[bank], {},
                    [](const cb_sample_record& sample) { return sample.row.first_ns; });
  for (const cb_sample_record& sample : samples_[bank]) {
    CodeWindow& code = window.samples.emplace_back(code_of(sample.row, sample.key.cpu));
    code.task = task_of(sample);
    code.stack = names_.stack_of(sample.key.pid, sample.row.first_ns,
                                 std::array<uint64_t, 1>{sample.key.address});
    code.unix_time_ns = window.unix_time_ns - (kernel_time_ns - sample.row.first_ns);
  }
  names_.finish_window(window);
  rows_.clear();
  stacks_[bank].clear();
  samples_[bank].clear();
}

}  // namespace corebusy
