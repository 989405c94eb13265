#include "front/page/waste.h"

#include <gtest/gtest.h>

namespace bulkhead::front {
namespace {

enum Kind : uint8_t { kMemory, kCpu, kTime, kGpu };

// Ten minutes of an hour on two nodes, at a tenth of its memory and a quarter of its CPUs.
JobLine measured(JobId id, std::string_view user) {
  return {.id = id,
          .state = JobState::kCompleted,
          .has_run = true,
          .user = user,
          .seconds = 600,
          .limit_minutes = 60,
          .node_count = 2,
          .cpus = 4,
          .memory_bytes = 1000,
          .used_bytes = 100,
          .cpu_us = 600'000'000};
}

TEST(Waste, AnUnmeasuredJobCountsAsNeitherHeldNorUsed) {
  std::vector<JobLine> lines = {measured(1, "ada"), measured(2, "ada")};
  lines[1].used_bytes = lines[1].cpu_us = std::nullopt;
  lines[1].gpus = 1;
  const auto kinds = tally_waste(lines, kMemory).everyone.kinds;
  EXPECT_DOUBLE_EQ(kinds[kMemory].held, 2 * 600 * 1000);
  EXPECT_DOUBLE_EQ(kinds[kMemory].used, 2 * 600 * 100);
  EXPECT_DOUBLE_EQ(kinds[kCpu].used / kinds[kCpu].held, 0.25);
  for (const Kind kind : {kMemory, kCpu, kGpu}) EXPECT_EQ(kinds[kind].unmeasured_jobs, 1U);
  EXPECT_EQ(kinds[kGpu].jobs, 0U);
  EXPECT_EQ(kinds[kTime].jobs, 2U);
}

TEST(Waste, OnlyARunToItsEndOrLimitShowsTheTimeNeeded) {
  std::vector<JobLine> lines(4, measured(1, "ada"));
  lines[0].state = JobState::kFailed;
  lines[1].limit_minutes = kNoTimeLimit;
  lines[2].has_run = false;
  lines[3].state = JobState::kTimeout;
  lines[3].seconds = 3630;
  const UserWaste everyone = tally_waste(lines, kTime).everyone;
  EXPECT_EQ(everyone.jobs, 3U);
  EXPECT_DOUBLE_EQ(everyone.kinds[kTime].held, 3600);
  EXPECT_DOUBLE_EQ(everyone.kinds[kTime].used, 3600);
}

TEST(Waste, WhoLeavesTheMostUnusedComesFirst) {
  std::vector<JobLine> lines = {measured(1, "ada"), measured(2, "bo"), measured(3, "bo")};
  lines[0].cpus = 64;
  lines[2].memory_bytes = 5000;
  EXPECT_EQ(tally_waste(lines, kCpu).users.front().user, "ada");
  const UserWaste first = tally_waste(lines, kMemory).users.front();
  EXPECT_EQ(first.user, "bo");
  EXPECT_EQ(first.kinds[kMemory].worst, &lines[2]);
}

}  // namespace
}  // namespace bulkhead::front
