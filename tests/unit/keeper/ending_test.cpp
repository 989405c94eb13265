#include "node/keeper/ending.h"

#include <gtest/gtest.h>

#include <csignal>

namespace bulkhead::node::inline keeper {
namespace {

TEST(JudgeStep, OnlyAStepsOwnTimeLimitIsItsTimeout) {
  StepEvidence evidence{
      .wait_status = SIGTERM,
      .stopped = Outcome{.state = JobState::kTimeout, .cause = Cause::kTimeLimit}};
  EXPECT_EQ(judge_step(evidence).state, JobState::kCancelled);
  evidence.reached_limit = true;
  EXPECT_EQ(judge_step(evidence).state, JobState::kTimeout);
  EXPECT_EQ(judge_step(evidence).cause, Cause::kTimeLimit);
}

}  // namespace
}  // namespace bulkhead::node::inline keeper
