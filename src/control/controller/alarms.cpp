#include "control/controller/alarms.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "control/controller/job_table.h"
#include "control/controller/lifecycle.h"
#include "control/controller/mail.h"
#include "control/controller/requeue.h"
#include "control/controller/reservations.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr std::pair<MailEvent, int> kTimeWarnings[] = {
    {kMailTimeLimit50, 50}, {kMailTimeLimit80, 80}, {kMailTimeLimit90, 90}};

// The last moment at which a waiting job can start and still meet its --deadline. 0: any.
UnixTime latest_start(const JobSpec& spec) {
  if (spec.deadline == 0) return 0;
  const uint32_t limit = time_limit_of(spec);
  const uint32_t minutes = spec.least_minutes != 0 ? spec.least_minutes
                           : limit != kNoTimeLimit ? limit
                                                   : 0;
  return std::max<UnixTime>(1, spec.deadline - UnixTime{minutes} * 60);
}

// 0 if no such mail is wanted.
UnixTime warning_time(const Job& job, MailEvent event, int percent) {
  const UnixTime deadline = deadline_of(job);
  if (deadline == 0 || (job.spec->mail.events & event) == 0) return 0;
  return deadline - int64_t{time_limit_of(job)} * 60 * (100 - percent) / 100;
}

void ring_for_waiting(State& state, Job& job) {
  const UnixTime latest = latest_start(state.request_of(job));
  if (latest != 0 && state.now > latest) {
    return end_job(state, job,
                   {.state = JobState::kDeadline,
                    .exit_code = 1,
                    .cause = Cause::kDeadline,
                    .explanation = "The job could no longer end by its --deadline."});
  }
  reconsider(state, job);
  set_alarm(state, job);
}

void ring_for_started(State& state, Job& job, UnixTime due) {
  for (const auto& [event, percent] : kTimeWarnings) {
    const UnixTime time = warning_time(job, event, percent);
    if (time >= due && time <= state.now) send_mail(state, job, event);
  }
  const UnixTime leaves_at = state.inventory.holding_of(job.id).leaves_at;
  if (leaves_at != 0 && leaves_at <= state.now) return end_job(state, job, preempted());
  state.scheduler.request_pass();
  set_alarm(state, job);
}

void shift_if_set(UnixTime& time, int64_t seconds) {
  if (time != 0 && time != kEndOfTime) time += seconds;
}

void shift_started(State& state, Job& job, int64_t seconds) {
  Run& run = *job.run;
  for (UnixTime* time : {&job.submit_time, &job.eligible_time, &run.start_time, &run.suspend_time,
                         &run.preempt_time, &state.inventory.holding_of(job.id).leaves_at}) {
    shift_if_set(*time, seconds);
  }
  for (Resize& resize : run.resizes) resize.time += seconds;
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
    const UnixTime begin = state.request_of(job).begin_time;
    const bool had_come = begin <= state.now - seconds;
    if (had_come && begin > state.now) moved.emplace_back(id, state.now);
    if (!had_come && job.attempt > 0 &&
        begin - job.submit_time <= longest_requeue_delay(state.config))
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

void set_alarm(State& state, const Job& job) {
  clear_alarm(state, job.id);
  UnixTime next = kEndOfTime;
  const auto at_or_after = [&](UnixTime time) { next = std::min(next, std::max(time, state.now)); };
  const auto if_still_ahead = [&](UnixTime time) {
    if (time > state.now) at_or_after(time);
  };
  if (!job.run) {
    if_still_ahead(state.request_of(job).begin_time);
    if (const UnixTime latest = latest_start(state.request_of(job))) at_or_after(latest + 1);
  } else if (!job.outcome) {
    for (const auto& [event, percent] : kTimeWarnings)
      if_still_ahead(warning_time(job, event, percent));
    if_still_ahead(preempt_terms(state.site, job).exempt_until);
    if (const UnixTime leaves_at = state.inventory.holding_of(job.id).leaves_at)
      at_or_after(leaves_at);
  }
  if (next == kEndOfTime) return;
  state.alarms.emplace(next, job.id);
  state.alarm_times[job.id] = next;
}

void clear_alarm(State& state, JobId job) {
  if (const auto entry = state.alarm_times.extract(job)) state.alarms.erase({entry.mapped(), job});
}

void ring_alarms(State& state) {
  while (!state.alarms.empty() && state.alarms.begin()->first <= state.now) {
    const auto [due, id] = *state.alarms.begin();
    clear_alarm(state, id);
    Job& job = state.jobs.at(id);
    if (!job.run) {
      ring_for_waiting(state, job);
    } else if (!job.outcome) {
      ring_for_started(state, job, due);
    }
  }
}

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
  state.bookings.float_to(state.now);
  for (auto& [name, used] : state.reservation_care.last_used) used += seconds;
  expire_reservations(state);
  state.scheduler.request_pass();
}

}  // namespace bulkhead::control::inline controller
