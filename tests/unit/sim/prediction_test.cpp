#include "control/sched/prediction.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace bulkhead::tools {
namespace {

JobSpec job_of(UserId uid, uint32_t minutes, uint32_t cpus = 1) {
  return {.uid = uid, .resources = {.tasks = cpus}, .time_limit_minutes = minutes};
}

TEST(Predictor, ExpectsTheSamePartOfTheLimitFromTheSameUser) {
  control::Predictor predictor;
  predictor.learn(job_of(1, 60), 360);
  EXPECT_EQ(predictor.predict(job_of(1, 60)), 360);
  EXPECT_EQ(predictor.predict(job_of(1, 600)), 3600);
  EXPECT_EQ(predictor.predict(job_of(1, kNoTimeLimit)), 360);
  EXPECT_EQ(predictor.predict(job_of(2, 600)), 36000);
  EXPECT_EQ(predictor.predict(job_of(2, kNoTimeLimit)), 3600);
}

TEST(Predictor, ARunThatEndsInItsLastMinuteHasUsedItsLimit) {
  control::Predictor predictor;
  predictor.learn(job_of(1, 1), 5);
  EXPECT_EQ(predictor.predict(job_of(1, 1)), 5);
  EXPECT_EQ(predictor.predict(job_of(1, 60)), 3600);
}

TEST(Predictor, LikeJobsCountForMoreThanRecentOnes) {
  control::Predictor predictor;
  predictor.learn(job_of(1, 60, 4), 10);
  predictor.learn(job_of(1, 120, 8), 7200);
  EXPECT_LT(predictor.predict(job_of(1, 60, 4)), 15);
  EXPECT_GT(predictor.predict(job_of(1, 120, 8)), 6000);
}

TEST(Predictor, MemoryDoesNotGrowWithHistory) {
  control::Predictor predictor;
  predictor.learn(job_of(1, 60), 1);
  const size_t bytes = predictor.memory_bytes();
  for (uint32_t i = 1; i < 1000; ++i) predictor.learn(job_of(1, i, i), i);
  EXPECT_EQ(predictor.memory_bytes(), bytes);
}

TEST(Predictor, KeepsItsPromisesForAnyHistory) {
  const auto minutes = rc::gen::element<uint32_t>(1, 60, kNoTimeLimit - 1, kNoTimeLimit);
  const auto seconds = rc::gen::inRange<int64_t>(0, 1'000'000'000);
  EXPECT_TRUE(rc::check([&] {
    control::Predictor predictor;
    for (int i = *rc::gen::inRange(0, 20); i > 0; --i)
      predictor.learn(job_of(1, *minutes), *seconds);
    const uint32_t limit = *minutes;
    const int64_t predicted = predictor.predict(job_of(1, limit));
    RC_ASSERT(predicted >= 1 && predicted <= int64_t{limit} * 60);
    const int64_t elapsed = *seconds;
    const int64_t total = control::corrected(predicted, elapsed, int64_t{limit} * 60);
    RC_ASSERT(total > elapsed && total <= std::max(int64_t{limit} * 60, elapsed + 1));
    RC_ASSERT(control::urgency(predicted, 4, elapsed + 1) >
              control::urgency(predicted, 4, elapsed));
    RC_ASSERT(control::urgency(predicted, 4, elapsed) > control::urgency(predicted, 5, elapsed));
  }));
}

}  // namespace
}  // namespace bulkhead::tools
