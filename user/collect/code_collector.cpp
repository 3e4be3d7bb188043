#include "collect/code_collector.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "model/formulas.hpp"

namespace corebusy {
namespace {

// For one window. A loader that keeps up stays far below both.
constexpr size_t max_kept_frames = size_t{8} << 20;
constexpr size_t max_single_samples = size_t{1} << 20;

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

uint32_t CodeCollector::keep_stack(Bank& bank, const SampledStack& stack) {
  const size_t hash =
      std::hash<std::string_view>()({reinterpret_cast<const char*>(stack.addresses.data()),
                                     stack.addresses.size() * sizeof(uint64_t)});
  for (auto [same, end] = bank.stacks_by_hash.equal_range(hash); same != end; ++same) {
    if (bank.stacks[same->second] == stack) return same->second;
  }
  if (bank.frames > max_kept_frames) return no_stack;
  bank.frames += stack.addresses.size();
  bank.stacks.push_back(stack);
  return bank.stacks_by_hash.emplace(hash, bank.stacks.size() - 1)->second;
}

void CodeCollector::add_to_rows(Bank& bank, const cb_sample_record& sample, uint32_t stack) {
  Row more = row_of(sample.key, sample.row);
  more.stack = stack;
  std::string key = bytes_of(sample.key) + bytes_of(stack);
  if (const auto place = bank.places.find(key); place != bank.places.end()) {
    Row& row = bank.rows[place->second];
    for (const auto sum : {&Row::samples, &Row::timer_ns, &Row::occurrences, &Row::interval_ns,
                           &Row::interval_busy_ns})
      row.*sum += more.*sum;
    std::ranges::transform(row.sums, more.sums, row.sums.begin(), std::plus());
  } else if (bank.places.size() < probes_.config().sample_rows) {
    bank.places.emplace(std::move(key), bank.rows.size());
    bank.rows.push_back(std::move(more));
  } else {
    cb_add_samples(&bank.overflow[cpu_of(sample.key.task)], &sample.row, 0);
  }
}

void CodeCollector::note(const cb_sample_record& sample, const SampledStack* stack) {
  Bank& bank = banks_[sample.header.bank & 1];
  const uint32_t kept = stack ? keep_stack(bank, *stack) : no_stack;
  if (probes_.config().settings.want_stacks) add_to_rows(bank, sample, kept);
  if (!probes_.config().settings.want_samples) return;
  if (bank.samples.size() == max_single_samples) {
    bank.dropped_samples++;
    return;
  }
  Row& single = bank.samples.emplace_back(row_of(sample.key, sample.row));
  single.key.task.tid = sample.header.id;
  single.stack = kept;
}

void CodeCollector::drain(unsigned bank) {
  probes_.drain_samples(bank, [&](const cb_sample_key& key, const cb_sample_row& row) {
    banks_[bank].rows.push_back(row_of(key, row));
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

CodeNames::Stack CodeCollector::stack_of(const Row& row, const Bank& bank,
                                         CodeNames::Addresses kept) {
  const uint32_t pid = row.key.task.pid == CB_IDLE_PID ? 0 : row.key.task.pid;
  if (row.stack == no_stack) {
    const uint64_t address = row.key.address;
    return names_.stack_of(pid, row.first_ns, {&address, 1},
                           probes_.config().settings.want_stacks ? lost_stack_label : "", kept);
  }
  const SampledStack& stack = bank.stacks[row.stack];
  return names_.stack_of(pid, row.first_ns, stack.addresses, stack.is_whole ? "" : truncated_label,
                         kept);
}

MissedTime CodeCollector::take_losses(const Context& context, Window& window) {
  const Bank& bank = banks_[context.bank];
  MissedTime missed{.skipped_ns = context.skipped_ns};
  for (const CpuWindow& cpu : window.cpus) {
    cb_sample_row overflow =
        std::exchange(probes_.sampler_cpu(cpu.place.cpu).overflow[context.bank], {});
    if (const auto ours = bank.overflow.find(cpu.place.cpu); ours != bank.overflow.end())
      cb_add_samples(&overflow, &ours->second, 0);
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
  window.lost.samples += bank.dropped_samples;
  for (const Row& row : bank.rows) {
    if (probes_.config().settings.want_stacks && row.stack == no_stack)
      window.lost.samples += row.samples;
  }
  for (const int cpu : probes_.config().selected)
    window.lost.samples += std::exchange(probes_.sampler_cpu(cpu).lost_records[context.bank], 0);
  return missed;
}

void CodeCollector::add_sampled(const Context& context, MissedTime missed, Window& window) {
  const bool counts_events = probes_.config().settings.samples_count_events;
  const Bank& bank = banks_[context.bank];
  std::vector<SampledCode> code;
  code.reserve(bank.rows.size());
  for (const Row& row : bank.rows) code.push_back(sampled(row, context));
  const std::vector<UnsampledTime> unsampled =
      counts_events
          ? std::vector<UnsampledTime>()
          : weigh_samples(code, context.accounts, missed, context.period_ns, context.pooling);

  std::map<std::pair<std::string_view, CodeNames::Stack>, size_t> places;
  for (size_t i = 0; i < bank.rows.size(); i++) {
    const Row& row = bank.rows[i];
    CodeWindow more{.cpu = cpu_of(row.key.task),
                    .stack = stack_of(row, bank, CodeNames::Addresses::PerFunction),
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
  Bank& bank = banks_[context.bank];
  std::ranges::sort(bank.samples, {}, &Row::first_ns);
  for (const Row& row : bank.samples) {
    SampledCode code = sampled(row, context);
    window.samples.push_back(
        {.task = tasks_.name(row.key.task),
         .cpu = cpu_of(row.key.task),
         .stack = stack_of(row, bank, CodeNames::Addresses::Exact),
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
  banks_[context.bank] = {};
}

}  // namespace corebusy
