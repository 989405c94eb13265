// Traces through the real controller, against the textbook rules.
#include "tools/sim/replay.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <map>

#include "control/sched/prediction.h"
#include "tools/sim/dice.h"

namespace bulkhead::tools {
namespace {

constexpr uint32_t kCpus = 16;
constexpr uint32_t kUsers = 4;

Trace trace_of(std::vector<TraceJob> jobs) {
  Trace trace{.jobs = std::move(jobs), .cpus = kCpus};
  for (uint32_t i = 0; i < kUsers; ++i) trace.origins.push_back({.user = std::to_string(i)});
  return trace;
}

ReplayFigures replayed(const Trace& trace, TracePolicy policy) {
  return replay(trace, {.policy = policy}).value();
}

// An independent EASY backfill in one pool. Returns the sum of the waits.
int64_t textbook_waits(const std::vector<TraceJob>& jobs, bool backfills) {
  struct Running {
    int64_t end;
    int64_t latest_end;
    uint32_t cpus;
  };
  std::list<Running> running;
  std::list<TraceJob> queue;
  int64_t waits = 0;
  for (size_t next = 0; next < jobs.size() || !running.empty();) {
    int64_t now = next < jobs.size() ? jobs[next].submit_time : INT64_MAX;
    for (const Running& job : running) now = std::min(now, job.end);
    running.remove_if([&](const Running& job) { return job.end <= now; });
    for (; next < jobs.size() && jobs[next].submit_time == now; ++next) queue.push_back(jobs[next]);
    const auto free_at = [&](int64_t time) {
      uint32_t free = kCpus;
      for (const Running& job : running) free -= job.latest_end > time ? job.cpus : 0;
      return free;
    };
    const TraceJob* head = nullptr;
    int64_t reserved_from = INT64_MAX;
    for (auto job = queue.begin(); job != queue.end() && (backfills || head == nullptr);) {
      const bool is_harmless = head == nullptr || now + job->limit_seconds <= reserved_from ||
                               job->cpus + head->cpus <= free_at(reserved_from);
      if (job->cpus <= free_at(now) && is_harmless) {
        running.push_back({now + job->run_seconds, now + job->limit_seconds, job->cpus});
        waits += now - job->submit_time;
        job = queue.erase(job);
        continue;
      }
      for (const Running& other : running) {
        if (head != nullptr || free_at(other.latest_end) < job->cpus) continue;
        reserved_from = std::min(reserved_from, other.latest_end);
      }
      if (head == nullptr) head = &*job;
      ++job;
    }
  }
  return waits;
}

TEST(Replay, FcfsAndEasyAgreeWithTheTextbookToTheSecond) {
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    Dice dice(seed);
    std::vector<TraceJob> jobs;
    for (int64_t time = 0; jobs.size() < 150; time += 5 * dice.below(8)) {
      const int64_t run = 5 * dice.between(1, 12);
      jobs.push_back({time, run, run + 5 * dice.below(6), dice.between(1, 1U << dice.below(5)),
                      dice.below(kUsers)});
    }
    for (const TracePolicy policy : {TracePolicy::kFcfs, TracePolicy::kEasy}) {
      const ReplayFigures figures = replayed(trace_of(jobs), policy);
      ASSERT_EQ(figures.jobs, jobs.size());
      EXPECT_NEAR(figures.mean_wait * 150, textbook_waits(jobs, policy == TracePolicy::kEasy), 0.01)
          << "seed " << seed << ", policy " << static_cast<int>(policy);
    }
  }
}

TEST(Replay, FiguresFollowTheirDefinitions) {
  const ReplayFigures figures = replayed(
      trace_of({{1010, 5, 60, 8}, {1000, 100, 600, 16}, {1000, 9, 9, 17}}), TracePolicy::kFcfs);
  EXPECT_EQ(figures.jobs, 2U);
  EXPECT_EQ(figures.left_out, 1U);
  EXPECT_EQ(figures.longest_wait, 90);
  EXPECT_DOUBLE_EQ(figures.mean_wait, 45);
  EXPECT_DOUBLE_EQ(figures.mean_bounded_slowdown, (1 + 9.5) / 2);
  EXPECT_DOUBLE_EQ(figures.utilisation, (1600.0 + 40) / (16 * 105));
}

TEST(Replay, PredictiveLetsAUserWithShortRunsGoFirst) {
  const Trace trace = trace_of({{0, 10, 36000, 16, 0},
                                {20, 3600, 3600, 16, 1},
                                {30, 3600, 3600, 16, 1},
                                {40, 10, 36000, 16, 0}});
  EXPECT_EQ(replayed(trace, TracePolicy::kEasy).longest_wait, 7220 - 40);
  EXPECT_EQ(replayed(trace, TracePolicy::kPredictive).longest_wait, 3630 - 30);
}

TEST(Replay, PredictiveStarvesNoJob) {
  // Small jobs that overlap, and would keep the wide and long one waiting for ever.
  std::vector<TraceJob> jobs{{1, 1'000'000, 1'000'000, kCpus, 0}};
  for (int64_t time = 0; time < 2 * control::kOverdueSeconds; time += 600) {
    jobs.push_back({time, 1800, 3600, 6, 1});
  }
  const Trace trace = trace_of(jobs);
  const ReplayFigures figures = replayed(trace, TracePolicy::kPredictive);
  EXPECT_EQ(figures.jobs, jobs.size());
  // Had the long job gone last, no small one would have waited through it.
  EXPECT_GT(figures.longest_wait, 1'000'000);
}

}  // namespace
}  // namespace bulkhead::tools
