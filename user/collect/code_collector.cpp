#include "collect/code_collector.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "model/formulas.hpp"

namespace corebusy {
namespace {

void add_code(CodeWindow& sum, const CodeWindow& more) {
  sum.samples += more.samples;
  sum.weight_ns += more.weight_ns;
  sum.interval_ns += more.interval_ns;
  sum.occurrences += more.occurrences;
  sum.activity += more.activity;
}

}  // namespace

CodeCollector::Row CodeCollector::row_of(const cb_sample_key& key, const cb_sample_row& row) const {
  const auto* words = reinterpret_cast<const __u64*>(&row.sums);
  return {key,
          row.first_ns,
          row.samples,
          row.timer_ns,
          row.occurrences,
          row.interval_ns,
          row.interval_busy_ns,
          {words, words + cb_reading_size(layout_.hot_count) / sizeof(*words)}};
}

void CodeCollector::note(const cb_record_header& record, size_t size) {
  if (record.type == CB_STACK_RECORD) {
    const auto& stack = reinterpret_cast<const cb_stack_record&>(record);
    const size_t depth = (size - offsetof(cb_stack_record, frames)) / sizeof(uint64_t);
    stacks_[record.bank & 1].try_emplace(stack.hash, stack.frames, stack.frames + depth);
  } else {
    const auto& sample = reinterpret_cast<const cb_sample_record&>(record);
    samples_[record.bank & 1].emplace_back(row_of(sample.key, sample.row)).key.task.tid = record.id;
  }
}

void CodeCollector::drain(unsigned bank) {
  probes_.drain_samples(bank, [&](const cb_sample_key& key, const cb_sample_row& row) {
    rows_.push_back(row_of(key, row));
  });
}

// A sample on cycles stands for the time that they took at the clock of the moment.
SampledCode CodeCollector::sampled(const Row& row, const Context& context) const {
  cb_reading sums{};
  std::memcpy(&sums, row.sums.data(), row.sums.size() * sizeof(uint64_t));
  const bool is_idle = row.key.task.pid == CB_IDLE_PID;
  SampledCode code{
      row.key.task, row.key.is_early != 0 && !is_idle, row.samples,
      static_cast<double>(row.timer_ns),
      Converter(layout_, context.tsc_mhz)
          .of_task(sums, is_idle ? Converter::Subject::IdleTask : Converter::Subject::Task, {})};
  code.activity.billed_ns = std::max(row.interval_busy_ns, code.activity.busy_ns);
  if (probes_.config().settings.samples_count_events) return code;
  if (row.occurrences > 0) {
    const Figure mhz = usage_of(code.activity, {.tsc_mhz = context.tsc_mhz}, {}).freq_mhz();
    code.weight_ns += ratio(row.occurrences, mhz, 1000).value_or(row.samples * context.period_ns);
  }
  return code;
}

CodeNames::Stack CodeCollector::stack_of(const Row& row, unsigned bank, Losses& lost) {
  std::vector<uint64_t> addresses;
  const auto found = stacks_[bank].find(row.key.stack_hash);
  const bool is_lost = row.key.stack_hash != 0 && found == stacks_[bank].end();
  if (is_lost) lost.samples += row.samples;
  if (found != stacks_[bank].end()) addresses = found->second;
  addresses.resize(std::max<size_t>(addresses.size(), 1));
  addresses[0] = row.key.address;
  const uint32_t pid = row.key.task.pid == CB_IDLE_PID ? 0 : row.key.task.pid;
  return names_.stack_of(pid, row.first_ns, addresses, is_lost ? "[lost stack]" : "");
}

MissedTime CodeCollector::take_losses(const Context& context, Window& window) {
  MissedTime missed{.skipped_ns = context.skipped_ns};
  for (const CpuWindow& cpu : window.cpus) {
    const cb_sample_row overflow =
        std::exchange(probes_.sampler_cpu(cpu.place.cpu).overflow[context.bank], {});
    if (overflow.samples == 0) continue;
    window.lost.keys += overflow.samples;
    missed.overflowed_ns += overflow.samples * context.period_ns;
    window.code.push_back(
        {.task = TaskNames::labelled(overflow_label),
         .cpu = cpu.place.cpu,
         .stack = names_.labelled_stack(overflow_label),
         .samples = overflow.samples,
         .occurrences = probes_.config().settings.samples_count_events ? overflow.occurrences : 0});
  }
  uint64_t lost_records = 0;
  for (const int cpu : probes_.config().selected)
    lost_records += probes_.sampler_cpu(cpu).lost_records;
  window.lost.samples += lost_records - std::exchange(lost_records_, lost_records);
  return missed;
}

void CodeCollector::add_sampled(const Context& context, MissedTime missed, Window& window) {
  const bool counts_events = probes_.config().settings.samples_count_events;
  std::vector<SampledCode> code;
  code.reserve(rows_.size());
  for (const Row& row : rows_) code.push_back(sampled(row, context));
  const std::vector<UnsampledTime> unsampled =
      counts_events ? std::vector<UnsampledTime>()
                    : weigh_samples(code, context.accounts, missed, context.period_ns);

  std::map<std::pair<std::string_view, CodeNames::Stack>, size_t> places;
  for (size_t i = 0; i < rows_.size(); i++) {
    const Row& row = rows_[i];
    CodeWindow more{.cpu = cpu_of(row.key.task),
                    .stack = stack_of(row, context.bank, window.lost),
                    .samples = row.samples,
                    .weight_ns = static_cast<uint64_t>(std::llround(code[i].weight_ns)),
                    .interval_ns = row.interval_ns,
                    .activity = std::move(code[i].activity),
                    .occurrences = counts_events ? row.occurrences : 0};
    const std::string_view task(reinterpret_cast<const char*>(&row.key.task), sizeof(cb_task_key));
    const auto [place, is_new] = places.try_emplace({task, more.stack}, window.code.size());
    if (is_new) {
      window.code.emplace_back(std::move(more)).task = tasks_.name(row.key.task);
    } else {
      add_code(window.code[place->second], more);
    }
  }
  for (const auto& [account, overflowed, ns, events] : unsampled) {
    const bool is_overflow = overflowed || account->kind == Account::Kind::Overflow;
    window.code.push_back(
        {.task = overflowed ? TaskNames::labelled(overflow_label) : task_of(*account, tasks_),
         .cpu = cpu_of(account->key),
         .stack = names_.labelled_stack(is_overflow ? overflow_label : unsampled_label),
         .weight_ns = static_cast<uint64_t>(std::llround(ns)),
         .activity = {.events = events}});
  }
}

void CodeCollector::add_single_samples(const Context& context, Window& window) {
  std::ranges::sort(samples_[context.bank], {}, &Row::first_ns);
  for (Row& row : samples_[context.bank]) {
    SampledCode code = sampled(row, context);
    row.key.stack_hash = 0;
    window.samples.push_back(
        {.task = tasks_.name(row.key.task),
         .cpu = cpu_of(row.key.task),
         .stack = stack_of(row, context.bank, window.lost),
         .samples = 1,
         .weight_ns = static_cast<uint64_t>(code.weight_ns),
         .interval_ns = row.interval_ns,
         .unix_time_ns = window.unix_time_ns - (context.kernel_time_ns - row.first_ns),
         .activity = std::move(code.activity)});
  }
}

void CodeCollector::collect(const Context& context, Window& window) {
  add_sampled(context, take_losses(context, window), window);
  add_single_samples(context, window);
  names_.finish_window(window);
  rows_.clear();
  stacks_[context.bank].clear();
  samples_[context.bank].clear();
}

}  // namespace corebusy
