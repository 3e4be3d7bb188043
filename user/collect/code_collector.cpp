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

std::vector<uint32_t> CodeCollector::stack_of(const cb_sample_record& sample, Losses& lost) {
  const auto frame_at = [&](uint64_t address) {
    return names_.frame_at(sample.key.pid, address, sample.row.first_ns);
  };
  std::vector<uint32_t> stack{frame_at(sample.key.address)};
  if (sample.key.stack_hash == 0) return stack;
  const auto& stacks = stacks_[sample.header.bank];
  const auto found = stacks.find(sample.key.stack_hash);
  if (found == stacks.end()) {
    lost.samples += sample.row.samples;
    stack.push_back(names_.labelled("[lost stack]"));
    return stack;
  }
  const std::vector<uint64_t>& addresses = found->second;
  const uint32_t unknown = names_.labelled(unknown_label);
  for (size_t i = 1; i < addresses.size(); i++) {
    // A return address may lie just past its function. The first user address is not one.
    const bool is_return = is_kernel_address(addresses[i]) == is_kernel_address(addresses[i - 1]);
    // Code without frame pointers leaves garbage, such as 0 or what looks like a kernel address.
    const bool is_garbage = addresses[i] == 0 || (is_kernel_address(addresses[i]) && !is_return);
    const uint32_t frame = is_garbage ? unknown : frame_at(addresses[i] - (is_return ? 1 : 0));
    if (frame == unknown) break;
    if (frame != stack.back() || !names_.hides(addresses[i])) stack.push_back(frame);
  }
  return stack;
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
  for (LateName& late : symbolizer_.refresh_jit_maps()) {
    window.renamings.push_back(
        {{.dso = std::move(late.dso), .symbol = std::move(late.placeholder), .generated = true},
         std::move(late.symbol)});
  }
  using Site = std::tuple<uint32_t, uint64_t, uint64_t, uint16_t, uint16_t, std::string,
                          std::vector<uint32_t>>;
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
    code.stack = std::get<std::vector<uint32_t>>(site);
  }
  for (const CpuWindow& cpu : window.cpus) {
    cb_sample_row& overflow = probes_.cpu(cpu.place.cpu).sample_overflow[bank];
    if (overflow.samples == 0) continue;
    CodeWindow& code =
        window.code.emplace_back(code_of(std::exchange(overflow, {}), cpu.place.cpu));
    code.task = TaskNames::labelled(overflow_label);
    code.stack = {names_.labelled(overflow_label)};
  }
  std::ranges::sort(samples_[bank], {},
                    [](const cb_sample_record& sample) { return sample.row.first_ns; });
  for (const cb_sample_record& sample : samples_[bank]) {
    CodeWindow& code = window.samples.emplace_back(code_of(sample.row, sample.key.cpu));
    code.task = task_of(sample);
    code.stack = {names_.frame_at(sample.key.pid, sample.key.address, sample.row.first_ns)};
    code.unix_time_ns = window.unix_time_ns - (kernel_time_ns - sample.row.first_ns);
  }
  window.frames = names_.take_frames();
  rows_.clear();
  stacks_[bank].clear();
  samples_[bank].clear();
}

}  // namespace corebusy
