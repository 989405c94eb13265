#include "control/controller/backlog.h"

#include <algorithm>

#include "control/controller/dependencies.h"
#include "control/controller/job_table.h"
#include "control/controller/lifecycle.h"
#include "control/controller/sweep.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr uint64_t kEffortOfBacklogSlice = kRecordsOfSlice * kEffortOfRecord;

bool has_consequences(const Backlog& backlog) {
  return !backlog.doomed.empty() || !backlog.opened_arrays.empty() ||
         !backlog.freed_names.empty() || !backlog.news.empty();
}

void cancel_next_doomed_job(State& state) {
  Backlog& backlog = state.backlog;
  Job* job = state.find_job(backlog.doomed.back());
  backlog.doomed.pop_back();
  if (job == nullptr || wait_reason(state, *job) != WaitKind::kFailedDependency) return;
  if (is_held_back(state, *job->spec)) return backlog.doomed_later.push_back(job->id);
  backlog.effort += effort_of_changing(*job);
  end_job(state, *job,
          {.state = JobState::kCancelled,
           .cause = Cause::kDependency,
           .explanation = "A dependency can never be met: " + job->dependencies->to_string()});
}

}  // namespace

void TargetEnding::add(const EndedJob& job) {
  if (job.succeeded) {
    failed.erase(job.id);
  } else {
    failed.insert(job.id);
  }
  latest_start = std::max(latest_start, job.start_time);
}

bool has_backlog(const State& state) {
  return !state.backlog.sweeps.empty() || has_consequences(state.backlog);
}

void work_on_sweeps(State& state) {
  Backlog& backlog = state.backlog;
  const uint64_t until = backlog.effort + kEffortOfBacklogSlice;
  while (!backlog.sweeps.empty() && backlog.effort < until) {
    bool is_done = false;
    // Its jobs are held back anyway, and a pass for each slice would cost more than the slice.
    state.scheduler.without_new_pass([&] { is_done = backlog.sweeps.front()->work_until(until); });
    if (!is_done) backlog.sweeps.push_back(std::move(backlog.sweeps.front()));
    backlog.sweeps.pop_front();
    if (!is_done) return;
    state.scheduler.request_pass();
    for (const JobId id : std::exchange(backlog.doomed_later, {})) backlog.doomed.push_back(id);
  }
}

void work_on_consequences(State& state) {
  Backlog& backlog = state.backlog;
  const uint64_t until = backlog.effort + kEffortOfBacklogSlice;
  // A doomed job goes before the next dependent is told, so that its record is committed once.
  for (; has_consequences(backlog) && backlog.effort < until; ++backlog.effort) {
    if (!backlog.freed_names.empty()) {
      free_next_singleton(state);
    } else if (!backlog.doomed.empty()) {
      cancel_next_doomed_job(state);
    } else if (!backlog.news.empty()) {
      tell_next_dependent(state);
    } else {
      queue_next_throttled_record(state);
    }
  }
}

bool is_held_back(const State& state, const JobSpec& shape) {
  return std::ranges::any_of(state.backlog.sweeps,
                             [&](const auto& sweep) { return sweep->may_concern(shape); });
}

}  // namespace bulkhead::control::inline controller
