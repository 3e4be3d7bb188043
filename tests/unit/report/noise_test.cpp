#include <gtest/gtest.h>

#include <random>

#include "report/compare.hpp"
#include "shown.hpp"

namespace corebusy {
namespace {

TEST(Noise, StudentsLimitsAreThoseOfTheTables) {
  EXPECT_NEAR(student_limit(1, 0.05), 12.706, 1e-3);
  EXPECT_NEAR(student_limit(2, 0.05), 4.303, 1e-3);
  EXPECT_NEAR(student_limit(9, 0.01), 3.250, 1e-3);
  EXPECT_NEAR(student_limit(30, 0.001), 3.646, 1e-3);
}

TEST(Noise, OneRunDoesNotTellIt) {
  EXPECT_EQ(NoiseTest(0.05).noise({1, 1, 1}, {2, 2, 2}), std::nullopt);
}

// A program of equal parts, each of which varies by `spread` from run to run.
class Trials {
 public:
  Trials(int parts, int runs, double spread) : parts_(parts), runs_(runs), spread_(spread) {}

  // In how many of 100 comparisons `field` marks the total, or if `or_rows` any row.
  int alarms(double slowdown, const Lines& fields, bool or_rows) {
    int count = 0;
    for (int trial = 0; trial < 100; trial++) {
      Variation before;
      Variation after;
      Report first = record(1, before);
      const Report both = compare(std::move(first), record(slowdown, after), before, after);
      const auto is_marked = [&](const std::string& field) {
        return line_of(both, both.total, field) == "1" ||
               (or_rows && std::ranges::count(lines_of(both, field), "1") > 0);
      };
      count += std::ranges::any_of(fields, is_marked) ? 1 : 0;
    }
    return count;
  }

 private:
  Report record(double slowdown, Variation& variation) {
    all_.clear();
    for (int run = 0; run < runs_; run++) {
      Window window = window_of({cpu_with(0, running(3000, 0.5))});
      window.command.emplace();
      for (int part = 0; part < parts_; part++) {
        const auto ns =
            static_cast<uint64_t>(1e7 * slowdown * std::exp(spread_ * normal_(random_)));
        window.tasks.push_back(ran(task_named(7, std::to_string(part)), 3000, ns));
        window.command->elapsed_ns += ns;
      }
      one_.clear();
      one_.add(window);
      all_.add(window);
      variation.add(one_.report());
    }
    return all_.report();
  }

  int parts_;
  int runs_;
  double spread_;
  std::mt19937 random_{1};
  std::normal_distribution<> normal_;
  corebusy::Run run_{.subject = "app"};
  ViewOptions options_ = stat_by("comm");
  Tally one_{run_, options_};
  Tally all_{run_, options_};
};

TEST(Noise, AProgramDiffersFromItselfInAtMostOneOfTwentyComparisons) {
  const Lines fields{"elapsed_s_significant", "cpu_time_s_significant", "clock_cycles_significant"};
  EXPECT_LE(Trials(1, 3, 0.2).alarms(1, fields, true), 5);
  EXPECT_LE(Trials(40, 8, 0.2).alarms(1, fields, true), 5);
}

TEST(Noise, ASteadyProgramThatIsFivePercentSlowerIsCaught) {
  EXPECT_GE(Trials(1, 10, 0.01).alarms(1.05, {"cpu_time_s_significant"}, false), 99);
  EXPECT_GE(Trials(1, 5, 0.01).alarms(1.05, {"elapsed_s_significant"}, false), 90);
}

}  // namespace
}  // namespace corebusy
