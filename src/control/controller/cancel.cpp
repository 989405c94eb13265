#include <algorithm>
#include <memory>
#include <utility>

#include "control/controller/handlers.h"
#include "control/controller/het_jobs.h"
#include "control/controller/job_table.h"
#include "control/controller/judgement.h"
#include "control/controller/lifecycle.h"
#include "control/controller/rights.h"
#include "control/controller/steps.h"
#include "control/controller/sweep.h"
#include "model/job_filter.h"
#include "model/lists.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr size_t kLongestExplanation = 2000;

Outcome cancelled_by(UserId uid) {
  return {.state = JobState::kCancelled, .cause = Cause::kCancelled, .cancelled_by = uid};
}

Decision<> signal_job(State& state, const Caller& caller, const JobRights& rights,
                      const SignalJobs& request, const JobSelector& selector, Job& job) {
  if (!rights.may_manage(*job.spec)) return denied();
  const bool ends_job =
      !selector.step &&
      (!request.signal || (request.signal == kKillSignal && request.scope == SignalScope::kSteps));
  if (ends_job) {
    // Its leader is missing only if that record was damaged.
    if (!job.run && is_companion(job) && state.jobs.contains(leader_of(job)))
      return refuse(kNotForComponent);
    if (job.run && request.from_job == job.id) {
      end_own_job(state, job, cancelled_by(caller.uid));
      return {};
    }
    const bool splits = selector.tasks && job.state == JobState::kPending;
    Job& ending = splits ? split_off(state, job, *selector.tasks) : job;
    // As in Slurm, the queue shows nothing of tasks that never had a record of their own.
    ending.is_unlisted = &ending != &job;
    end_job(state, ending, cancelled_by(caller.uid));
    return {};
  }
  if (!job.run || job.run->awaits_launch) return refuse(kJobIsPending);
  const auto* steps = find_in(state.running_steps, job.id);
  if (selector.step && (steps == nullptr || !steps->contains(*selector.step))) {
    // A step need not run in all components.
    const auto has_it = [&](const Job* component) {
      const auto* own = find_in(state.running_steps, component->id);
      return selects(selector, *component) && own != nullptr && own->contains(*selector.step);
    };
    if (std::ranges::any_of(components_of(state, job), has_it)) return {};
    return tl::unexpected(state.absence_of(job.id));
  }
  // An order to end a job is repeated when an agent returns. A signal is not.
  for (const NodeShare& share : shares_of(job)) {
    if (share.released || state.connection_of(share.node) != 0) continue;
    return refuse("Node " + share.node + " is not responding");
  }
  state.order_all(job, SignalAttempt{request.signal, request.scope, selector.step, caller.uid});
  for (const Step* part :
       selector.step ? running_steps_of(state, job.id) : std::vector<const Step*>()) {
    if (part->id != selector.step && shared_id(*part) == selector.step)
      state.order_all(job, SignalAttempt{request.signal, request.scope, part->id, caller.uid});
  }
  return {};
}

class SignalSweep : public Sweep {
 public:
  SignalSweep(State& state, Asked asked, std::vector<JobSelector> named, SignalJobs request)
      : Sweep(state, std::move(asked), std::move(named)), request_(std::move(request)) {}

  bool may_concern(const JobSpec& shape) const override {
    const JobFilter& filter = request_.filter;
    return Sweep::may_concern(shape) && admits(filter.users, shape.uid) &&
           admits_account(filter, shape.account) && admits(filter.qos, shape.qos);
  }

 protected:
  void signal_if_it_passes(const JobSelector& selector, Job& job, bool is_one_of_several) {
    if (!state_.passes(request_.filter, job)) return;
    // Of a whole array or a filter's matches, a signal is for those that run.
    if (request_.signal && request_.signal != kKillSignal && !job.run && is_one_of_several) return;
    state_.backlog.effort += effort_of_changing(job);
    const auto done = signal_job(state_, asked_.caller, rights_, request_, selector, job);
    if (done) return;
    result_->exceptions.push_back(
        {selector.id != 0 ? to_string(selector) : display_id(job), done.error()});
    if (done.error().kind == RefusalKind::kDenied) walk_ = {};
  }

  SignalJobs request_;
};

class SignalById : public SignalSweep {
 public:
  using SignalSweep::SignalSweep;

 private:
  bool step() override {
    if (Job* job = next_selected()) {
      signal_if_it_passes(selector(), *job, selected_records_ > 1);
      return true;
    }
    if (!take_next_selector()) return false;
    if (selected_records_ == 0)
      result_->exceptions.push_back({to_string(selector()), state_.absence_of(selector().id)});
    return true;
  }
};

// Naming a user whose jobs the caller may not manage is refused before any job is touched, which
// takes a walk of its own.
class SignalByFilter : public SignalSweep {
 public:
  SignalByFilter(State& state, Asked asked, SignalJobs request)
      : SignalSweep(state, std::move(asked), {}, std::move(request)) {
    const std::vector<UserId>& users = request_.filter.users;
    const bool names_others = !users.empty() && users != std::vector{asked_.caller.uid};
    is_checking_ = names_others && !rights_.is_operator() && !rights_.visibility();
    walk_ = JobWalk(state);
  }

 private:
  bool step() override {
    Job* job = walk_.next(state_);
    if (job == nullptr) {
      walk_ = JobWalk(state_);
      return std::exchange(is_checking_, false);
    }
    if (rights_.may_manage(*job->spec)) {
      if (!is_checking_) signal_if_it_passes({}, *job, true);
    } else if (is_checking_ && state_.passes(request_.filter, *job)) {
      result_ = denied("those jobs are another user's");
    }
    return result_.has_value();
  }

  bool is_checking_ = false;
};

Outcome outcome_of_command(uint32_t exit_code, uint32_t signal) {
  return {exit_code == 0 && signal == 0 ? JobState::kCompleted : JobState::kFailed, exit_code,
          signal, signal != 0 ? Cause::kSignal : Cause::kExit};
}

}  // namespace

Decision<> handle(State& state, Asked& asked, SignalJobs& request) {
  std::vector<JobSelector> named = std::exchange(request.filter.jobs, {});
  if (named.empty()) return Sweep::start(std::make_unique<SignalByFilter>(state, asked, request));
  return Sweep::start(std::make_unique<SignalById>(state, asked, std::move(named), request));
}

Decision<> handle(State& state, Asked& asked, ReleaseJob& request) {
  if (Job* job = state.find_job(request.job)) {
    if (!state.may_change(asked.caller, *job)) return denied();
    if (job->spec->kind == JobKind::kBatch) return refuse("A batch job ends with its script");
    Outcome outcome = outcome_of_command(request.exit_code, request.signal);
    if (!request.launch_error.empty()) {
      outcome.cause = Cause::kLaunchFailure;
      outcome.explanation = request.launch_error.substr(0, kLongestExplanation);
    }
    end_job(state, *job, job->run ? outcome : cancelled_by(asked.caller.uid));
  }
  return state.answer(asked, Changed{});
}

void handle(State& state, const SubmitterGone& report) {
  Job* job = state.find_job(report.job);
  if (job == nullptr || !job->submitter) return;
  // srun may have left because its step is over. Then the step's own report decides.
  if (job->spec->kind == JobKind::kSingleStep && job->run && job->run->next_step > 0) {
    state.order_all(*job, SignalAttempt{.step = 0, .sender = job->spec->uid});
    return;
  }
  if (job->run && report.seconds_ago > 1) {
    findings_of(*job).given_up_time = state.now - report.seconds_ago;
    state.changed_jobs.insert(job->id);
  }
  if (const auto& said = report.salloc_end; said && job->run)
    return end_job(state, *job, outcome_of_command(said->exit_code, said->signal));
  Outcome outcome = cancelled_by(job->spec->uid);
  outcome.explanation = "The srun or salloc that held the job has gone.";
  end_job(state, *job, std::move(outcome));
}

}  // namespace bulkhead::control::inline controller
