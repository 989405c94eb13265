#include <gtest/gtest.h>

#include <algorithm>

#include "simulation.h"

namespace bulkhead::control {
namespace {

const Outcome kLost = node_lost("lost");

// A job on both nodes whose script has started a step on both.
class WideJob : public Simulation {
 public:
  WideJob() { ask(CreateStep{"key", id}); }

  const std::string& node(size_t index) const { return shares_of(job(id)).at(index).node; }
  JobState first_state() const { return stored.at(attempt).state; }

  JobId id = submit({.min_nodes = 2});
  AttemptId attempt{id, 0};
};

TEST(Judgement, WorkThatWasCutShortIsNotCompletedInAnyOrderOfReports) {
  std::vector<int> order{0, 1, 2};
  do {
    WideJob cluster;
    const std::string first = cluster.node(0);
    const std::string second = cluster.node(1);
    const StepEnded step{cluster.attempt, 0, cluster.now(), {}, {}, Duration()};
    for (const int report : order) {
      if (report == 0) cluster.report(first, step);
      if (report == 1) cluster.report_exit(first, {cluster.attempt, cluster.now(), {}, {step}});
      if (report == 2) cluster.report_exit(second, {cluster.attempt, cluster.now(), kLost});
    }
    EXPECT_EQ(cluster.first_state(), JobState::kNodeFail);
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST(Judgement, ANodeThatIsLostWithNothingToDoDoesNotUndoTheScript) {
  WideJob cluster;
  const StepEnded step{cluster.attempt, 0, cluster.now(), {}, {}, Duration()};
  const std::string first = cluster.node(0);
  cluster.report_exit(cluster.node(1), {cluster.attempt, cluster.now(), kLost, {step}});
  cluster.report_exit(first, {cluster.attempt, cluster.now(), {}, {step}});
  EXPECT_EQ(cluster.first_state(), JobState::kCompleted);
  EXPECT_EQ(cluster.job(cluster.id).attempt, 0U);
}

TEST(Judgement, SrunIsAWitnessToALostNode) {
  WideJob cluster;
  const std::string first = cluster.node(0);
  const std::string second = cluster.node(1);
  EXPECT_TRUE(std::holds_alternative<Refusal>(cluster.ask(LoseNode{cluster.attempt, second}, 7)));
  cluster.ask(LoseNode{cluster.attempt, second});
  const StepEnded step{cluster.attempt, 0, cluster.now(), {JobState::kCancelled}, {}, Duration()};
  cluster.report_exit(first, {cluster.attempt, cluster.now(), {}, {step}});
  cluster.report_exit(second, {cluster.attempt, cluster.now(), kLost, {step}});
  EXPECT_EQ(cluster.first_state(), JobState::kNodeFail);
}

TEST(Judgement, AJobIsBilledWhatItsNodeMeasured) {
  for (const UnixTime clock_error : {-7200, 0, 7200}) {
    Simulation cluster;
    const JobId id = cluster.submit({});
    cluster.pass(500);
    AttemptEnded record{{id, 0}, cluster.now() - 100 + clock_error};
    record.duration = {.lasted_ms = 60'000, .suspended_ms = 20'000};
    cluster.report_exit(shares_of(cluster.job(id)).front().node, record);
    EXPECT_EQ(elapsed_seconds(cluster.job(id), cluster.now()), 40);
    EXPECT_LE(cluster.job(id).end_time, cluster.now());
    EXPECT_GE(cluster.job(id).run->start_time, cluster.job(id).submit_time);
  }
}

TEST(Judgement, AJobThatNeverBeginsIsTriedEverLessOftenAndThenHeld) {
  Simulation cluster;
  const JobId id = cluster.submit_spec({.requeue = false});
  for (uint32_t number = 0; number < 6; ++number) {
    ASSERT_EQ(cluster.job(id).state, JobState::kRunning);
    AttemptEnded record{
        {id, number}, cluster.now(), {JobState::kNodeFail, 1, 0, Cause::kLaunchFailure}};
    record.duration.emplace();
    record.never_began = true;
    cluster.report_exit(shares_of(cluster.job(id)).front().node, record);
    cluster.pass((5 << number) - 1);
    EXPECT_EQ(cluster.job(id).state, JobState::kPending);
    cluster.pass(1);
  }
  EXPECT_EQ(cluster.job(id).hold, Hold::kAfterFailedLaunch);
}

}  // namespace
}  // namespace bulkhead::control
