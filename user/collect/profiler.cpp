#include "collect/profiler.hpp"

#include <algorithm>
#include <condition_variable>

#include "host/restrictions.hpp"
#include "symbols/procfs.hpp"

namespace corebusy {
namespace {

// One reading of the rings takes milliseconds. Past this, the stacks that are left count as lost.
constexpr uint64_t max_unwinding_ns = 3'000'000'000;

CodeNames::KernelSymbol kernel_symbols(const Host& host, KernelProbes& probes, Run& run) {
  const auto hidden = kernel_symbols_hidden(host);
  if (!hidden) probes.prepare_symbols();
  if (!hidden) return [&probes](uint64_t address) { return probes.kernel_symbol(address); };
  run.unavailable.push_back(*hidden);
  return nullptr;
}

}  // namespace

Profiler::Profiler(const Host& host, Setup& setup, const Counters& counters, KernelProbes& probes,
                   TaskNames& names)
    : setup_(setup),
      probes_(probes),
      mappings_(symbolizer_),
      names_(symbolizer_, kernel_symbols(host, probes, setup.run), setup.plan.lines),
      code_(probes, counters.layout(), names_, names) {
  setup.run.marks_cut_stacks = setup.plan.stacks;
  if (setup.plan.sample_on) {
    event_sampler_.emplace(setup.plan, counters, probes, probes.sampler_fd());
  } else {
    time_sampler_.emplace(host, setup.plan, counters, probes, probes.sampler_fd());
  }
  if (setup.plan.stacks)
    ring_keeper_ = std::jthread([this](const std::stop_token& stop) { keep_rings_free(stop); });
}

// Reading a large file's symbols or lines takes longer than the rings last.
void Profiler::keep_rings_free(const std::stop_token& stop) {
  constexpr size_t most_bytes_aside = 64 << 20;
  constexpr std::chrono::milliseconds pause(40);
  std::condition_variable_any alarm;
  std::unique_lock lock(list_of_rings_);
  while (!alarm.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) {
    for (auto& [cpu, ring] : rings_) ring.set_aside(most_bytes_aside / rings_.size());
  }
}

std::array<int, 2> Profiler::start(int cpu) {
  std::array<int, 2> fds{mappings_.open(cpu), -1};
  if (const int map = probes_.map_fd("sample_rings"); map >= 0) {
    if (rings_.contains(cpu)) read_rings();
    const std::scoped_lock lock(list_of_rings_);
    rings_.erase(cpu);
    const RecordReader note = [this, stack = StackReader()](const cb_record_header& record,
                                                            size_t) mutable {
      read(stack, record);
    };
    fds[1] = rings_.try_emplace(cpu, map, cpu, setup_.sample_ring_bytes, note).first->second.fd();
  }
  if (time_sampler_) time_sampler_->open(cpu);
  if (event_sampler_) event_sampler_->open(cpu);
  if (edge_ns_ > 0) symbolizer_.on_events_lost(edge_ns_);  // it ran unwatched since it came online
  return fds;
}

void Profiler::name_event(Run& run) {
  run.sample_event = first_event_name_ =
      time_sampler_ ? time_sampler_->event_name() : run.sample_on;
}

void Profiler::read(StackReader& stack, const cb_record_header& record) {
  if (record.type == CB_STACK_RECORD)
    return stack.note(reinterpret_cast<const cb_stack_record&>(record));
  if (record.type == CB_PAGE_RECORD)
    return stack.note(reinterpret_cast<const cb_page_record&>(record));
  const auto& sample = reinterpret_cast<const cb_sample_record&>(record);
  if (!setup_.plan.stacks) return code_.note(sample, nullptr);
  if (sample.row.first_ns >= mappings_known_ns_) catch_up();
  code_.note(sample,
             kernel_clock_ns() < unwind_until_ns_ ? &stack.unwind(sample, symbolizer_) : nullptr);
}

void Profiler::catch_up() {
  mappings_known_ns_ = kernel_clock_ns();
  code_was_replaced_ |= mappings_.catch_up(edge_ns_);
}

void Profiler::read_rings() {
  // With -C the other CPUs get no event, so what processes map there goes unseen.
  if (!setup_.covers_all_cpus) symbolizer_.on_events_lost(edge_ns_);
  unwind_until_ns_ = kernel_clock_ns() + max_unwinding_ns;
  for (auto& [cpu, ring] : rings_) ring.drain();
}

bool Profiler::attend() {
  catch_up();
  if (std::ranges::any_of(rings_, [](const auto& entry) { return entry.second.is_filling(); }))
    read_rings();
  return std::exchange(code_was_replaced_, false);
}

void Profiler::watch_process(uint32_t pid) {
  if (!setup_.covers_all_cpus) symbolizer_.on_events_lost(edge_ns_);
  symbolizer_.watch(pid);
}

void Profiler::collect(unsigned bank, const CpuCollector& cpus, std::span<const Account> accounts,
                       Window& window) {
  read_rings();
  CodeCollector::Context context{
      .bank = bank,
      .kernel_time_ns = cpus.kernel_time_ns(),
      .tsc_mhz = cpus.tsc_mhz(),
      .accounts = accounts,
      .pooling = setup_.plan.tids.empty() ? Pooling::ByProcess : Pooling::ByThread};
  if (time_sampler_) {
    if (std::string name = time_sampler_->event_name(); name != first_event_name_)
      window.sample_event = std::move(name);
    context.period_ns = time_sampler_->period_ns();
    context.skipped_ns = time_sampler_->end_window(window);
  }
  if (event_sampler_) event_sampler_->end_window(window);
  code_.collect(context, window);
  window.lost.mappings += mappings_.take_lost();
  symbolizer_.forget_before(std::exchange(edge_ns_, cpus.kernel_time_ns()));
}

}  // namespace corebusy
