#include "collect/sample_weights.hpp"

#include <gmock/gmock.h>

#include <random>

#include "collect/fake_kernel.hpp"

namespace corebusy {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

Account account(uint32_t pid, double ran_ms, double early_ms = 0, double billed_ms = -1) {
  const uint64_t ran_ns = ran_ms * ms;
  const uint64_t billed_ns = billed_ms < 0 ? ran_ns : billed_ms * ms;
  return {.key = {.pid = pid},
          .early_ns = static_cast<uint64_t>(early_ms * ms),
          .activity = {.span_ns = ran_ns, .busy_ns = ran_ns, .billed_ns = billed_ns}};
}

SampledCode hits(uint32_t pid, uint64_t samples, bool is_early = false) {
  return {.task = {.pid = pid},
          .is_early = is_early,
          .samples = samples,
          .weight_ns = 1.0 * samples * ms};
}

// In ms: each piece of code, then all that is unsampled.
std::vector<double> weights(std::vector<SampledCode> code, const std::vector<Account>& accounts,
                            MissedTime missed = {}, Pooling pooling = Pooling::ByProcess) {
  double unsampled_ns = 0;
  for (const UnsampledTime& rest : weigh_samples(code, accounts, missed, ms, pooling))
    unsampled_ns += rest.ns;
  std::vector<double> times;
  times.reserve(code.size() + 1);
  for (const SampledCode& each : code) times.push_back(std::round(each.weight_ns / ms * 100) / 100);
  times.push_back(std::round(unsampled_ns / ms * 100) / 100);
  return times;
}

TEST(SampleWeights, EachProcessGetsItsExactTime) {
  EXPECT_THAT(weights({hits(1, 30), hits(1, 10), hits(2, 60)}, {account(1, 48), account(2, 52)}),
              ElementsAre(36, 12, 52, 0));
}

TEST(SampleWeights, TimeWithoutSamplesIsGivenToNoOtherProcess) {
  EXPECT_THAT(weights({hits(1, 100)}, {account(1, 100), account(2, 7)}), ElementsAre(100, 7));
}

TEST(SampleWeights, AThreadThatIsShownAloneKeepsItsOwnTime) {
  std::vector<Account> accounts{account(1, 100), account(1, 2)};
  accounts[1].key.tid = 7;
  EXPECT_THAT(weights({hits(1, 100)}, accounts), ElementsAre(102, 0));
  EXPECT_THAT(weights({hits(1, 100)}, accounts, {}, Pooling::ByThread), ElementsAre(100, 2));
}

TEST(SampleWeights, FarTooFewSamplesDoNotStandForAllOfTheTime) {
  EXPECT_THAT(weights({hits(1, 3)}, {account(1, 500)}), ElementsAre(3, 497));
}

TEST(SampleWeights, ShortSlicesThatTheTimerMissesAreNotGivenToLongOnes) {
  EXPECT_THAT(weights({hits(1, 500), hits(1, 100, true)}, {account(1, 700, 200)}),
              ElementsAre(500, 200, 0));
  EXPECT_THAT(weights({hits(1, 500)}, {account(1, 550, 50)}), ElementsAre(500, 50));
}

TEST(SampleWeights, WakeUpsAreUnsampled) {
  EXPECT_THAT(weights({hits(1, 10, true)}, {account(1, 10, 10, 25)}), ElementsAre(10, 15));
}

TEST(SampleWeights, SkippedSamplesAreUnsampledHoweverFewTheyAre) {
  EXPECT_THAT(weights({hits(1, 970)}, {account(1, 1000)}, {.skipped_ns = 30 * ms}),
              ElementsAre(970, 30));
}

TEST(SampleWeights, EventsFollowTheRatesThatSamplesSawAndAddUp) {
  std::vector<Account> accounts{account(1, 100)};
  accounts[0].activity.events = {{1001, 100 * ms, 100 * ms}, {7, 100 * ms, 100 * ms}};
  std::vector<SampledCode> code{hits(1, 50), hits(1, 50)};
  code[0].activity.events = {{900, 50 * ms, 50 * ms}, {0, 50 * ms, 50 * ms}};
  code[1].activity.events = {{50, 25 * ms, 25 * ms}, {0, 25 * ms, 25 * ms}};
  const auto unsampled = weigh_samples(code, accounts, {}, ms, Pooling::ByProcess);
  EXPECT_EQ(code[0].activity.events[0].value, 901);
  EXPECT_EQ(code[1].activity.events[0].value, 100);
  ASSERT_EQ(unsampled.size(), 1);
  EXPECT_EQ(unsampled[0].events[1].value, 7);  // no sample's interval holds a context switch
}

TEST(SampleWeights, TheTotalIsAlwaysThatOfTheAccounts) {
  std::minstd_rand random(1);
  for (int round = 0; round < 200; round++) {
    std::vector<Account> accounts;
    std::vector<SampledCode> code;
    double billed_ms = 0;
    for (int i = 0; i < 6; i++) {
      const double ran_ms = 1 + random() % 300;
      const double billed = random() % 300;
      accounts.push_back(account(random() % 4, ran_ms, ran_ms * (random() % 3) / 2, billed));
      accounts.back().key.cpu = random() % 2;
      billed_ms += billed;
      code.push_back(hits(random() % 5, 1 + random() % 200, random() % 2 == 0));
    }
    const std::vector<double> times =
        weights(code, accounts, {1.0 * (random() % 50) * ms, 1.0 * (random() % 50) * ms});
    EXPECT_THAT(std::accumulate(times.begin(), times.end(), 0.0), DoubleNear(billed_ms, 0.05));
  }
}

}  // namespace
}  // namespace corebusy
