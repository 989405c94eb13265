#include "control/controller/run_times.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace bulkhead::control::inline controller {
namespace {

int64_t whole_seconds(uint64_t milliseconds) {
  return static_cast<int64_t>(std::min<uint64_t>(milliseconds, INT64_MAX / 2) + 500) / 1000;
}

// Times in records are rounded down, so a length between two may be a second off.
bool is_about(int64_t seconds, uint64_t milliseconds) {
  return std::abs(seconds - whole_seconds(milliseconds)) <= 1;
}

}  // namespace

// The node's clock may be wrong, or may have been set, so its word on the end counts only within
// what is possible. Its word on the length always counts: a late start moves the start.
UnixTime fit_times(UnixTime& start, const Findings& found, UnixTime now) {
  const UnixTime claimed = std::min(found.end_time != 0 ? found.end_time : now, now);
  if (!found.duration) return std::max(claimed, start);
  if (claimed >= start && is_about(claimed - start, found.duration->lasted_ms)) return claimed;
  const int64_t lasted = std::min(whole_seconds(found.duration->lasted_ms), now - 1);
  const UnixTime end = std::min(std::max(claimed, start + lasted), now);
  start = end - lasted;
  return end;
}

void date_job(Job& job, UnixTime now) {
  Run& run = *job.run;
  const Findings& found = run.findings ? *run.findings : run.findings.emplace();
  job.end_time = fit_times(run.start_time, found, now);
  if (const UnixTime since = std::exchange(run.suspend_time, 0))
    run.suspended_seconds += std::max<int64_t>(0, job.end_time - since);
  if (found.duration) {
    const uint64_t running_ms = found.duration->running_ms();
    const int64_t span = job.end_time - run.start_time;
    if (found.never_began) run.start_time = job.end_time;
    if (found.never_began || !is_about(span - run.suspended_seconds, running_ms))
      run.suspended_seconds =
          std::max<int64_t>(0, job.end_time - run.start_time - whole_seconds(running_ms));
  }
  const UnixTime over = std::max({found.given_up_time, found.used_until, run.start_time});
  if (found.given_up_time != 0 && job.end_time - over > 1) {
    job.end_time = over;
    run.suspended_seconds = std::min(run.suspended_seconds, over - run.start_time);
  }
  // The clock was set back while no controller saw it.
  job.submit_time = std::min(job.submit_time, run.start_time);
  job.eligible_time = std::min(job.eligible_time, run.start_time);
}

}  // namespace bulkhead::control::inline controller
