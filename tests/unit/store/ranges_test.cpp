// Listings read neighbouring rows with one statement. They must find what a look at each job finds.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "store_fixture.h"

namespace bulkhead::control {
namespace {

using Listed = std::vector<std::pair<int64_t, std::vector<StepId>>>;

uint32_t below(uint32_t bound) { return *rc::gen::resize(100, rc::gen::inRange(0U, bound)); }

int64_t number_of(const Job& job) { return int64_t{job.id} * 10 + job.attempt; }

// `all` gets what a whole listing should show.
Changes draw_history(Listed& all) {
  constexpr uint32_t kSteps[] = {0, 1, 2, 2, 15, 16, 17, 70};
  const char* const accounts[] = {"lab", "Lab", "label", ""};
  const JobId array = 1;
  Changes changes;
  for (JobId id = array; id < array + 150; id += below(4) == 0 ? 1 + below(8) : 1) {
    const bool is_task = id == array || below(3) == 0;
    for (uint32_t attempt = 0, last = below(5) / 3; attempt <= last; ++attempt) {
      Job& made = changes.jobs.emplace_back(job(id, attempt, 10));
      made.spec = std::make_shared<JobSpec>(JobSpec{.account = accounts[below(4)]});
      if (is_task) made.array.emplace() = {array, IndexSet::of({id - array})};
      std::vector<StepId>& steps = all.emplace_back(number_of(made), std::vector<StepId>()).second;
      for (StepId step = 0, count = kSteps[below(8)]; step < count; ++step)
        changes.steps.push_back({.attempt = attempt_of(made), .id = steps.emplace_back(step)});
    }
  }
  return changes;
}

Listed list_with_steps(History& history, ListHistory request) {
  Listed listed;
  do {
    JobPage page;
    RC_ASSERT(history.list(request, page).has_value());
    for (const JobView& view : page.jobs) {
      std::vector<StepId>& steps =
          listed.emplace_back(number_of(view.job), std::vector<StepId>()).second;
      for (const Step& step : view.steps) steps.push_back(step.id);
    }
    request.cursor = page.next;
  } while (request.cursor);
  return listed;
}

TEST_F(StoreTest, ListsTheSameInRangesAsOneByOne) {
  Listed all;
  std::vector<Job> jobs;
  EXPECT_TRUE(rc::check([&] {
    if (jobs.empty()) {
      const Changes changes = draw_history(all);
      RC_ASSERT(store.commit(changes).has_value());
      jobs = changes.jobs;
    }
    ListHistory request{.with_steps = true, .with_earlier_attempts = below(2) == 0};
    JobFilter& filter = request.filter;
    if (below(3) == 0) filter.accounts = {"lab"};
    for (uint32_t named = below(2) * below(80); named > 0; --named) {
      filter.jobs.push_back(below(2) == 0 ? JobSelector{1 + below(160)}
                                          : JobSelector{1, IndexSet::of({below(160)})});
    }
    Listed expected;
    for (size_t i = 0; i < jobs.size(); ++i) {
      const bool is_latest = i + 1 == jobs.size() || jobs[i + 1].id != jobs[i].id;
      const auto names_it = [&](const JobSelector& it) { return selects(it, jobs[i]); };
      if ((is_latest || request.with_earlier_attempts) && has_attributes(filter, jobs[i]) &&
          (filter.jobs.empty() || std::ranges::any_of(filter.jobs, names_it))) {
        expected.push_back(all[i]);
      }
    }
    RC_ASSERT(list_with_steps(history, request) == expected);
  }));
}

TEST_F(StoreTest, CountsEachJobsBlobsOnceHoweverItIsCommitted) {
  const Blob script = make_blob("script");
  const Blob environment = make_blob("environment");
  const auto with_blobs = [&](JobId id, UnixTime end_time = 0) {
    Job made = job(id, 0, end_time);
    made.spec = std::make_shared<JobSpec>(
        JobSpec{.script_digest = script.digest, .environment_digest = environment.digest});
    return made;
  };
  ASSERT_TRUE(store.commit({.jobs = {with_blobs(2), with_blobs(4), with_blobs(3), with_blobs(4)},
                            .blobs = {script, environment}}));
  ASSERT_TRUE(store.commit({.jobs = {with_blobs(1), with_blobs(2, 10), with_blobs(5)}}));
  EXPECT_EQ(count("SELECT min(jobs) FROM blob_uses"), 5);
  EXPECT_EQ(count("SELECT max(jobs) FROM blob_uses"), 5);
}

}  // namespace
}  // namespace bulkhead::control
