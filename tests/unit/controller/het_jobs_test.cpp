#include <gtest/gtest.h>

#include "model/het_job.h"
#include "simulation.h"

namespace bulkhead::control {
namespace {

using enum JobState;
using States = std::vector<JobState>;

JobSpec cpus_for(uint32_t cpus, uint32_t minutes) {
  return {.resources = {.min_nodes = 1, .cpus_per_task = cpus},
          .time_limit_minutes = minutes,
          .requeue = true,
          .work_dir = "/"};
}

// 0 if it is refused.
JobId submit_pair(Simulation& cluster, const JobSpec& first, const JobSpec& second) {
  const Reply reply = cluster.ask(SubmitHetJob{{{"key", first}, {"key", second}}});
  const auto* submitted = std::get_if<Submitted>(&reply);
  return submitted != nullptr ? submitted->job : 0;
}

States states_of(const Simulation& cluster, JobId leader) {
  return {cluster.job(leader).state, cluster.job(leader + 1).state};
}

ClusterConfig with_urgent_partition(PreemptMode mode) {
  ClusterConfig config = two_nodes();
  config.partitions.push_back({.name = "urgent", .nodes = {"a", "b"}, .priority_tier = 2});
  config.preemption.by = PreemptBy::kPartition;
  config.preemption.mode = mode;
  return config;
}

JobSpec urgent(JobSpec spec) {
  spec.partition = "urgent";
  return spec;
}

TEST(HetJobs, AComponentLeavesTheNodeThatAnotherNeeds) {
  Simulation cluster;
  JobSpec with_gpu = cpus_for(1, 5);
  with_gpu.resources.gres = {{"gpu", "", 1}};
  const JobId job = submit_pair(cluster, cpus_for(1, 5), with_gpu);
  EXPECT_EQ(cluster.job(job).run->allocation.node_list, "b");
  EXPECT_EQ(cluster.job(job + 1).run->allocation.node_list, "a");
  EXPECT_EQ(submit_pair(cluster, with_gpu, with_gpu), 0U);
  EXPECT_EQ(cluster.stored.size(), 2U);
}

TEST(HetJobs, AnUpdateMustLeaveEachComponentNodesOfItsOwn) {
  Simulation cluster;
  cluster.submit_spec(cpus_for(8, 10));
  const JobId job = submit_pair(cluster, cpus_for(4, 5), cpus_for(8, 5));
  const auto refusals = [&](uint32_t cpus) {
    const JobEdits edits{.resources = cpus_for(cpus, 5).resources};
    const Reply reply = cluster.ask(ChangeJobs{.jobs = {{job}}, .edits = edits});
    return std::get<Changed>(reply).exceptions.size();
  };
  EXPECT_NE(refusals(6), 0U);
  EXPECT_EQ(cluster.job(job).spec->resources.cpus_per_task, 4U);
  EXPECT_EQ(refusals(2), 0U);
}

TEST(HetJobs, BackfillKeepsRoomForAllComponentsAtOneTime) {
  Simulation cluster;
  const JobId blocker = cluster.submit_spec(cpus_for(8, 10));
  const JobId job = submit_pair(cluster, cpus_for(4, 5), cpus_for(8, 5));
  cluster.restart();
  EXPECT_EQ(cluster.reason(job + 1), "Resources");
  EXPECT_EQ(cluster.job(cluster.submit_spec(cpus_for(4, 20))).state, kPending);
  EXPECT_EQ(cluster.job(cluster.submit_spec(cpus_for(4, 9))).state, kRunning);
  cluster.end_all_at_their_limits(540);
  EXPECT_EQ(states_of(cluster, job), (States{kPending, kPending}));
  cluster.end_job(blocker);
  EXPECT_EQ(states_of(cluster, job), (States{kRunning, kRunning}));
}

TEST(HetJobs, AHoldOnOneComponentKeepsAllWaiting) {
  Simulation cluster;
  const JobId blocker = cluster.submit_spec(cpus_for(8, 10));
  const JobId job = submit_pair(cluster, cpus_for(4, 5), cpus_for(8, 5));
  cluster.ask(ChangeJobs{{{.id = job, .component = 1}}, JobAction::kHold});
  cluster.end_job(blocker);
  EXPECT_EQ(states_of(cluster, job), (States{kPending, kPending}));
  cluster.ask(ChangeJobs{{{job}}, JobAction::kRelease});
  EXPECT_EQ(states_of(cluster, job), (States{kRunning, kRunning}));
}

TEST(HetJobs, NoneWaitsForTheIdThatItIsAboutToGet) {
  Simulation cluster;
  const Submit component{.key = "key", .spec = cpus_for(1, 5), .dependency = "afterany:1:2"};
  cluster.ask(SubmitHetJob{{component, component}});
  EXPECT_EQ(states_of(cluster, 1), (States{kRunning, kRunning}));
}

TEST(HetJobs, LimitsCountTheComponentsTogether) {
  ClusterConfig config = two_nodes();
  config.enforcement = {.associations = true, .limits = true};
  Simulation cluster(config);
  AccountsRequest accounts{.key = "accounts"};
  accounts.commands = {
      {AccountVerb::kAdd,
       AccountSubject::kUser,
       {},
       {{"Name", "user1000"}, {"Account", "root"}, {"GrpTRES", "cpu=5"}, {"MaxSubmitJobs", "3"}}}};
  cluster.ask(accounts, 0);
  const JobId job = submit_pair(cluster, cpus_for(3, 5), cpus_for(3, 5));
  EXPECT_EQ(cluster.reason(job), "AssocGrpCpuLimit");
  EXPECT_EQ(submit_pair(cluster, cpus_for(1, 5), cpus_for(1, 5)), 0U);
}

TEST(HetJobs, TheRecordsWaitForTheLastNodeAndThenAllRunAgain) {
  Simulation cluster;
  const JobId job = submit_pair(cluster, cpus_for(1, 5), cpus_for(1, 5));
  cluster.end_job(job + 1, kNodeFail);
  EXPECT_EQ(states_of(cluster, job), (States{kCompleting, kCompleting}));
  cluster.restart();
  cluster.end_job(job, kNodeFail);
  cluster.pass(1000);
  EXPECT_EQ(states_of(cluster, job), (States{kRunning, kRunning}));
  EXPECT_EQ(cluster.job(job + 1).attempt, 1U);
}

TEST(HetJobs, AnEndedJobIsRequeuedWhole) {
  Simulation cluster;
  const JobId job = submit_pair(cluster, cpus_for(1, 5), cpus_for(1, 5));
  cluster.end_job(job);
  cluster.end_job(job + 1);
  EXPECT_EQ(states_of(cluster, job), (States{kCompleted, kCompleted}));
  cluster.ask(ChangeJobs{{{job}}, JobAction::kRequeue});
  EXPECT_EQ(states_of(cluster, job), (States{kPending, kPending}));
}

TEST(HetJobs, AllComponentsGiveWayForTheSakeOfOneNode) {
  Simulation cluster(with_urgent_partition(PreemptMode::kSuspend));
  const JobId job = submit_pair(cluster, cpus_for(4, 5), cpus_for(8, 5));
  const JobId preemptor = cluster.submit_spec(urgent(cpus_for(8, 5)));
  EXPECT_EQ(states_of(cluster, job), (States{kSuspended, kSuspended}));
  cluster.end_job(preemptor);
  EXPECT_EQ(states_of(cluster, job), (States{kRunning, kRunning}));
}

TEST(HetJobs, OnePreemptsForAllOfItsComponents) {
  Simulation cluster(with_urgent_partition(PreemptMode::kCancel));
  const JobId small = cluster.submit_spec(cpus_for(4, 60));
  const JobId large = cluster.submit_spec(cpus_for(8, 60));
  const JobId job = submit_pair(cluster, urgent(cpus_for(4, 5)), urgent(cpus_for(8, 5)));
  cluster.end_job(small, kPreempted);
  EXPECT_EQ(states_of(cluster, job), (States{kPending, kPending}));
  cluster.end_job(large, kPreempted);
  EXPECT_EQ(states_of(cluster, job), (States{kRunning, kRunning}));
}

}  // namespace
}  // namespace bulkhead::control
