// The controller, driven with virtual nodes and time.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <map>
#include <set>

#include "simulation.h"

namespace bulkhead::control {
namespace {

uint32_t below(uint32_t bound) { return *rc::gen::resize(100, rc::gen::inRange(0U, bound)); }

// Judged from the stored records, not from the controller's own counts.
void assert_nothing_is_allocated_twice(const Simulation& cluster) {
  std::set<std::pair<std::string, uint32_t>> cpus;
  std::set<uint32_t> gpus;
  std::map<std::string, uint64_t> memory;
  std::map<JobId, uint32_t> tasks;
  uint64_t licenses = 0;
  for (const auto& [attempt, job] : cluster.stored) {
    if (!job.run || job.end_time != 0) continue;
    for (const Counted& license : job.spec->resources.licenses) licenses += license.count;
    if (job.array && job.array->throttle != 0)
      RC_ASSERT(++tasks[job.array->id] <= job.array->throttle);
    RC_ASSERT(total_cpus(shares_of(job)) >= least_cpus(job.spec->resources));
    for (const NodeShare& share : shares_of(job)) {
      if (share.released) continue;
      for (const uint32_t cpu : share.cpus) RC_ASSERT(cpus.emplace(share.node, cpu).second);
      for (const uint32_t gpu : share.gpus) RC_ASSERT(gpu < 2U && gpus.insert(gpu).second);
      memory[share.node] += share.memory_mb;
    }
  }
  RC_ASSERT(memory["a"] <= 1000U && memory["b"] <= 2000U && licenses <= 2U);
}

// Returns how many jobs or tasks were acknowledged.
uint32_t submit_any(Simulation& cluster, std::vector<JobId>& ids) {
  Resources request{.tasks = below(7), .cpus_per_task = below(3), .exclusive = below(8) == 0};
  (below(2) == 0 ? request.memory_per_node_mb : request.memory_per_cpu_mb) = below(500);
  if (below(4) == 0) request.gres = {{"gpu", "", 1 + below(2)}};
  if (below(4) == 0) request.licenses = {{"lic", "", 1 + below(2)}};
  const char* const kinds[] = {"afterany:", "after:"};
  std::string dependency;
  if (below(8) == 0) dependency = "singleton";
  if (!ids.empty() && below(4) == 0)
    dependency = kinds[below(2)] + std::to_string(ids[below(ids.size())]);
  const bool is_array = below(4) == 0;
  const JobId id = cluster.submit(request, is_array ? "1-4%2" : "", dependency);
  if (id == 0) return 0;
  ids.push_back(id);
  return is_array ? 4 : 1;
}

TEST(Controller, KeepsItsInvariantsThroughRestartsAndReboots) {
  EXPECT_TRUE(rc::check([] {
    Simulation cluster;
    std::vector<JobId> ids;
    uint32_t acknowledged = 0;
    for (int turn = 0; turn < 40; ++turn) {
      const uint32_t action = below(20);
      if (action < 9) {
        acknowledged += submit_any(cluster, ids);
      } else if (action < 15 && !cluster.running.empty()) {
        cluster.end(*std::next(cluster.running.begin(), below(cluster.running.size())),
                    JobState::kCompleted);
      } else if (action < 17 && !ids.empty()) {
        JobSelector selector{ids[below(ids.size())]};
        if (below(2) == 0) selector.tasks = IndexSet::of({2, 3});
        cluster.ask(SignalJobs{{.jobs = {selector}}});
      } else if (action < 19) {
        cluster.restart();
      } else {
        cluster.reboot(below(2) == 0 ? "a" : "b");
      }
      assert_nothing_is_allocated_twice(cluster);
    }
    for (cluster.pass(60); !cluster.running.empty(); cluster.pass(60)) {
      cluster.end(*cluster.running.begin(), JobState::kCompleted);
      assert_nothing_is_allocated_twice(cluster);
    }

    uint32_t recorded = 0;
    for (const auto& [attempt, job] : cluster.stored) {
      RC_ASSERT(is_final(job.state));
      if (attempt.number == 0) recorded += job.array ? job.array->tasks.size() : 1;
    }
    RC_ASSERT(recorded == acknowledged);
    for (const auto& part : cluster.launches) RC_ASSERT(cluster.launches.count(part) == 1U);
    const State& state = cluster.state();
    RC_ASSERT(state.jobs.empty() && state.arrays.empty() && state.dependents.empty() &&
              state.namesakes.empty() && state.running_steps.empty() && state.alarms.empty());
  }));
}

TEST(Controller, AWaitingJobKeepsLaterOnesOffTheNodesThatItNeeds) {
  Simulation cluster;
  cluster.submit({.cpus_per_task = 7});
  const JobId large = cluster.submit({.cpus_per_task = 8});
  const JobId elsewhere = cluster.submit({.cpus_per_task = 4});
  const JobId small = cluster.submit({});
  EXPECT_EQ(cluster.reason(large), "Resources");
  EXPECT_EQ(cluster.stored.at({elsewhere, 0}).state, JobState::kRunning);
  EXPECT_EQ(cluster.stored.at({small, 0}).state, JobState::kPending);
}

TEST(Controller, RequeuesAVictimOfItsNodeFiveTimesAndThenHoldsIt) {
  Simulation cluster;
  const JobId id = cluster.submit({});
  for (; !cluster.running.empty(); cluster.pass(60)) cluster.reboot("a");
  EXPECT_EQ(cluster.stored.size(), 7U);
  EXPECT_EQ(cluster.stored.at({id, 5}).state, JobState::kNodeFail);
  EXPECT_EQ(cluster.reason(id), "JobHoldMaxRequeue");
}

TEST(Controller, AfterOkOnAnArrayRemembersAnEarlyFailureAcrossARestart) {
  Simulation cluster;
  const std::string array = std::to_string(cluster.submit({}, "1-2"));
  const JobId on_success = cluster.submit({}, "", "afterok:" + array);
  const JobId on_failure = cluster.submit({}, "", "afternotok:" + array);
  cluster.end(*cluster.running.begin(), JobState::kFailed);
  cluster.restart();
  cluster.end(*cluster.running.begin(), JobState::kCompleted);
  EXPECT_EQ(cluster.reason(on_success), "DependencyNeverSatisfied");
  EXPECT_EQ(cluster.stored.at({on_failure, 0}).state, JobState::kRunning);
}

TEST(Controller, RetriesWithMoreMemoryAfterAStepsKillOnAnyNode) {
  Simulation cluster;
  const JobSpec spec{.resources = {.min_nodes = 2, .memory_per_node_mb = 600},
                     .work_dir = "/",
                     .memory_retry = {200, 3}};
  const JobId id = std::get<Submitted>(cluster.ask(Submit{"key", spec})).job;
  cluster.ask(CreateStep{.job = id, .resources = {.required_nodes = {"b"}}});
  cluster.report(
      "b", StepEnded{{id, 0}, 0, 0, {.state = JobState::kOutOfMemory, .cause = Cause::kJobLimit}});
  while (!cluster.stored.contains({id, 1}) && !cluster.running.empty())
    cluster.end(*cluster.running.begin(), JobState::kFailed);
  EXPECT_EQ(cluster.stored.at({id, 1}).spec->resources.memory_per_node_mb, 1000U);
}

TEST(Controller, AStepsLayoutDoesNotDependOnWhichNodeReportsTheLastOneFirst) {
  for (const auto& [first, last] : {std::pair("a", "b"), std::pair("b", "a")}) {
    Simulation cluster;
    const JobId id = cluster.submit({.min_nodes = 2, .exclusive = true});
    const CreateStep step{.job = id, .resources = {.tasks = 2}};
    const StepEnded ended{{id, 0}, 0, 0, {.state = JobState::kCompleted}};
    cluster.ask(step);
    cluster.report(first, ended);
    const Reply too_soon = cluster.ask(step);
    ASSERT_TRUE(std::holds_alternative<Refusal>(too_soon)) << first;
    EXPECT_EQ(std::get<Refusal>(too_soon).kind, RefusalKind::kBusy);
    cluster.report(last, ended);
    EXPECT_EQ(std::get<StepGranted>(cluster.ask(step)).step.shares.size(), 2U);
  }
}

TEST(Controller, WaitingJobsKeepTheirOwnTextsThroughEditsAndRestarts) {
  EXPECT_TRUE(rc::check([] {
    Simulation cluster;
    cluster.submit({.min_nodes = 2, .exclusive = true});
    const auto text = rc::gen::container<std::string>(rc::gen::element('a', 'b', '\0'));
    std::map<JobId, JobSpec> specs;
    for (int count = 0; count < 5; ++count) {
      const JobSpec spec{.name = *text,
                         .comment = *text,
                         .submit_line = *text + std::string(below(300), 'x'),
                         .arguments = {*text, *text},
                         .streams = {.output = *text}};
      specs[cluster.submit_spec(spec)] = spec;
    }
    cluster.ask(ChangeJobs{{{specs.begin()->first}}, JobAction::kUpdate, {.nice = 5}});
    if (below(2) == 0) cluster.restart();
    cluster.end_job(1);
    for (const auto& [id, sent] : specs) {
      const JobSpec& run = *cluster.job(id).spec;
      RC_ASSERT(cluster.job(id).state == JobState::kRunning);
      RC_ASSERT(run.name == sent.name && run.comment == sent.comment &&
                run.submit_line == sent.submit_line && run.arguments == sent.arguments &&
                run.streams == sent.streams);
    }
    RC_ASSERT(cluster.state().specs.memory_bytes() == 0U);
  }));
}

TEST(Controller, RequeuesAnEndedJobOnlyWithinMinJobAge) {
  Simulation cluster;
  const JobId id = cluster.submit({});
  const ChangeJobs requeue{{{id}}, JobAction::kRequeue};
  cluster.end_job(id);
  EXPECT_EQ(std::get<Changed>(cluster.ask(requeue, 1001)).exceptions.size(), 1U);
  cluster.ask(requeue);
  cluster.pass(10);
  EXPECT_EQ(cluster.job(id).attempt, 1U);
  cluster.end_job(id);
  cluster.pass(301);
  EXPECT_EQ(std::get<Changed>(cluster.ask(requeue)).exceptions.size(), 1U);
}

TEST(Controller, MailsOnceForAnArrayAndWarnsOfTheTimeLimit) {
  Simulation cluster;
  const JobSpec spec{.work_dir = "/", .mail = {kMailBegin | kMailEnd | kMailFail}};
  cluster.ask(Submit{"key", spec, "1-3"});
  cluster.end(*cluster.running.begin(), JobState::kFailed);
  while (!cluster.running.empty()) cluster.end(*cluster.running.begin(), JobState::kCompleted);
  EXPECT_EQ(std::exchange(cluster.mails, {}), (std::vector{kMailBegin, kMailFail}));
  cluster.submit_spec({.time_limit_minutes = 10, .mail = {kMailTimeLimit50 | kMailTimeLimit90}});
  cluster.pass(299);
  EXPECT_TRUE(cluster.mails.empty());
  cluster.pass(1);
  cluster.pass(299);
  EXPECT_EQ(cluster.mails, (std::vector{kMailTimeLimit50, kMailTimeLimit90}));
}

TEST(Controller, PrivateDataHidesOtherUsersJobs) {
  ClusterConfig config = two_nodes();
  config.private_data.jobs = true;
  Simulation cluster(config);
  const JobId id = cluster.submit({});
  EXPECT_TRUE(std::get<JobPage>(cluster.ask(ListJobs{}, 1001)).jobs.empty());
  EXPECT_TRUE(std::holds_alternative<Refusal>(cluster.ask(AwaitJob{id}, 1001)));
  EXPECT_TRUE(std::holds_alternative<Refusal>(cluster.ask(ExplainJob{{id}}, 1001)));
  EXPECT_EQ(std::get<JobPage>(cluster.ask(ListJobs{})).jobs.size(), 1U);
  EXPECT_EQ(std::get<JobPage>(cluster.ask(ListJobs{}, 0)).jobs.size(), 1U);
}

TEST(Controller, AMillionTasksAreOneRecordUntilTheyStart) {
  Simulation cluster;
  cluster.submit({}, "1-1000000");
  EXPECT_EQ(cluster.state().jobs.size(), 12U + 1U);
}

}  // namespace
}  // namespace bulkhead::control
