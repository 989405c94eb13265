// The fault simulation's own soundness. tests/cluster/test_simulate.py runs the seeds.
#include "tools/sim/faults/faults.h"

#include <gtest/gtest.h>

namespace bulkhead::tools {
namespace {

// Whether some seed finds that kind of fault.
bool finds(Sabotage sabotage, std::string_view kind) {
  FaultCounts counts;
  for (uint64_t seed = 1; seed <= 100; ++seed) {
    if (simulate_faults({seed, sabotage}, counts).starts_with(kind)) return true;
  }
  return false;
}

TEST(Faults, EachBrokenRuleIsFound) {
  EXPECT_TRUE(finds(Sabotage::kEffectsBeforeCommit, "not committed"));
  EXPECT_TRUE(finds(Sabotage::kStoreForgetsKeys, "submitted twice"));
  EXPECT_TRUE(finds(Sabotage::kStoreLosesWaitingJobs, "lost or leaked"));
  EXPECT_TRUE(finds(Sabotage::kStoreHidesAllocations, "allocated twice"));
  EXPECT_TRUE(finds(Sabotage::kNodeHidesReboot, "started twice"));
  EXPECT_TRUE(finds(Sabotage::kAgentReportsOnce, "never ends"));
}

TEST(Faults, EachKindOfUntruthIsFound) {
  EXPECT_TRUE(finds(Sabotage::kKeeperHidesCuts, "false record"));
  EXPECT_TRUE(finds(Sabotage::kKeeperHidesDurations, "false time"));
  EXPECT_TRUE(finds(Sabotage::kAgentHidesFailedLaunches, "not running"));
  EXPECT_TRUE(finds(Sabotage::kServerForgetsRecords, "false record"));
  EXPECT_TRUE(finds(Sabotage::kServerMissesClockSteps, "false"));
}

TEST(Faults, ASeedReplaysStepForStep) {
  const auto log_of = [](uint64_t seed) {
    std::string lines;
    FaultCounts counts;
    simulate_faults({.seed = seed, .log = [&](std::string_view line) { lines += line; }}, counts);
    return lines;
  };
  EXPECT_TRUE(log_of(7) == log_of(7));
  EXPECT_TRUE(log_of(7) != log_of(8));
}

}  // namespace
}  // namespace bulkhead::tools
