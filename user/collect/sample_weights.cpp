#include "collect/sample_weights.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <tuple>
#include <utility>

#include "model/usage.hpp"

namespace corebusy {
namespace {

// The sampler's own interrupt expires other timers. A task that wakes by one then starts just
// after a sample, and is hit less often until the next. So the first part of each time slice has
// an account of its own.
struct Stratum {
  double ns = 0;
  double sampled_ns = 0;
  double samples = 0;
  double given_ns = 0;

  [[nodiscard]] double shortfall_ns() const { return std::max(ns - sampled_ns, 0.0); }
};

// A process or thread under one name, in one cgroup; or what belongs to no task on one CPU.
struct Owner {
  std::vector<const Account*> accounts;
  std::vector<SampledCode*> code;
  std::array<Stratum, 2> strata;  // the late part, and the early one
  double billed_ns = 0;
  double overflowed_ns = 0;
};

using OwnerKey = std::tuple<Account::Kind, uint32_t, uint32_t, uint64_t, uint64_t,
                            std::array<char, CB_COMM_SIZE>>;

OwnerKey owner_key(Account::Kind kind, const cb_task_key& key, Pooling pooling) {
  return {kind,
          key.pid,
          pooling == Pooling::ByThread ? key.tid : 0,
          kind == Account::Kind::Task ? key.process_start_ns : key.cpu,
          key.cgroup,
          std::to_array(key.comm)};
}

double billed_time(const Account& account) { return account.activity.billed_ns.value_or(0); }

void divide_into_strata(Owner& owner, double period_ns) {
  auto& [late, early] = owner.strata;
  double ran_ns = 0;
  for (const Account* account : owner.accounts) {
    owner.billed_ns += billed_time(*account);
    ran_ns += account->activity.busy_ns;
    early.ns += account->early_ns;
  }
  // The kernel also bills a task for its wake-up, when no sample finds it running yet.
  const double seen_ns = owner.billed_ns > 1.01 * ran_ns ? ran_ns : owner.billed_ns;
  early.ns = std::min(ratio(early.ns, ran_ns, seen_ns).value_or(0), seen_ns);
  late.ns = seen_ns - early.ns;
  for (const SampledCode* code : owner.code) {
    Stratum& stratum = owner.strata[code->is_early ? 1 : 0];
    stratum.samples += code->samples;
    stratum.sampled_ns += code->weight_ns;
  }
  // So short a part goes without a sample by mere chance.
  for (auto [empty, other] : {std::pair(&late, &early), std::pair(&early, &late)}) {
    if (empty->samples == 0 && other->samples > 0 && empty->ns < 4 * period_ns)
      other->ns += std::exchange(empty->ns, 0);
  }
}

// Samples stand for more than their periods only as far as chance, and that bias, can explain.
void give_time(Stratum& stratum, bool is_early, double missed_share) {
  if (stratum.samples == 0) return;
  const double ns = stratum.ns - missed_share * stratum.shortfall_ns();
  const double bias = is_early ? 2.5 : 1;
  const double chance = 1 + (4 * std::sqrt(stratum.samples) + 4) / stratum.samples;
  stratum.given_ns = ns <= stratum.sampled_ns * bias * chance ? ns : stratum.sampled_ns * bias;
}

Count part_of(const Count& whole, double value, double ns) {
  if (whole.enabled_ns == 0) return {};
  const double enabled_ns = std::max(std::round(ns), 1.0);
  return {static_cast<uint64_t>(std::llround(value)), static_cast<uint64_t>(enabled_ns),
          static_cast<uint64_t>(std::ceil(enabled_ns * whole.running_ns / whole.enabled_ns))};
}

// Shares each event's exact count by the rates that the samples saw. Returns the counts left over.
std::vector<Count> give_events(const Owner& owner, double given_ns) {
  Activity all;
  for (const Account* account : owner.accounts) all += account->activity;
  std::vector<Count> left = std::move(all.events);
  for (SampledCode* code : owner.code) code->activity.events.resize(left.size());
  for (size_t i = 0; i < left.size(); i++) {
    const auto estimate = [i](const SampledCode* code) {
      const Count& seen = code->activity.events[i];
      return ratio(seen.value, seen.running_ns, code->weight_ns).value_or(0);
    };
    double estimates = 0;
    for (const SampledCode* code : owner.code) estimates += estimate(code);
    const double to_give = ratio(given_ns, owner.billed_ns, left[i].value).value_or(0);
    double due = 0;  // carried along, so that whole numbers add up to the count
    uint64_t given = 0;
    for (SampledCode* code : owner.code) {
      due += ratio(estimate(code), estimates, to_give).value_or(0);
      code->activity.events[i] = part_of(left[i], std::max(due - given, 0.0), code->weight_ns);
      given += code->activity.events[i].value;
    }
    left[i].value = growth(left[i].value, given);
  }
  return left;
}

// It goes to the threads and CPUs whose samples fall short of their accounts.
void leave_unsampled(const Owner& owner, double left_ns, std::vector<Count> events,
                     std::vector<UnsampledTime>& unsampled) {
  const bool has_events = std::ranges::any_of(events, &Count::value);
  if (left_ns < 1 && !has_events) return;
  std::map<std::pair<uint32_t, uint32_t>, std::pair<const Account*, double>> shortfalls;
  for (const Account* account : owner.accounts) {
    auto& [first, ns] = shortfalls[{account->key.cpu, account->key.tid}];
    first = account;
    ns += billed_time(*account);
  }
  for (const SampledCode* code : owner.code) {
    const auto found = shortfalls.find({code->task.cpu, code->task.tid});
    if (found != shortfalls.end()) found->second.second -= code->weight_ns;
  }
  // At least 1 ns each, so that events have somewhere to go when no time is left.
  double all_ns = 0;
  for (auto& [place, shortfall] : shortfalls)
    all_ns += shortfall.second = std::max(shortfall.second, 1.0);
  for (const auto& [place, shortfall] : shortfalls) {
    const auto& [account, ns] = shortfall;
    const double overflowed_ns = owner.overflowed_ns * ns / all_ns;
    UnsampledTime rest{account, false, left_ns * ns / all_ns};
    for (const Count& whole : events)
      rest.events.push_back(part_of(whole, whole.value * ns / all_ns, rest.ns));
    rest.ns -= overflowed_ns;
    if (overflowed_ns >= 1) unsampled.push_back({account, true, overflowed_ns});
    if (rest.ns >= 1 || std::ranges::any_of(rest.events, &Count::value))
      unsampled.push_back(std::move(rest));
  }
}

}  // namespace

std::vector<UnsampledTime> weigh_samples(std::span<SampledCode> code,
                                         std::span<const Account> accounts, MissedTime missed,
                                         double period_ns, Pooling pooling) {
  std::map<OwnerKey, Owner> owners;
  for (const Account& account : accounts)
    owners[owner_key(account.kind, account.key, pooling)].accounts.push_back(&account);
  for (SampledCode& each : code) {
    const bool is_idle = each.task.pid == CB_IDLE_PID;
    owners[owner_key(is_idle ? Account::Kind::IdleTask : Account::Kind::Task, each.task, pooling)]
        .code.push_back(&each);
  }
  double shortfall_ns = 0;
  for (auto& [key, owner] : owners) {
    divide_into_strata(owner, period_ns);
    for (const Stratum& stratum : owner.strata) shortfall_ns += stratum.shortfall_ns();
  }
  // Samples that are known to be missing explain so much of every shortfall.
  const double missed_ns = missed.skipped_ns + missed.overflowed_ns;
  const double missed_share = std::min(ratio(missed_ns, shortfall_ns).value_or(0), 1.0);
  const double overflowed_share = ratio(missed.overflowed_ns, missed_ns, missed_share).value_or(0);
  std::vector<UnsampledTime> unsampled;
  for (auto& [key, owner] : owners) {
    double given_ns = 0;
    for (const bool is_early : {false, true}) {
      Stratum& stratum = owner.strata[is_early ? 1 : 0];
      give_time(stratum, is_early, missed_share);
      given_ns += stratum.given_ns;
      owner.overflowed_ns += overflowed_share * stratum.shortfall_ns();
    }
    for (SampledCode* each : owner.code) {
      const Stratum& stratum = owner.strata[each->is_early ? 1 : 0];
      each->weight_ns = ratio(each->weight_ns, stratum.sampled_ns, stratum.given_ns).value_or(0);
    }
    leave_unsampled(owner, std::max(owner.billed_ns - given_ns, 0.0), give_events(owner, given_ns),
                    unsampled);
  }
  return unsampled;
}

}  // namespace corebusy
