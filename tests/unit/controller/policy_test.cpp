// Shrinking, the controller's scripts, requeues and the time beyond a limit.
#include <gtest/gtest.h>

#include "model/resizes.h"
#include "simulation.h"

namespace bulkhead::control {
namespace {

bool shrink(Simulation& cluster, JobId id, JobEdits edits) {
  const Reply reply = cluster.ask(ChangeJobs{{{id}}, JobAction::kUpdate, std::move(edits)});
  return std::get<Changed>(reply).exceptions.empty();
}

TEST(Shrinking, AReturnedNodeIsFreeOnlyOnceItHasClearedUp) {
  Simulation cluster;
  const JobId id = cluster.submit({.min_nodes = 2, .exclusive = true});
  const JobId next = cluster.submit({.required_nodes = {"b"}});
  EXPECT_FALSE(shrink(cluster, id, {.kept_node_count = 3}));
  EXPECT_FALSE(shrink(cluster, id, {.kept_nodes = {"b"}}));
  cluster.pass(10);
  ASSERT_TRUE(shrink(cluster, id, {.kept_node_count = 1}));
  EXPECT_EQ(cluster.job(id).run->allocation.node_list, "a");
  cluster.restart();
  EXPECT_EQ(cluster.job(next).state, JobState::kPending);
  cluster.end({"b", {id, 0}}, JobState::kCompleted);
  EXPECT_EQ(cluster.job(next).state, JobState::kRunning);
  EXPECT_EQ(cluster.job(id).state, JobState::kRunning);
  cluster.pass(30);
  cluster.end_job(id);

  const std::vector<Job> sizes = split_at_resizes(cluster.job(id));
  ASSERT_EQ(sizes.size(), 2U);
  EXPECT_EQ(sizes[0].state, JobState::kResizing);
  EXPECT_EQ(total_cpus(shares_of(sizes[0])) * elapsed_seconds(sizes[0], 0), 12 * 10);
  EXPECT_EQ(sizes[1].state, JobState::kCompleted);
  EXPECT_EQ(total_cpus(shares_of(sizes[1])) * elapsed_seconds(sizes[1], 0), 4 * 30);
}

TEST(Shrinking, TheLossOfAReturnedNodeIsNothingToTheJob) {
  ClusterConfig config = two_nodes();
  config.node_life.silence_seconds = 10;
  Simulation cluster(config);
  const JobId id = cluster.submit({.min_nodes = 2});
  cluster.ask(CreateStep{"key", id});
  cluster.disconnect("b");
  ASSERT_TRUE(shrink(cluster, id, {.kept_node_count = 1}));
  cluster.pass(20);
  EXPECT_EQ(cluster.job(id).state, JobState::kRunning);
  cluster.report("a", StepEnded{{id, 0}, 0});
  cluster.end_job(id);
  EXPECT_EQ(cluster.job(id).state, JobState::kCompleted);
}

ClusterConfig with_scripts() {
  ClusterConfig config = two_nodes();
  config.upkeep.controller_prologs = {"/prolog"};
  config.upkeep.controller_epilogs = {"/epilog"};
  config.most_requeues = 1;
  return config;
}

TEST(ControllerScripts, BothAreRunAgainAfterARestart) {
  Simulation cluster(with_scripts());
  const JobId id = cluster.submit({});
  cluster.restart();
  EXPECT_EQ(listed_state_of(cluster.job(id)), JobState::kConfiguring);
  EXPECT_EQ(std::exchange(cluster.scripts, {}).size(), 2U);
  EXPECT_TRUE(cluster.launches.empty());
  cluster.report(ScriptEnded{{id, 0}, ControllerScript::kProlog});
  cluster.report(ScriptEnded{{id, 0}, ControllerScript::kProlog});
  EXPECT_EQ(cluster.launches.size(), 1U);

  cluster.end_job(id);
  cluster.restart();
  EXPECT_EQ(cluster.scripts.size(), 2U);
  EXPECT_EQ(cluster.job(id).state, JobState::kCompleting);
  cluster.pass(100);
  cluster.report(ScriptEnded{{id, 0}, ControllerScript::kEpilog, "a failure changes nothing"});
  EXPECT_EQ(cluster.job(id).state, JobState::kCompleted);
  EXPECT_EQ(elapsed_seconds(cluster.job(id), cluster.now()), 0);
}

TEST(ControllerScripts, AJobThatIsSuspendedDuringItsPrologStartsWhenItIsResumed) {
  Simulation cluster(with_scripts());
  const JobId id = cluster.submit({});
  cluster.ask(ChangeJobs{{{id}}, JobAction::kSuspend}, 0);
  cluster.report(ScriptEnded{{id, 0}, ControllerScript::kProlog});
  cluster.restart();
  EXPECT_EQ(cluster.job(id).state, JobState::kSuspended);
  EXPECT_TRUE(cluster.launches.empty());
  cluster.ask(ChangeJobs{{{id}}, JobAction::kResume}, 0);
  EXPECT_EQ(cluster.launches.size(), 1U);
}

TEST(ControllerScripts, AFailedPrologRequeuesUpToMaxBatchRequeue) {
  Simulation cluster(with_scripts());
  const JobId id = cluster.submit({});
  for (uint32_t attempt = 0; attempt < 2; ++attempt) {
    cluster.report(ScriptEnded{{id, attempt}, ControllerScript::kProlog, "no"});
    cluster.report_exit("a", {{id, attempt}, cluster.now(), *cluster.job(id).outcome});
    cluster.report(ScriptEnded{{id, attempt}, ControllerScript::kEpilog});
    cluster.pass(10);
  }
  EXPECT_EQ(cluster.reason(id), "JobHoldMaxRequeue");
  EXPECT_TRUE(cluster.launches.empty());
}

TEST(OverTimeLimit, ThePartitionsWinsAndNeedsAnAgentThatKnowsIt) {
  ClusterConfig config = two_nodes();
  config.over_minutes = 2;
  config.partitions.push_back({.name = "strict", .nodes = {"a"}, .over_minutes = 0});
  Simulation cluster(config);
  EXPECT_EQ(cluster.job(cluster.submit({})).run->allocation.over_minutes, 2U);
  cluster.abilities = kReadsAllocation;
  cluster.restart();
  EXPECT_EQ(cluster.job(cluster.submit({})).state, JobState::kPending);
  EXPECT_EQ(cluster.job(cluster.submit_spec({.partition = "strict"})).run->allocation.over_minutes,
            0U);
}

TEST(Mail, ATimeOutIsAFailureToo) {
  Simulation cluster;
  cluster.end_job(cluster.submit_spec({.mail = {kMailTimeLimit | kMailFail}}), JobState::kTimeout);
  EXPECT_EQ(cluster.mails, (std::vector{kMailTimeLimit, kMailFail}));
}

TEST(Nodes, ResumeByThemselvesWhenAskedTo) {
  Simulation cluster;
  cluster.ask(ChangeNodes{.nodes = {"a"}, .drain = true, .reason = "x", .resume_seconds = 60}, 0);
  const JobId id = cluster.submit({.required_nodes = {"a"}});
  cluster.restart();
  cluster.pass(59);
  EXPECT_EQ(cluster.job(id).state, JobState::kPending);
  cluster.pass(1);
  EXPECT_EQ(cluster.job(id).state, JobState::kRunning);
}

}  // namespace
}  // namespace bulkhead::control
