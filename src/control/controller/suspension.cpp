#include "control/controller/suspension.h"

#include <algorithm>
#include "control/controller/alarms.h"
#include "control/controller/controller_scripts.h"
#include "control/controller/het_jobs.h"
#include "control/controller/lifecycle.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr int32_t kTerminateSignal = 15;

void announce(State& state, const Job& job) {
  state.inventory.recount(job.id);
  state.order_all(job, SuspendAttempt{job.state == JobState::kSuspended});
  state.send_allocation(job);
  set_alarm(state, job);
  state.changed_jobs.insert(job.id);
  state.scheduler.request_pass();
}

// send_user_signal: the job's --signal, unless it has had that for its time limit.
std::optional<SignalAttempt> own_warning(const State& state, const Job& job) {
  const WarningSignal& warning = job.spec->warning;
  const UnixTime deadline = deadline_of(job);
  if (!state.config.preempts_with_user_signal || warning.signal == 0 ||
      (deadline != 0 && state.now >= deadline - warning.seconds_before))
    return std::nullopt;
  return SignalAttempt{
      .signal = warning.signal,
      .scope = warning.batch_only ? SignalScope::kBatchScript : SignalScope::kSteps,
      .preempts = true};
}

void go_on(State& state, Job& job) {
  Run& run = *job.run;
  run.suspended_seconds += std::max<int64_t>(0, state.now - std::exchange(run.suspend_time, 0));
  run.suspended_for = 0;
  job.state = JobState::kRunning;
  state.yielding.erase(job.id);
  tell_accounts(state, job);
  announce(state, job);
  launch_if_ready(state, job);
}

bool can_resume(State& state, const Job& job) {
  return std::ranges::all_of(components_of(state, job), [&](const Job* component) {
    return component->state != JobState::kSuspended || state.inventory.can_resume(*component);
  });
}

void make_way(State& state, Job& job, PreemptMode mode, JobId in_favour_of) {
  // Another component, or another of the job's nodes, may have made it do so already.
  if (job.outcome || job.run->preempt_time != 0) return;
  ++state.counts.jobs_preempted;
  if (mode == PreemptMode::kSuspend) return suspend_job(state, job, in_favour_of);
  job.run->preempt_time = state.now;
  const uint32_t grace = preempt_terms(state.site, job).grace_seconds;
  const std::optional<SignalAttempt> warning = own_warning(state, job);
  if (warning) state.order_all(job, *warning);
  if (grace == 0 || job.state == JobState::kSuspended) return end_job(state, job, preempted());
  state.inventory.holding_of(job.id).leaves_at = state.now + grace;
  if (!warning) state.order_all(job, SignalAttempt{.signal = kTerminateSignal, .preempts = true});
  set_alarm(state, job);
  state.changed_jobs.insert(job.id);
}

}  // namespace

void suspend_job(State& state, Job& job, JobId in_favour_of) {
  if (job.state == JobState::kRunning) {
    job.state = JobState::kSuspended;
    job.run->suspend_time = state.now;
    tell_accounts(state, job);
  }
  job.run->suspended_for = in_favour_of;
  if (in_favour_of != 0) {
    state.yielding.insert(job.id);
  } else {
    state.yielding.erase(job.id);
  }
  announce(state, job);
}

void resume_job(State& state, Job& job) {
  if (can_resume(state, job)) return go_on(state, job);
  if (job.run->suspended_for == 0) suspend_job(state, job, job.id);
}

void resume_yielding_jobs(State& state) {
  for (const JobId id : JobIds(state.yielding)) {
    Job& job = state.jobs.at(id);
    if (job.state == JobState::kSuspended && can_resume(state, job)) go_on(state, job);
  }
}

void preempt_job(State& state, Victim victim, JobId in_favour_of) {
  for (Job* job : components_of(state, state.jobs.at(victim.job)))
    make_way(state, *job, victim.mode, in_favour_of);
}

}  // namespace bulkhead::control::inline controller
