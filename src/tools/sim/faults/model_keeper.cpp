#include "tools/sim/faults/model_keeper.h"

#include <utility>

#include "base/overloaded.h"
#include "model/het_job.h"

namespace bulkhead::tools::inline sim {
namespace {

constexpr uint32_t kLongestPart = 130;  // seconds, of a script or a step
constexpr uint64_t kMs = 1000;

int64_t running_seconds(const Duration& duration) {
  return static_cast<int64_t>(duration.running_ms() / kMs);
}

}  // namespace

ModelKeeper::ModelKeeper(const Job& job, std::string node, TrueWork& truth, Dice& dice)
    : attempt_(attempt_of(job)),
      node_(std::move(node)),
      all_nodes_(node_names(shares_of(job))),
      truth_(truth),
      limit_seconds_(int64_t{time_limit_of(job)} * 60) {
  for (const NodeShare& share : shares_of(job)) {
    if (share.node == node_) share_ = share;
  }
  if (all_nodes_.front() != node_ || is_companion(job)) return;
  truth_.began = true;
  script_ = dice.one_in(all_nodes_.size() > 1 ? 5 : 2) ? Script::kLastPart : Script::kBeforeStep;
  seconds_left_ = dice.below(script_ == Script::kLastPart ? 3 * kLongestPart : kLongestPart / 3);
}

ModelKeeper::ModelKeeper(AttemptId attempt, std::string node, const Outcome& why, TrueWork& truth,
                         UnixTime time)
    : attempt_(attempt), node_(std::move(node)), truth_(truth), ending_(why) {
  write_exit_record(time);
  exit_record_->never_began = true;
}

void ModelKeeper::obey(const Order& order, UnixTime time) {
  const Overloaded follow{
      [&](const EndAttempt& end) { stop(end.outcome, time); },
      [&](const SetAllocation& set) {
        if (set.limit_minutes) limit_seconds_ = int64_t{*set.limit_minutes} * 60;
      },
      [&](const SuspendAttempt& change) { is_suspended_ = change.suspended; },
      [&](const GrantStep& grant) {
        if (exit_record_ || std::exchange(was_granted_, true)) return;
        tasks_ = {grant.step.id};
        if (ending_) stop(*ending_, time);
      },
      [&](const SignalAttempt& signal) {
        if (!signal.preempts || !tasks_ || !tasks_->seconds_left) return;
        // They save what they have, and exit with 0.
        truth_.cuts.insert(JobState::kPreempted);
        tasks_->cut_by = preempted();
        tasks_->seconds_left = 0;
      },
      [&](const Acknowledge& done) {
        std::erase_if(ended_steps_, [&](const StepEnded& each) { return each.step == done.step; });
      },
      [](const NotifyAttempt&) {},
  };
  std::visit(follow, order.body);
}

void ModelKeeper::run_for(int64_t seconds, UnixTime time, Dice& dice) {
  if (exit_record_) return;
  duration_.lasted_ms += seconds * kMs;
  if (is_suspended_ && !ending_) {
    duration_.suspended_ms += seconds * kMs;
    return;
  }
  if (!ending_) {
    run_tasks(seconds, time, dice);
    run_script(seconds, time, dice);
  }
  if (!ending_ && running_seconds(duration_) >= limit_seconds_)
    stop({.state = JobState::kTimeout, .cause = Cause::kTimeLimit}, time);
  // Clearing up takes a while, and before an Epilog the script's end is sent ahead.
  if (!ending_) return;
  if (!dice.one_in(3)) return write_exit_record(time);
  if (script_end_ && ended_steps_.empty() && dice.one_in(2)) ended_steps_.push_back(*script_end_);
}

void ModelKeeper::run_tasks(int64_t seconds, UnixTime time, Dice& dice) {
  if (!tasks_ || !truth_.step_is_attached) return;
  if (!tasks_->seconds_left) tasks_->seconds_left = seconds + dice.below(kLongestPart);
  if ((*tasks_->seconds_left -= seconds) <= 0) end_tasks({}, time);
}

void ModelKeeper::run_script(int64_t seconds, UnixTime time, Dice& dice) {
  seconds_left_ -= seconds;
  if (script_ == Script::kBeforeStep && seconds_left_ <= 0) script_ = Script::kAsking;
  if (script_ == Script::kInStep && truth_.nodes_done.size() == all_nodes_.size()) {
    script_ = Script::kLastPart;
    seconds_left_ = dice.one_in(2) ? 0 : dice.below(kLongestPart);
  }
  if (script_ != Script::kLastPart || seconds_left_ > 0) return;
  truth_.own_end = dice.one_in(5) ? Outcome{JobState::kFailed, 1} : Outcome();
  end_script(*truth_.own_end, time);
}

void ModelKeeper::take_answer(const Reply& reply) {
  if (!wants_step()) return;
  const auto* refusal = std::get_if<Refusal>(&reply);
  if (refusal == nullptr) {
    truth_.step_is_attached = true;
    script_ = Script::kInStep;
    // Where the keeper has gone already, srun finds nobody.
    for (const auto& [node, why] : truth_.nodes_done) truth_.cuts.insert(why);
  } else if (refusal->kind != RefusalKind::kBusy && refusal->kind != RefusalKind::kUnavailable) {
    // Whichever of these the job is being ended for.
    truth_.cuts.insert({JobState::kNodeFail, JobState::kCancelled, JobState::kPreempted,
                        JobState::kRequeued, JobState::kTimeout});
    script_ = Script::kLastPart;
    seconds_left_ = 0;
  }
}

void ModelKeeper::end_tasks(const Outcome& outcome, UnixTime time) {
  ended_steps_.push_back({attempt_, tasks_->step, time, outcome, {}, Duration(), tasks_->cut_by});
  truth_.nodes_done[node_] = tasks_->cut_by.value_or(outcome).state;
  tasks_.reset();
}

void ModelKeeper::end_script(const Outcome& outcome, UnixTime time) {
  script_ = Script::kOver;
  truth_.ran_seconds = running_seconds(duration_);
  script_end_ = {attempt_, kWholeJob, time, outcome, {}, duration_};
  ending_ = outcome;
}

void ModelKeeper::stop(const Outcome& why, UnixTime time) {
  if (exit_record_) return;
  if (tasks_) {
    truth_.cuts.insert(why.state);
    tasks_->cut_by = why;
    end_tasks({.state = JobState::kCancelled, .cause = why.cause, .cancelled_by = why.cancelled_by},
              time);
  }
  if (script_runs()) {
    truth_.cuts.insert(why.state);
    end_script(why, time);
  }
  if (!ending_) ending_ = why;
}

void ModelKeeper::be_killed(UnixTime time) {
  if (exit_record_) return;
  if (tasks_ || script_runs()) truth_.cuts.insert(JobState::kNodeFail);
  if (script_runs()) script_ = Script::kOver;
  tasks_.reset();
  if (!script_end_) ending_ = node_lost("");
  write_exit_record(time);
  if (!script_end_) exit_record_->duration.reset();
}

void ModelKeeper::write_exit_record(UnixTime time) {
  // Tasks that were still to come here never will.
  if (truth_.nodes_done.emplace(node_, ending_->state).second && truth_.step_is_attached)
    truth_.cuts.insert(ending_->state);
  AttemptEnded& record = exit_record_.emplace(AttemptEnded{attempt_, time, *ending_, ended_steps_});
  record.duration = duration_;
  if (!script_end_) return;
  record.end_time = script_end_->end_time;
  record.duration = script_end_->duration;
  record.steps.push_back(*script_end_);
  record.steps.back().step = kBatchStep;
}

}  // namespace bulkhead::tools::inline sim
