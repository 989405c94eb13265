#include "controller/clock_shift.h"

#include <vector>

#include "controller/alarms.h"
#include "controller/job_table.h"
#include "controller/reservations.h"

namespace bulkhead {
namespace {

void shift_if_set(UnixTime& time, int64_t seconds) {
  if (time != 0 && time != kEndOfTime) time += seconds;
}

void shift_started(State& state, Job& job, int64_t seconds) {
  Run& run = *job.run;
  for (UnixTime* time : {&job.submit_time, &job.eligible_time, &run.start_time, &run.suspend_time,
                         &run.preempt_time, &state.inventory.tenure_of(job.id).leaves_at}) {
    shift_if_set(*time, seconds);
  }
  set_alarm(state, job);
  state.changed_jobs.insert(job.id);
}

// Requeued jobs wait out a pause, and the age of an srun or salloc tells it from a later process.
// Other waiting jobs may be millions, and keep the time that the clock showed.
void shift_waiting(State& state, int64_t seconds) {
  JobIds pausing;
  for (const auto& [id, time] : state.alarm_times) {
    const Job& job = state.jobs.at(id);
    if (!job.run && job.attempt > 0) pausing.insert(id);
  }
  for (const JobId id : pausing) {
    edit_job(state, state.jobs.at(id), [&](Job& job) {
      job.submit_time += seconds;
      shift_if_set(own_spec(job).begin_time, seconds);
    });
  }
  for (const auto& [host, ids] : state.submitted_from) {
    for (const JobId id : ids) {
      Job& job = state.jobs.at(id);
      if (job.run) continue;
      job.submit_time += seconds;
      shift_if_set(job.eligible_time, seconds);
      state.changed_jobs.insert(id);
    }
  }
}

}  // namespace

void shift_times(State& state, int64_t seconds) {
  state.now += seconds;
  state.accounts.shift_clock(seconds);
  for (const auto& [id, tenure] : state.inventory.tenures())
    shift_started(state, state.jobs.at(id), seconds);
  for (auto& [job, steps] : state.running_steps) {
    for (auto& [id, step] : steps) {
      step.start_time += seconds;
      state.changed_steps.emplace(job, id);
    }
  }
  shift_waiting(state, seconds);
  for (auto& [host, due] : state.silent_hosts) due += seconds;
  shift_if_set(state.next_silence_check, seconds);
  expire_reservations(state);
  state.scheduler.request_pass();
}

}  // namespace bulkhead
