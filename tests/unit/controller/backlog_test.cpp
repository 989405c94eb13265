#include "control/controller/backlog.h"

#include <gtest/gtest.h>

#include <functional>

#include "base/format.h"
#include "batches.h"

namespace bulkhead::control {
namespace {

constexpr uint32_t kSeveralSlices = 3 * kRecordsOfSlice;

bool is_cancelled(const Job& job) { return job.state == JobState::kCancelled; }
bool is_on_hold(const Job& job) { return job.hold != Hold::kNone; }
bool has_run(const Job& job) { return static_cast<bool>(job.run); }
template <Fulfilment wanted>
bool has_fulfilment(const Job& job) {
  return job.dependencies && job.dependencies->fulfilment() == wanted;
}

Request cancel(std::vector<JobSelector> jobs) { return SignalJobs{{.jobs = std::move(jobs)}}; }
Request cancel_own() { return SignalJobs{{.users = {Batches::kOwner}}}; }

std::vector<JobSelector> every_other_task(JobId array, uint32_t count, uint32_t width = 1) {
  std::vector<JobSelector> tasks;
  for (uint32_t first = 1; tasks.size() < count; first += 2 * width)
    tasks.push_back({array, IndexSet{{{first, first + width - 1}}}});
  return tasks;
}

JobId add_chain(Batches& cluster, uint32_t count, std::string_view kind) {
  const JobId first = cluster.add({.hold = true});
  for (JobId last = first; last < first + count;) {
    last = cluster.add(
        {.spec = {.kill_on_invalid_dependency = true}, .dependency = format("{}:{}", kind, last)});
  }
  return first;
}

// `prepare` submits jobs, and gives a request after which `is_done` holds for `count` of them.
struct Shape {
  const char* name;
  std::function<Request(Batches& cluster, uint32_t count)> prepare;
  bool (*is_done)(const Job&) = is_cancelled;
};

std::vector<Shape> dependency_shapes() {
  return {
      {"singletons",
       [](Batches& cluster, uint32_t count) {
         return cancel(cluster.add_many(count, {.dependency = "singleton"}));
       }},
      {"fan-in",
       [](Batches& cluster, uint32_t count) {
         const std::vector<JobSelector> jobs = cluster.add_many(count, {});
         for (auto job = jobs.begin(); job != jobs.end();) {
           std::string dependency = "afterany";
           for (int i = 0; i < 300; ++i) dependency += format(":{}", job++->id);
           cluster.add({.dependency = dependency});
         }
         return cancel(jobs);
       }},
      {"fan-out",
       [](Batches& cluster, uint32_t count) {
         const JobId first = cluster.add({});
         cluster.add_many(count, {.dependency = format("afterany:{}", first)});
         return cancel({{first}});
       },
       has_fulfilment<Fulfilment::kMet>},
      {"cascade",
       [](Batches& cluster, uint32_t count) {
         return cancel({{add_chain(cluster, count - 1, "afterok")}});
       }},
      {"aftercorr",
       [](Batches& cluster, uint32_t count) {
         const JobId first = cluster.add({.array = format("1-{}", count)});
         cluster.add({.array = format("1-{}", count), .dependency = format("aftercorr:{}", first)});
         return cancel({{first}});
       },
       has_fulfilment<Fulfilment::kFailed>},
      {"dependents of the end of a chain",
       [](Batches& cluster, uint32_t count) {
         const JobId last = add_chain(cluster, count, "afterany") + count;
         return ChangeJobs{cluster.add_many(count, {.spec = {.nice = 7}}),
                           JobAction::kUpdate,
                           {.dependency = format("afterok:{}", last)}};
       },
       [](const Job& job) { return job.spec->nice == 7 && job.dependencies; }},
  };
}

std::vector<Shape> other_shapes() {
  return {
      {"a user's jobs",
       [](Batches& cluster, uint32_t count) {
         cluster.add_many(count, {});
         return cancel_own();
       }},
      {"tasks of an array that many jobs wait for",
       [](Batches& cluster, uint32_t count) {
         const JobId array = cluster.add({.array = format("1-{}", 20 * count)});
         cluster.add_many(count, {.dependency = format("afternotok:{}", array)});
         return cancel(every_other_task(array, count));
       }},
      {"pairs of tasks of a throttled array",
       [](Batches& cluster, uint32_t count) {
         const JobId array = cluster.add({.array = format("1-{}%2", 20 * count)});
         return ChangeJobs{every_other_task(array, count / 2, 2), JobAction::kHold};
       },
       is_on_hold},
      {"the peers of a job that is put on top",
       [](Batches& cluster, uint32_t count) {
         cluster.add_many(count, {});
         return ChangeJobs{{{cluster.add({})}}, JobAction::kTop};
       },
       [](const Job& job) { return job.spec->nice > 0; }},
  };
}

// The effort that it took, and how much it wrote.
std::pair<uint64_t, uint64_t> cost_of(const Shape& shape, uint32_t count) {
  Batches cluster;
  const Request request = shape.prepare(cluster, count);
  cluster.commit_all();
  cluster.most_records = cluster.written = 0;
  const uint64_t before = cluster.state().backlog.effort;
  const uint64_t asker = cluster.send(request);
  cluster.commit_all();
  EXPECT_TRUE(std::get<Changed>(cluster.replies.at(asker)).exceptions.empty());
  EXPECT_EQ(cluster.count(shape.is_done), count);
  EXPECT_LE(cluster.most_records, 2 * kRecordsOfSlice + 20);
  return {cluster.state().backlog.effort - before, cluster.written};
}

TEST(Backlog, FourTimesTheJobsCostFourTimesTheWorkInBatchesOfTheSameSize) {
  for (const auto& shapes : {dependency_shapes(), other_shapes()}) {
    for (const Shape& shape : shapes) {
      SCOPED_TRACE(shape.name);
      const auto [few_effort, few_written] = cost_of(shape, 900);
      const auto [effort, written] = cost_of(shape, 3600);
      EXPECT_LE(effort, 5 * few_effort);
      EXPECT_LE(written, 6 * few_written);
    }
  }
}

TEST(Backlog, OthersAreServedBeforeALargeRequestWhoseReplyComesWithItsLastChange) {
  Batches cluster;
  cluster.add_many(kSeveralSlices, {});
  const JobId others = cluster.add({}, 2000);
  cluster.commit_all();
  const uint64_t large = cluster.send(cancel_own());
  const uint64_t small = cluster.send(cancel({{others}}), 2000);
  const JobId later = cluster.add({});
  cluster.commit_one();
  EXPECT_TRUE(cluster.replies.contains(small) && !cluster.replies.contains(large));
  while (!cluster.replies.contains(large)) cluster.commit_one();
  EXPECT_EQ(cluster.count(is_cancelled), kSeveralSlices + 1);
  EXPECT_FALSE(is_cancelled(cluster.stored.at(later)));
}

TEST(Backlog, AJobThatIsAboutToBeCancelledNeitherStartsNorIsDoomedButAnotherUsersStarts) {
  for (const char* kind : {"afterany", "afterok"}) {
    Batches cluster;
    cluster.connect_node();
    add_chain(cluster, kSeveralSlices, kind);
    cluster.commit_all();
    const uint64_t asker = cluster.send(cancel_own());
    const JobId others = cluster.add({}, 2000);
    cluster.commit_one();
    EXPECT_TRUE(cluster.stored.at(others).run && !cluster.replies.contains(asker));
    cluster.commit_all();
    EXPECT_EQ(cluster.count(has_run), 1U);
    EXPECT_EQ(
        cluster.count([](const Job& job) { return job.outcome && job.outcome->cancelled_by; }),
        kSeveralSlices + 1);
  }
}

TEST(Backlog, ReleasedTasksStartUpToTheirThrottle) {
  Batches cluster;
  cluster.connect_node();
  const JobId array = cluster.add({.array = "1-2000%2", .hold = true});
  cluster.send(ChangeJobs{every_other_task(array, kSeveralSlices), JobAction::kRelease});
  cluster.commit_all();
  EXPECT_EQ(cluster.count(has_run), 2U);
  EXPECT_EQ(cluster.count(is_on_hold), 2000 - kSeveralSlices);
}

TEST(Backlog, NamingAnotherUserCancelsNothing) {
  Batches cluster;
  cluster.add_many(kSeveralSlices, {});
  cluster.add({}, 2000);
  const uint64_t asker = cluster.send(SignalJobs{{.users = {Batches::kOwner, 2000}}});
  cluster.commit_all();
  EXPECT_EQ(std::get<Refusal>(cluster.replies.at(asker)).kind, RefusalKind::kDenied);
  EXPECT_EQ(cluster.count(is_cancelled), 0U);
}

TEST(Backlog, TasksThatAreSplitOffMeanwhileAreChangedExactlyOnce) {
  Batches cluster;
  const JobId array = cluster.add({.spec = {.time_limit_minutes = 10}, .array = "1-4000"});
  cluster.send(ChangeJobs{every_other_task(array, kSeveralSlices, 2), JobAction::kHold});
  cluster.commit_all();
  cluster.send(ChangeJobs{{{array}}, JobAction::kUpdate, {.added_minutes = -1}});
  cluster.commit_one();
  for (const uint32_t task : {1U, 4 * kSeveralSlices - 3})
    cluster.send(ChangeJobs{{{array, IndexSet::of({task})}}, JobAction::kRelease});
  cluster.commit_all();
  EXPECT_EQ(cluster.count([](const Job& job) { return job.spec->time_limit_minutes == 9U; }),
            4000U);
}

TEST(Backlog, ANewDependencyFailsForAllIfItsTargetIsCancelledMeanwhile) {
  Batches cluster;
  const JobId target = cluster.add({});
  const uint64_t asker = cluster.send(ChangeJobs{cluster.add_many(kSeveralSlices, {}),
                                                 JobAction::kUpdate,
                                                 {.dependency = format("afterok:{}", target)}});
  cluster.commit_one();
  cluster.send(cancel({{target}}));
  cluster.commit_all();
  EXPECT_TRUE(std::get<Changed>(cluster.replies.at(asker)).exceptions.empty());
  EXPECT_EQ(cluster.count(has_fulfilment<Fulfilment::kFailed>), kSeveralSlices);
}

TEST(Backlog, DependentsFollowARecordThatALateExitCorrects) {
  Batches cluster;
  cluster.connect_node();
  const JobId job = cluster.add({.spec = {.requeue = false}});
  const JobId on_success = cluster.add({.dependency = format("afterok:{}", job), .hold = true});
  const JobId on_failure = cluster.add({.dependency = format("afternotok:{}", job), .hold = true});
  cluster.commit_all();
  cluster.restart();
  cluster.send(ChangeNodes{{"a"}, true, "cut off", true}, 0);
  cluster.commit_all();
  ASSERT_TRUE(has_fulfilment<Fulfilment::kFailed>(cluster.stored.at(on_success)));
  cluster.restart();
  cluster.connect_node();
  cluster.report_late_exit({{job}, cluster.state().now, {JobState::kCompleted}});
  cluster.commit_one();
  ASSERT_EQ(cluster.stored.at(job).state, JobState::kCompleted);
  EXPECT_TRUE(has_fulfilment<Fulfilment::kMet>(cluster.stored.at(on_success)));
  EXPECT_TRUE(has_fulfilment<Fulfilment::kFailed>(cluster.stored.at(on_failure)));
}

TEST(Backlog, WhatFollowsFromACommittedEndOutlastsACrashAfterEveryBatch) {
  Batches cluster;
  const JobId array = cluster.add({.array = "1-2"});
  const JobId plain = cluster.add({.spec = {.name = "same"}});
  const JobId singletons =
      cluster.add({.spec = {.name = "same"}, .array = "1-2000", .dependency = "singleton"});
  cluster.send(ChangeJobs{every_other_task(singletons, 400), JobAction::kHold});
  for (const auto& dependency :
       {format("afterok:{}", array), format("afterok:{}", plain), format("after:{}", plain),
        format("afternotok:{}_1", array), format("afterany:{}", array)}) {
    cluster.add_many(300, {.dependency = dependency});
  }
  const JobId chain = add_chain(cluster, 300, "afterok");
  cluster.commit_all();
  cluster.send(cancel({{array, IndexSet::of({1})}, {plain}, {chain}}));
  for (int crashes = 0; cluster.commit_one() && crashes < 100; ++crashes) cluster.restart();
  EXPECT_EQ(cluster.count(is_cancelled), 3U + 300);
  EXPECT_EQ(cluster.count(has_fulfilment<Fulfilment::kFailed>), 3U * 300);
  EXPECT_EQ(cluster.count(has_fulfilment<Fulfilment::kMet>), 2U * 300 + 2000);
  EXPECT_EQ(cluster.count(has_fulfilment<Fulfilment::kOpen>), 300U);
}

}  // namespace
}  // namespace bulkhead::control
