#include "controller/handlers.h"
#include "controller/job_table.h"
#include "controller/lifecycle.h"
#include "controller/rights.h"
#include "model/job_filter.h"
#include "model/refusal_words.h"

namespace bulkhead {
namespace {

constexpr size_t kLongestExplanation = 2000;

Outcome cancelled_by(UserId uid) {
  return {.state = JobState::kCancelled, .cause = kCauseCancelled, .cancelled_by = uid};
}

Decision<> signal_job(State& state, const Caller& caller, const JobRights& rights,
                      const SignalJobs& request, const JobSelector& selector, Job& job) {
  if (!rights.may_manage(*job.spec)) return denied();
  const bool ends_job =
      !selector.step &&
      (!request.signal || (request.signal == kKillSignal && request.scope == SignalScope::kSteps));
  if (ends_job) {
    const bool splits = selector.tasks && job.state == JobState::kPending;
    end_job(state, splits ? split_off(state, job, *selector.tasks) : job, cancelled_by(caller.uid));
    return {};
  }
  if (!job.run) return refuse(kJobIsPending);
  if (selector.step) {
    const auto steps = state.running_steps.find(job.id);
    if (steps == state.running_steps.end() || !steps->second.contains(*selector.step)) {
      return tl::unexpected(state.absence_of(job.id));
    }
  }
  // An order to end a job is repeated when an agent returns. A signal is not.
  for (const NodeShare& share : job.run->shares) {
    if (share.released || state.connection_of(share.node) != 0) continue;
    return refuse("Node " + share.node + " is not responding");
  }
  state.order_all(job, SignalAttempt{request.signal, request.scope, selector.step, caller.uid});
  return {};
}

}  // namespace

Decision<> handle(State& state, Asked& asked, SignalJobs& request) {
  const JobRights rights(state, asked);
  Changed changed;
  const auto signal_each = [&](const JobSelector& selector, const std::vector<JobId>& ids) {
    for (const JobId id : ids) {
      Job* job = state.find_job(id);
      if (job == nullptr || !state.passes(request.filter, *job)) continue;
      // Of a whole array or a filter's matches, a signal is for those that run.
      if (request.signal && request.signal != kKillSignal && !job->run && ids.size() > 1) continue;
      const auto done = signal_job(state, asked.caller, rights, request, selector, *job);
      if (done) continue;
      changed.exceptions.push_back(
          {selector.id != 0 ? to_string(selector) : display_id(*job), done.error()});
      if (done.error().kind == RefusalKind::kDenied) return;
    }
  };
  for (const JobSelector& selector : request.filter.jobs) {
    const std::vector<JobId> ids = state.select(selector);
    if (ids.empty())
      changed.exceptions.push_back({to_string(selector), state.absence_of(selector.id)});
    signal_each(selector, ids);
  }
  if (request.filter.jobs.empty()) {
    std::vector<JobId> ids;
    for (const auto& [id, job] : state.jobs) {
      if (rights.may_manage(*job.spec)) {
        ids.push_back(id);
      } else if (!request.filter.users.empty() && !rights.visibility() &&
                 state.passes(request.filter, job)) {
        return denied("those jobs are another user's");
      }
    }
    signal_each({}, ids);
  }
  state.reply(asked.caller.id, std::move(changed));
  return {};
}

Decision<> handle(State& state, Asked& asked, ReleaseJob& request) {
  if (Job* job = state.find_job(request.job)) {
    if (!state.may_change(asked.caller, *job)) return denied();
    if (job->spec->kind == JobKind::kBatch) return refuse("A batch job ends with its script");
    const bool succeeded = request.exit_code == 0 && request.signal == 0;
    Outcome outcome{succeeded ? JobState::kCompleted : JobState::kFailed, request.exit_code,
                    request.signal, request.signal != 0 ? "signal" : "exit"};
    if (!request.launch_error.empty()) {
      outcome.cause = kCauseLaunchFailure;
      outcome.explanation = request.launch_error.substr(0, kLongestExplanation);
    }
    end_job(state, *job, job->run ? outcome : cancelled_by(asked.caller.uid));
  }
  state.reply(asked.caller.id, Changed{});
  return {};
}

void handle(State& state, const SubmitterGone& report) {
  Job* job = state.find_job(report.job);
  if (job == nullptr || !job->submitter) return;
  // srun may have left because its step is over. Then the step's own report decides.
  if (job->spec->kind == JobKind::kSingleStep && job->run && job->run->next_step > 0) {
    state.order_all(*job, SignalAttempt{.step = 0, .sender = job->spec->uid});
    return;
  }
  Outcome outcome = cancelled_by(job->spec->uid);
  outcome.explanation = "The srun or salloc that held the job has gone.";
  end_job(state, *job, std::move(outcome));
}

}  // namespace bulkhead
