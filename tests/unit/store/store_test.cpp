#include "store/store.h"

#include <gtest/gtest.h>

#include "scratch_directory.h"
#include "store/history.h"

namespace bulkhead {
namespace {

Job job(JobId id, uint32_t attempt = 0, UnixTime end_time = 0) {
  return {.id = id,
          .attempt = attempt,
          .state = end_time != 0 ? JobState::kCompleted : JobState::kPending,
          .end_time = end_time,
          .spec = std::make_shared<JobSpec>()};
}

std::vector<AttemptId> list(History& history, ListHistory request) {
  std::vector<AttemptId> attempts;
  do {
    JobPage page;
    EXPECT_TRUE(history.list(request, page));
    for (const JobView& view : page.jobs) attempts.push_back(attempt_of(view.job));
    request.cursor = page.next;
  } while (request.cursor);
  return attempts;
}

class StoreTest : public testing::Test {
 protected:
  ScratchDirectory directory;
  std::string path = directory.path("store.db");
  Store store = Store::open(path).value();
  History history = History::open(path).value();
};

TEST_F(StoreTest, LoadsTheLiveJobsAndNeverReusesAnId) {
  ASSERT_TRUE(
      store.commit({.jobs = {job(1, 0, 50), job(1, 1), job(9, 0, 60)}, .keys = {{7, "k", 9}}}));
  const Snapshot snapshot = Store::open(path)->load().value();
  std::vector<uint32_t> live_attempts;
  snapshot.for_each_live_job([&](const Job& job) { live_attempts.push_back(job.attempt); });
  EXPECT_EQ(live_attempts, std::vector<uint32_t>{1});
  EXPECT_EQ(snapshot.highest_job_id, 9U);
  EXPECT_EQ(history.find_submission(7, "k").value(), 9U);
  EXPECT_EQ(history.find_submission(8, "k").value(), std::nullopt);
  EXPECT_TRUE(history.find_ended(1)->empty());
}

TEST_F(StoreTest, ADeposedLeaderCommitsNothing) {
  ASSERT_TRUE(Store::open(path));
  EXPECT_EQ(store.commit({.jobs = {job(1)}}).error().system_code, ESTALE);
  EXPECT_TRUE(list(history, {}).empty());
}

TEST_F(StoreTest, RefusesANewerFormat) {
  ASSERT_TRUE(Database::open(path, true)->run_script("PRAGMA user_version = 99"));
  EXPECT_NE(Store::open(path).error().message.find("format 99"), std::string::npos);
}

TEST_F(StoreTest, PagesThroughALargeArrayWithoutLossOrRepeat) {
  Changes changes;
  for (JobId id = 1; id <= 5000; ++id) {
    changes.jobs.push_back(job(id, 0, id));
    changes.jobs.back().array.emplace() = {1, IndexSet::of({id})};
  }
  ASSERT_TRUE(store.commit(changes));
  EXPECT_EQ(list(history, {.filter = {.jobs = {{1}, {4000}}}}).size(), 5000U);
  EXPECT_EQ(list(history, {.since = 1001}).size(), 4000U);
  EXPECT_EQ(list(history, {.filter = {.jobs = {{1, IndexSet::of({4999})}}}}).at(0).job, 4999U);
}

}  // namespace
}  // namespace bulkhead
