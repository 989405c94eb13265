#include "control/controller/clock_shift.h"

#include <utility>
#include <vector>

#include "control/controller/alarms.h"
#include "control/controller/job_table.h"
#include "control/controller/requeue.h"
#include "control/controller/reservations.h"

namespace bulkhead::control::inline controller {
namespace {

void shift_if_set(UnixTime& time, int64_t seconds) {
  if (time != 0 && time != kEndOfTime) time += seconds;
}

void shift_started(State& state, Job& job, int64_t seconds) {
  Run& run = *job.run;
  for (UnixTime* time : {&job.submit_time, &job.eligible_time, &run.start_time, &run.suspend_time,
                         &run.preempt_time, &state.inventory.holding_of(job.id).leaves_at}) {
    shift_if_set(*time, seconds);
  }
  if (run.findings) {
    shift_if_set(run.findings->given_up_time, seconds);
    shift_if_set(run.findings->used_until, seconds);
  }
  set_alarm(state, job);
  state.changed_jobs.insert(job.id);
}

// The pause after a requeue is a length of time. A begin time that had come has come.
void shift_begin_times(State& state, int64_t seconds) {
  std::vector<std::pair<JobId, UnixTime>> moved;
  for (const auto& [id, job] : state.jobs) {
    if (job.run) continue;
    const UnixTime begin = job.spec->begin_time;
    const bool had_come = begin <= state.now - seconds;
    if (had_come && begin > state.now) moved.emplace_back(id, state.now);
    if (!had_come && job.attempt > 0 && begin - job.submit_time <= kLongestRequeueDelay)
      moved.emplace_back(id, begin + seconds);
  }
  for (const auto& [id, begin] : moved) {
    edit_job(state, state.jobs.at(id), [&, begin = begin](Job& job) {
      job.submit_time += seconds;
      own_spec(job).begin_time = begin;
    });
  }
}

}  // namespace

void shift_times(State& state, int64_t seconds) {
  state.now += seconds;
  state.accounts.shift_clock(seconds);
  for (const auto& [id, holding] : state.inventory.holdings())
    shift_started(state, state.jobs.at(id), seconds);
  for (auto& [job, steps] : state.running_steps) {
    for (auto& [id, step] : steps) {
      step.start_time += seconds;
      state.changed_steps.emplace(job, id);
    }
  }
  shift_begin_times(state, seconds);
  for (auto& [host, due] : state.silent_hosts) due += seconds;
  shift_if_set(state.next_silence_check, seconds);
  expire_reservations(state);
  state.scheduler.request_pass();
}

}  // namespace bulkhead::control::inline controller
