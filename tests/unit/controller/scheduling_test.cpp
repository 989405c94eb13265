// The scheduler's decisions, seen through the controller.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "simulation.h"

namespace bulkhead::control {
namespace {

constexpr JobState kRunning = JobState::kRunning;
constexpr JobState kPending = JobState::kPending;

ClusterConfig cluster_of(std::vector<NodeSpec> nodes) {
  ClusterConfig config{.nodes = std::move(nodes), .licenses = {{"lic", "", 2}}};
  Partition& partition =
      config.partitions.emplace_back(Partition{.name = "main", .is_default = true});
  for (NodeSpec& node : config.nodes) {
    node.memory_mb = 1000;
    partition.nodes.push_back(node.name);
  }
  return config;
}

ClusterConfig one_node() {
  return cluster_of({{.name = "a", .cpus = 8, .gres = {{"gpu", "", 2}}}});
}

ClusterConfig with_urgent_partition(PreemptMode mode, uint32_t grace_seconds = 0) {
  ClusterConfig config = one_node();
  config.preemption = {PreemptBy::kPartition, mode};
  config.partitions.front().grace_seconds = grace_seconds;
  config.partitions.push_back({.name = "urgent", .nodes = {"a"}, .priority_tier = 2});
  return config;
}

JobSpec cpus_for(uint32_t cpus, uint32_t minutes = kNoTimeLimit) {
  return {.resources = {.cpus_per_task = cpus}, .time_limit_minutes = minutes};
}

JobSpec urgent(uint32_t cpus) {
  return {.partition = "urgent", .resources = {.cpus_per_task = cpus}};
}

std::string nodes_for(Simulation& cluster, Resources request) {
  const JobId id = cluster.submit(std::move(request));
  if (id == 0) return "refused";
  std::string nodes = cluster.job(id).run->allocation.node_list;
  cluster.end_job(id);
  return nodes;
}

UnixTime estimate_of(Simulation& cluster, JobId id) {
  const auto page =
      std::get<JobPage>(cluster.ask(ListJobs{.filter = {.jobs = {{id}}}, .with_estimates = true}));
  return page.jobs.at(0).estimate ? page.jobs.at(0).estimate->start_time : 0;
}

uint32_t below(uint32_t bound) { return *rc::gen::resize(100, rc::gen::inRange(0U, bound)); }

// With jobs that run to their limits, whatever comes later must not delay what was planned.
TEST(Backfill, NoJobStartsLaterThanItsFirstEstimate) {
  EXPECT_TRUE(rc::check([] {
    Simulation cluster(one_node());
    std::map<JobId, UnixTime> promised;
    for (int count = 0; count < 10; ++count) {
      JobSpec spec = cpus_for(1 + below(8), 1 + below(5));
      spec.resources.memory_per_node_mb = 1 + below(1000);
      if (below(3) == 0) spec.resources.gres = {{"gpu", "", 1 + below(2)}};
      const JobId id = cluster.submit_spec(spec);
      promised[id] = cluster.job(id).run ? cluster.now() : estimate_of(cluster, id);
    }
    while (!cluster.running.empty()) {
      cluster.end_all_at_their_limits(60);
    }
    for (const auto& [id, time] : promised) RC_ASSERT(cluster.job(id).run->start_time == time);
  }));
}

TEST(Backfill, TheFirstWaitingJobStartsAtItsEstimateAmongManyNodes) {
  EXPECT_TRUE(rc::check([] {
    std::vector<NodeSpec> nodes;
    for (const char name : std::string("abcdef"))
      nodes.push_back({.name = {name}, .cpus = 2 + below(3)});
    Simulation cluster(cluster_of(nodes));
    JobId waiting = 0;
    while (waiting == 0 || cluster.job(waiting).run) {
      waiting = cluster.submit_spec({.resources = {.min_nodes = below(4), .tasks = 3 + below(3)},
                                     .time_limit_minutes = 1 + below(6)});
    }
    const UnixTime estimate = estimate_of(cluster, waiting);
    for (int count = 0; count < 3; ++count) cluster.submit_spec(cpus_for(1, 1 + below(6)));
    while (!cluster.job(waiting).run) cluster.end_all_at_their_limits(60);
    RC_ASSERT(cluster.job(waiting).run->start_time == estimate);
  }));
}

TEST(Backfill, ProtectsAJobOfSeveralNodes) {
  Simulation cluster(cluster_of({{.name = "a", .cpus = 4}, {.name = "b", .cpus = 4}}));
  cluster.submit_spec(cpus_for(4, 30));
  const JobId wide = cluster.submit_spec({.resources = {.tasks = 8}, .time_limit_minutes = 30});
  const JobId too_long = cluster.submit_spec(cpus_for(1, 31));
  const JobId short_enough = cluster.submit_spec(cpus_for(1, 30));
  EXPECT_EQ(cluster.reason(wide), "Resources");
  EXPECT_EQ(cluster.reason(too_long), "Priority");
  EXPECT_TRUE(cluster.job(short_enough).run->backfilled);
  EXPECT_EQ(estimate_of(cluster, wide), cluster.now() + 1800);
  EXPECT_EQ(estimate_of(cluster, too_long), cluster.now() + 3600);
}

TEST(Backfill, KeepsLicensesButNoNodesForAJobThatWaitsForThem) {
  Simulation cluster(one_node());
  const auto licensed = [&](uint32_t cpus, uint64_t count, uint32_t minutes) {
    return cluster.submit_spec(
        {.resources = {.cpus_per_task = cpus, .licenses = {{"lic", "", count}}},
         .time_limit_minutes = minutes});
  };
  licensed(1, 1, 30);
  EXPECT_EQ(cluster.reason(licensed(8, 2, 30)), "Licenses");
  EXPECT_EQ(cluster.job(licensed(1, 1, 60)).state, kPending);
  EXPECT_EQ(cluster.job(licensed(1, 1, 20)).state, kRunning);
  EXPECT_EQ(cluster.job(cluster.submit_spec(cpus_for(1))).state, kRunning);
}

TEST(Backfill, CutsTheLimitToTheGapButNotBelowTimeMin) {
  Simulation cluster(one_node());
  cluster.submit_spec(cpus_for(4, 30));
  cluster.submit_spec(cpus_for(8, 30));
  JobSpec spec = cpus_for(1, 100);
  spec.least_minutes = 31;
  EXPECT_EQ(cluster.job(cluster.submit_spec(spec)).state, kPending);
  spec.least_minutes = 10;
  EXPECT_EQ(time_limit_of(cluster.job(cluster.submit_spec(spec))), 30U);
}

TEST(Backfill, IsOffUnderSchedBuiltin) {
  ClusterConfig config = one_node();
  config.backfill.kind = BackfillKind::kNone;
  Simulation cluster(config);
  cluster.submit_spec(cpus_for(4, 30));
  cluster.submit_spec(cpus_for(8, 30));
  EXPECT_EQ(cluster.reason(cluster.submit_spec(cpus_for(1, 1))), "Priority");
}

TEST(Deadline, RemovesAJobThatCanNoLongerMeetIt) {
  Simulation cluster(one_node());
  cluster.submit_spec(cpus_for(8));
  JobSpec spec = cpus_for(1, 10);
  spec.deadline = cluster.now() + 599;
  EXPECT_EQ(cluster.submit_spec(spec), 0U);
  spec.deadline = cluster.now() + 700;
  const JobId id = cluster.submit_spec(spec);
  cluster.pass(100);
  EXPECT_EQ(cluster.job(id).state, kPending);
  cluster.pass(1);
  EXPECT_EQ(cluster.job(id).state, JobState::kDeadline);
}

TEST(Priority, AgeOvertakesSize) {
  ClusterConfig config = one_node();
  config.priority = {
      .multifactor = true, .age_weight = 1000, .size_weight = 1000, .max_age_seconds = 1000};
  for (const UnixTime head_start : {100, 300}) {
    Simulation cluster(config);
    const JobId first = cluster.submit_spec(cpus_for(8));
    const JobId small = cluster.submit_spec(cpus_for(5));
    cluster.pass(head_start);
    cluster.submit_spec(cpus_for(8));
    cluster.end_job(first);
    EXPECT_EQ(cluster.job(small).state, head_start == 300 ? kRunning : kPending);
  }
}

TEST(Priority, AUserCanLowerItButNotFixIt) {
  Simulation cluster(one_node());
  cluster.submit_spec(cpus_for(8));
  std::vector<JobId> ids;
  for (int count = 0; count < 5; ++count) ids.push_back(cluster.submit_spec(cpus_for(8)));
  cluster.ask(ChangeJobs{{{ids.back()}}, JobAction::kTop});
  EXPECT_EQ(cluster.reason(ids.back()), "Resources");
  cluster.ask(ChangeJobs{{{ids.back()}}, JobAction::kUpdate, {.priority = 4'000'000'000}});
  EXPECT_EQ(cluster.reason(ids.front()), "Resources");
  EXPECT_EQ(cluster.job(ids.back()).spec->fixed_priority, 0U);
}

TEST(Priority, AgeSurvivesARestart) {
  Simulation cluster(one_node());
  cluster.submit_spec(cpus_for(8));
  const JobId id = cluster.submit_spec({.begin_time = cluster.now() + 10});
  cluster.pass(10);
  cluster.pass(100);
  cluster.restart();
  EXPECT_EQ(cluster.state().jobs.at(id).eligible_time, cluster.now() - 100);
  EXPECT_EQ(cluster.submit_spec({.begin_time = INT64_MAX}), 0U);
}

TEST(Fit, APartitionsMemoryLimitHoldsAmongSeveral) {
  ClusterConfig config = one_node();
  config.partitions.push_back(
      {.name = "small", .nodes = {"a"}, .memory = {.max_per_node_mb = 100}});
  Simulation cluster(config);
  for (const char* partitions : {"main,small", "small,main"}) {
    const JobId id =
        cluster.submit_spec({.partition = partitions, .resources = {.memory_per_node_mb = 200}});
    EXPECT_EQ(partition_of(cluster.job(id)), "main");
  }
}

TEST(Fit, FollowsWeightsAndConstraints) {
  Simulation cluster(cluster_of({{.name = "n1", .cpus = 2, .weight = 5, .features = {"x", "r1"}},
                                 {.name = "n2", .cpus = 2, .features = {"r2"}},
                                 {.name = "n3", .cpus = 8, .weight = 5, .features = {"x", "r1"}},
                                 {.name = "n4", .cpus = 2, .features = {"y"}}}));
  EXPECT_EQ(nodes_for(cluster, {.tasks = 4}), "n[2,4]");
  EXPECT_EQ(nodes_for(cluster, {.tasks = 5}), "n3");
  EXPECT_EQ(nodes_for(cluster, {.min_nodes = 2, .constraint = "[r2|r1]"}), "n[1,3]");
  EXPECT_EQ(nodes_for(cluster, {.min_nodes = 2, .constraint = "x*1"}), "n[1-2]");
  EXPECT_EQ(nodes_for(cluster, {.constraint = "[x*2&y*1]"}), "n[1,3-4]");
  EXPECT_EQ(nodes_for(cluster, {.constraint = "(x|y)&r1", .excluded_nodes = {"n1"}}), "n3");
  EXPECT_EQ(nodes_for(cluster, {.preference = "y"}), "n4");
  EXPECT_EQ(nodes_for(cluster, {.min_nodes = 2, .max_nodes = 9, .tasks = 3}), "n[1-2,4]");
  EXPECT_EQ(nodes_for(cluster, {.min_nodes = 2, .required_nodes = {"n4"}, .contiguous = true}),
            "n[3-4]");
  EXPECT_EQ(nodes_for(cluster, {.constraint = "y*2"}), "refused");
  EXPECT_EQ(nodes_for(cluster, {.constraint = "[x|y"}), "refused");
}

TEST(Fit, AnyTextIsAConstraintOrIsRefused) {
  EXPECT_TRUE(rc::check([] {
    const auto text =
        *rc::gen::container<std::string>(rc::gen::elementOf(std::string("xy&,|()[]*2")));
    const auto constraint = Constraint::parse(text);
    RC_ASSERT(!constraint || !constraint->alternatives.empty());
    if (!constraint) return;
    for (const std::string& alternative : constraint->alternatives) {
      RC_ASSERT(alternative.find_first_of("[]*") == std::string::npos);
    }
  }));
}

TEST(Fit, CountsCoresAndSockets) {
  Simulation cluster(cluster_of(
      {{.name = "a", .cpus = 8, .sockets = 2, .cores_per_socket = 2, .threads_per_core = 2}}));
  const auto cpus_given = [&](Resources request) {
    const JobId id = cluster.submit(std::move(request));
    std::vector<uint32_t> cpus = shares_of(cluster.job(id)).at(0).cpus;
    cluster.end_job(id);
    return cpus;
  };
  using Cpus = std::vector<uint32_t>;
  EXPECT_EQ(cpus_given({.tasks = 2}), (Cpus{0, 4}));
  EXPECT_EQ(cpus_given({.tasks = 2, .threads_per_core = 1}), (Cpus{0, 1, 4, 5}));
  EXPECT_EQ(cpus_given({.tasks = 3, .tasks_per_core = 1}), (Cpus{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(cpus_given({.tasks = 2, .tasks_per_socket = 1}), (Cpus{0, 4}));
  EXPECT_EQ(cluster.submit({.tasks = 5, .threads_per_core = 1}), 0U);
  EXPECT_EQ(cluster.submit({.sockets_per_node = 3}), 0U);
}

TEST(Fit, OversubscribesCpusButNotMemory) {
  ClusterConfig config = one_node();
  config.partitions.front().jobs_per_cpu = 2;
  Simulation cluster(config);
  const auto state_of = [&](Resources request) {
    return cluster.job(cluster.submit(std::move(request))).state;
  };
  EXPECT_EQ(state_of({.tasks = 8, .memory_per_node_mb = 400, .oversubscribe = true}), kRunning);
  EXPECT_EQ(state_of({.tasks = 4, .memory_per_node_mb = 400, .oversubscribe = true}), kRunning);
  EXPECT_EQ(state_of({.tasks = 1, .memory_per_node_mb = 400, .oversubscribe = true}), kPending);
  EXPECT_EQ(state_of({.tasks = 4, .memory_per_node_mb = 1, .oversubscribe = true}), kRunning);
  EXPECT_EQ(state_of({.tasks = 1, .memory_per_node_mb = 1, .oversubscribe = true}), kPending);
  Simulation partly_taken(config);
  partly_taken.submit({.tasks = 4});
  EXPECT_EQ(partly_taken.reason(partly_taken.submit({.tasks = 8, .oversubscribe = true})),
            "Resources");
  Simulation other(config);
  other.submit({.tasks = 8, .oversubscribe = true});
  EXPECT_EQ(other.reason(other.submit({})), "Resources");
}

TEST(Fit, KeepsANodeToOneUser) {
  Simulation cluster(one_node());
  cluster.submit_spec({.resources = {.exclusive_to_user = true}});
  EXPECT_EQ(cluster.job(cluster.submit_spec({})).state, kRunning);
  EXPECT_EQ(cluster.job(cluster.submit_spec({}, 1001)).state, kPending);
}

TEST(Reservations, KeepNodesForTheirUsersAndEndTheirJobs) {
  Simulation cluster(one_node());
  const Reservation daily{.name = "r",
                          .start_time = cluster.now() + 600,
                          .end_time = cluster.now() + 1200,
                          .nodes = {"a"},
                          .users = {"user1000"},
                          .recurrence = Recurrence::kDaily};
  EXPECT_TRUE(
      std::holds_alternative<Refusal>(cluster.ask(ChangeReservation{Edit::kCreate, daily})));
  cluster.ask(ChangeReservation{Edit::kCreate, daily}, 0);
  cluster.restart();
  const JobId outside = cluster.submit_spec(cpus_for(1, 11));
  EXPECT_EQ(cluster.job(cluster.submit_spec(cpus_for(1, 10))).state, kRunning);
  EXPECT_EQ(estimate_of(cluster, outside), daily.end_time);
  EXPECT_EQ(cluster.submit_spec({.reservation = "r"}, 1001), 0U);
  const JobId inside = cluster.submit_spec({.reservation = "r"});
  EXPECT_EQ(cluster.reason(inside), "Reservation");
  cluster.pass(600);
  EXPECT_EQ(cluster.job(inside).state, kRunning);
  EXPECT_EQ(cluster.job(outside).state, kPending);
  cluster.pass(600);
  EXPECT_EQ(cluster.job(inside).outcome->state, JobState::kTimeout);
  EXPECT_EQ(cluster.job(outside).state, kRunning);
  EXPECT_EQ(cluster.state().bookings.find("r")->start_time, daily.start_time + 86400);
}

TEST(Preemption, TakesOnlyTheJobsThatItNeedsAfterTheirGraceTime) {
  Simulation cluster(with_urgent_partition(PreemptMode::kRequeue, 60));
  const JobId spared = cluster.submit_spec(cpus_for(2));
  const JobId victim = cluster.submit_spec(cpus_for(4));
  const JobId preemptor = cluster.submit_spec(urgent(6));
  const JobId behind = cluster.submit_spec(cpus_for(2));
  cluster.restart();
  cluster.pass(59);
  EXPECT_EQ(cluster.job(victim).state, kRunning);
  EXPECT_EQ(cluster.job(behind).state, kPending);
  cluster.pass(1);
  cluster.end_job(victim, cluster.job(victim).outcome->state);  // as the order says
  EXPECT_EQ(cluster.stored.at({victim, 0}).state, JobState::kPreempted);
  EXPECT_EQ(cluster.job(victim).state, kPending);
  EXPECT_EQ(cluster.job(spared).state, kRunning);
  EXPECT_EQ(cluster.job(preemptor).state, kRunning);
}

TEST(Preemption, GraceTimesRunSideBySide) {
  Simulation cluster(with_urgent_partition(PreemptMode::kCancel, 60));
  std::vector<JobId> victims;
  for (int count = 0; count < 4; ++count) victims.push_back(cluster.submit_spec(cpus_for(2)));
  JobSpec spec = urgent(2);
  spec.work_dir = "/";
  cluster.ask(Submit{"key", spec, "1-9%3"});
  const auto count_preempted = [&] {
    return std::count_if(victims.begin(), victims.end(),
                         [&](JobId id) { return cluster.job(id).run->preempt_time != 0; });
  };
  EXPECT_EQ(count_preempted(), 3);
  cluster.restart();
  EXPECT_EQ(count_preempted(), 3);
  cluster.submit_spec(urgent(1));
  EXPECT_EQ(count_preempted(), 4);
}

TEST(Preemption, SparesJobsWhoseRoomIsPromisedToAnother) {
  Simulation cluster(with_urgent_partition(PreemptMode::kCancel));
  const auto urgent_for = [&](uint32_t cpus, uint32_t minutes) {
    JobSpec spec = urgent(cpus);
    spec.time_limit_minutes = minutes;
    return cluster.submit_spec(spec);
  };
  const JobId low = cluster.submit_spec(cpus_for(4, 5));
  urgent_for(4, 30);
  urgent_for(8, 30);
  urgent_for(4, 60);
  EXPECT_EQ(cluster.job(low).state, kRunning);
  urgent_for(4, 10);
  EXPECT_EQ(cluster.job(low).state, JobState::kCompleting);
}

TEST(Preemption, ASuspendedJobKeepsItsMemoryItsCpusAndItsTime) {
  Simulation cluster(with_urgent_partition(PreemptMode::kSuspend));
  const JobId victim = cluster.submit_spec(
      {.resources = {.tasks = 8, .memory_per_node_mb = 600}, .time_limit_minutes = 10});
  const UnixTime deadline = deadline_of(cluster.job(victim));
  const JobId preemptor = cluster.submit_spec(urgent(2));
  EXPECT_EQ(cluster.job(victim).state, JobState::kSuspended);
  EXPECT_EQ(cluster.job(cluster.submit_spec(cpus_for(1))).state, kPending);
  JobSpec hungry = urgent(1);
  hungry.resources.memory_per_node_mb = 600;
  EXPECT_EQ(cluster.job(cluster.submit_spec(hungry)).state, kPending);
  cluster.pass(100);
  cluster.restart();
  EXPECT_EQ(cluster.job(victim).state, JobState::kSuspended);
  cluster.end_job(preemptor);
  EXPECT_EQ(cluster.job(victim).state, kRunning);
  EXPECT_EQ(deadline_of(cluster.job(victim)), deadline + 100);
}

TEST(Suspension, NewJobsTakeIdleCpusFirst) {
  Simulation cluster(one_node());
  const JobId first = cluster.submit_spec(cpus_for(4));
  cluster.ask(ChangeJobs{{{first}}, JobAction::kSuspend}, 0);
  cluster.submit_spec(cpus_for(4));
  cluster.ask(ChangeJobs{{{first}}, JobAction::kResume}, 0);
  EXPECT_EQ(cluster.job(first).state, kRunning);
}

TEST(Suspension, FreesTheCpusAndAResumeWaitsForThem) {
  Simulation cluster(one_node());
  const JobId first = cluster.submit_spec(cpus_for(8));
  const JobId second = cluster.submit_spec(cpus_for(8));
  cluster.ask(ChangeJobs{{{first}}, JobAction::kSuspend}, 0);
  EXPECT_EQ(cluster.job(second).state, kRunning);
  cluster.ask(ChangeJobs{{{first}}, JobAction::kResume}, 0);
  const JobId third = cluster.submit_spec(cpus_for(1));
  EXPECT_EQ(cluster.job(first).state, JobState::kSuspended);
  cluster.end_job(second);
  EXPECT_EQ(cluster.job(first).state, kRunning);
  EXPECT_EQ(cluster.job(third).state, kPending);
}

}  // namespace
}  // namespace bulkhead::control
