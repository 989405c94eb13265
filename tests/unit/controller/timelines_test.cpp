#include <gtest/gtest.h>

#include "simulation.h"

namespace bulkhead::control {
namespace {

TEST(Timelines, EachNodesIsKeptOnceHoweverOftenItIsReported) {
  Simulation cluster;
  const AttemptId attempt{cluster.submit({.required_nodes = {"a", "b"}})};
  AttemptEnded record{attempt, cluster.now(), {JobState::kCompleted}};
  record.timeline = UseTimeline{1000, 1000, {{.cpu_permille = 1}}};
  cluster.report_exit("a", record);
  cluster.report_exit("a", record);
  cluster.restart();
  cluster.report_exit("a", record);
  EXPECT_EQ(cluster.timelines.size(), 1U);
  cluster.report_exit("b", record);
  cluster.report_exit("b", record);
  EXPECT_EQ(cluster.timelines.size(), 2U);
  EXPECT_EQ(cluster.job(attempt.job).state, JobState::kCompleted);
}

TEST(Timelines, AJobWithoutOneWritesNone) {
  Simulation cluster;
  cluster.end_job(cluster.submit({}));
  EXPECT_TRUE(cluster.timelines.empty());
}

}  // namespace
}  // namespace bulkhead::control
