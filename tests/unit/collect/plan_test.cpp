#include "collect/plan.hpp"

#include <gtest/gtest.h>

namespace corebusy {
namespace {

TEST(Plan, OnlyTheUsualRateOfStacksFallsOnLargeMachines) {
  const Plan stacks{.sample_rate = 999, .stacks = true};
  EXPECT_EQ(stacks.sample_rate_on(32), 999);
  EXPECT_EQ(stacks.sample_rate_on(128), 250);
  EXPECT_EQ((Plan{.sample_rate = 999}).sample_rate_on(128), 999);
  EXPECT_EQ((Plan{.sample_rate = 999, .rate_chosen = true, .stacks = true}).sample_rate_on(128),
            999);
}

}  // namespace
}  // namespace corebusy
