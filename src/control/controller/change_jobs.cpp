// scontrol hold, release, requeue, suspend, resume and top.
#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/result.h"
#include "control/controller/handlers.h"
#include "control/controller/het_jobs.h"
#include "control/controller/job_table.h"
#include "control/controller/lifecycle.h"
#include "control/controller/requeue.h"
#include "control/controller/suspension.h"
#include "control/controller/sweep.h"
#include "control/controller/update_job.h"
#include "control/sched/priority.h"
#include "model/job_filter.h"

namespace bulkhead::control::inline controller {
namespace {

Decision<> set_hold(State& state, const JobRights& rights, JobAction action, Job& job) {
  const bool oversees = rights.oversees(*job.spec);
  if ((job.hold == Hold::kByAdmin || job.hold == Hold::kRequeuedTooOften) && !oversees)
    return denied("an operator holds the job");
  Hold hold = Hold::kNone;
  if (action != JobAction::kRelease) {
    hold = oversees && action != JobAction::kUserHold ? Hold::kByAdmin : Hold::kByUser;
  }
  edit_job(state, job, [&](Job& edited) {
    if (std::exchange(edited.hold, hold) == Hold::kRequeuedTooOften) edited.node_failures = 0;
    if (hold != Hold::kNone && !edited.run) edited.eligible_time = 0;
    // As in Slurm, a release has the priority computed again.
    if (hold == Hold::kNone && oversees && edited.spec->fixed_priority != 0)
      own_spec(edited).fixed_priority = 0;
  });
  return {};
}

bool names_whole(const JobSelector& selector, const Job& component) {
  return selector.id == leader_of(component) && !selector.component;
}

Decision<> check_requeue(const JobSpec& spec) {
  if (spec.kind != JobKind::kBatch) return refuse("Only batch jobs are accepted or processed");
  if (!spec.requeue.value_or(false))
    return refuse(kOperationDisabled, "the job was submitted with --no-requeue");
  return {};
}

Decision<> requeue(State& state, const JobRights& rights, const ChangeJobs& request, Job& job) {
  const JobAction action = request.action;
  if (is_companion(job)) return {};  // it follows its leader
  BH_TRY(check_requeue(*job.spec));
  // EpilogSlurmctld may have a job run again.
  const bool is_in_epilog = job.run && job.run->awaits_epilog;
  if (job.state == JobState::kCompleting && !is_in_epilog)
    return tl::unexpected(state.absence_of(job.id));
  if (!job.run && action == JobAction::kRequeue) return refuse(kJobIsPending);
  if (action == JobAction::kRequeueHeld) BH_TRY(set_hold(state, rights, JobAction::kUserHold, job));
  if (request.as_special_exit && action == JobAction::kRequeueHeld)
    edit_job(state, job, [](Job& edited) { edited.hold = Hold::kSpecialExit; });
  if (!job.run) return {};
  if (is_in_epilog) {
    job.run->requeue_follows = true;
    state.changed_jobs.insert(job.id);
    return {};
  }
  const Outcome requeued{.state = JobState::kRequeued, .cause = Cause::kRequeued};
  request.from_job == job.id ? end_own_job(state, job, requeued) : end_job(state, job, requeued);
  return {};
}

// As in Slurm, a job can be requeued for as long as squeue remembers it.
bool can_return(const State& state, const JobSelector& selector, const Job& ended) {
  return selects(selector, ended) && !state.jobs.contains(ended.id) && is_final(ended.state) &&
         ended.end_time + state.config.min_job_age_seconds >= state.now;
}

Decision<> requeue_ended(State& state, const JobRights& rights, const ChangeJobs& request,
                         const JobSelector& selector, const Job& ended) {
  if (!rights.may_manage(*ended.spec)) return denied();
  if (request.spares_completed && ended.state == JobState::kCompleted) return {};
  if (is_het(ended) && !names_whole(selector, ended)) return refuse(kNotForComponent);
  if (is_het(ended) && !ended.run)
    return refuse(kOperationDisabled,
                  "a heterogeneous job that never started must be submitted anew");
  BH_TRY(check_requeue(*ended.spec));
  if (selector.tasks && !ended.array->tasks.difference(*selector.tasks).empty()) {
    return refuse(kOperationDisabled,
                  "tasks that were cancelled together can only be requeued together");
  }
  if (state.accounts.is_orphaned(*ended.spec))
    return refuse(kOperationDisabled, "its account or QOS has been deleted");
  if (const PartitionStock* partition = state.inventory.find_partition(partition_of(ended))) {
    BH_TRY(state.accounts.check_submission(*ended.spec, *partition->spec, tasks_in(ended)));
  }
  Job next = fresh_attempt(state, ended);
  if (request.action == JobAction::kRequeueHeld && next.hold == Hold::kNone)
    next.hold = request.as_special_exit ? Hold::kSpecialExit : Hold::kByUser;
  add_job(state, std::move(next));
  bring_back_companions(state, ended);
  return {};
}

Decision<> suspend_or_resume(State& state, const JobRights& rights, JobAction action, Job& job) {
  if (!rights.oversees(*job.spec)) return denied("only an operator may suspend or resume a job");
  if (!job.run) return refuse(kJobIsPending);
  if (job.outcome) return tl::unexpected(state.absence_of(job.id));
  const bool resumes = action == JobAction::kResume;
  if (resumes && job.state != JobState::kSuspended) return refuse("Job is not suspended");
  resumes ? resume_job(state, job) : suspend_job(state, job, 0);
  return {};
}

// scontrol top: puts a job ahead of its owner's other waiting jobs in the same partition, account
// and QOS, and of no others.
class Promotion {
 public:
  // Whatever `named` selects keeps its place beside the job.
  Promotion(const State& state, const Job& job, JobSelector named)
      : spec_(job.spec),
        named_(std::move(named)),
        priority_(state.priority_of(job)),
        walk_(state) {}

  // Whether it has put this job on top as well.
  bool covers(const State& state, const Job& job) const {
    return is_peer(state, job) && state.priority_of(job) >= priority_;
  }
  void note_split(JobId record, JobId part) { walk_.note_split(record, part); }

  // Deals with one other job. False if there is none left. The others step back, so that the owner
  // gains nothing on anybody else, and all by the same amount, so that they keep their order.
  bool step(State& state) {
    constexpr uint64_t kEffortOfPriority = 10;
    Job* other = walk_.next(state);
    if (other == nullptr) {
      if (lead_ < 0 || std::exchange(is_lowering_, true)) return false;
      walk_ = JobWalk(state);
      return true;
    }
    if (other->run || !is_peer(state, *other) || selects(named_, *other)) return true;
    if (is_lowering_) {
      state.backlog.effort += effort_of_changing(*other);
      edit_job(state, *other, [&](Job& peer) { add_nice(own_spec(peer), lead_ + 1); });
    } else {
      state.backlog.effort += kEffortOfPriority;
      lead_ = std::max(lead_, state.priority_of(*other) - priority_);
    }
    return true;
  }

 private:
  bool is_peer(const State& state, const Job& job) const {
    const JobSpec& other = *job.spec;
    return other.uid == spec_->uid && other.partition == spec_->partition &&
           other.account == spec_->account && other.qos == spec_->qos &&
           state.request_of(job).fixed_priority == 0;
  }

  std::shared_ptr<const JobSpec> spec_;
  JobSelector named_;
  int64_t priority_;
  int64_t lead_ = -1;         // of the foremost peer; the first walk finds it
  bool is_lowering_ = false;  // the second walk
  JobWalk walk_;
};

// For each selector: its live records, and then those that have ended.
class ChangeSweep : public Sweep {
 public:
  ChangeSweep(State& state, Asked asked, std::vector<JobSelector> named, ChangeJobs request)
      : Sweep(state, std::move(asked), std::move(named)), request_(std::move(request)) {
    if (const auto& text = request_.edits.dependency)
      dependency_edit_.emplace(state, *text, std::exchange(asked_.facts.ended, {}));
    // Their places stay, for they count towards what the user's requests hold.
    for (Job& job : asked_.facts.ended_records) keep_ended(std::move(job));
  }

  void note_split(JobId record, JobId part) override {
    Sweep::note_split(record, part);
    if (promotion_) promotion_->note_split(record, part);
  }

  void note_end(const Job& job) override {
    if (dependency_edit_) dependency_edit_->note_end(job);
    keep_ended(job);
  }

 private:
  void keep_ended(Job job) {
    if (request_.action != JobAction::kRequeue && request_.action != JobAction::kRequeueHeld)
      return;
    const JobId id = job.id;
    ended_by_name_.insert({{id, id}, {order_of(job), id}});
    ended_.insert_or_assign(id, std::move(job));
  }

  bool step() override {
    if (is_promoting_) {
      is_promoting_ = promotion_->step(state_);
    } else if (Job* job = next_selected()) {
      change_live(*job);
    } else if (!returning_.empty()) {
      const Job ended = ended_.at(returning_.extract(returning_.begin()).value());
      if (!can_return(state_, selector(), ended)) return true;
      state_.backlog.effort += effort_of_changing(ended);
      const auto done = requeue_ended(state_, rights_, request_, selector(), ended);
      if (!done) result_->exceptions.push_back({display_id(ended), done.error()});
    } else {
      if (!take_next_selector()) return false;
      begin_selector();
    }
    return true;
  }

  void begin_selector() {
    const JobSelector& named = selector();
    promotion_.reset();
    for (auto entry = ended_by_name_.lower_bound({named.id, 0});
         entry != ended_by_name_.end() && entry->first == named.id; ++entry) {
      ++state_.backlog.effort;
      if (can_return(state_, named, ended_.at(entry->second))) returning_.insert(entry->second);
    }
    if (selected_records_ == 0 && returning_.empty())
      result_->exceptions.push_back({to_string(named), state_.absence_of(named.id)});
  }

  void change_live(Job& record) {
    const JobAction action = request_.action;
    // Of a whole array, these are for the tasks that have started.
    const bool needs_run = action == JobAction::kRequeue || action == JobAction::kSuspend ||
                           action == JobAction::kResume || action == JobAction::kLimitSteps;
    if (needs_run && !record.run && selected_records_ > 1) return;
    state_.backlog.effort += effort_of_changing(record);
    const std::optional<IndexSet>& tasks = selector().tasks;
    if (!rights_.may_manage(*record.spec)) {
      result_->exceptions.push_back({to_string(selector()), access_denied()});
      walk_ = {};
      return;
    }
    Job& job =
        tasks && record.state == JobState::kPending ? split_off(state_, record, *tasks) : record;
    if (const auto done = change(job); !done)
      result_->exceptions.push_back({display_id(job), done.error()});
  }

  Decision<> change(Job& job) {
    constexpr std::array kForWholeJobs = {JobAction::kRequeue, JobAction::kRequeueHeld,
                                          JobAction::kSuspend, JobAction::kResume};
    if (is_het(job) && holds(kForWholeJobs, request_.action) && !names_whole(selector(), job))
      return refuse(kNotForComponent);
    switch (request_.action) {
      case JobAction::kUpdate:
        if (request_.edits.priority == 0U) BH_TRY(set_hold(state_, rights_, JobAction::kHold, job));
        return update_job(state_, asked_, rights_, request_.edits, dependency_edit_, job);
      case JobAction::kHold:
      case JobAction::kUserHold:
      case JobAction::kRelease:
        return set_hold(state_, rights_, request_.action, job);
      case JobAction::kRequeue:
      case JobAction::kRequeueHeld:
        return requeue(state_, rights_, request_, job);
      case JobAction::kSuspend:
      case JobAction::kResume:
        return suspend_or_resume(state_, rights_, request_.action, job);
      case JobAction::kTop:
        if (job.run) return refuse("Job is no longer pending execution");
        if (job.hold != Hold::kNone || state_.request_of(job).fixed_priority != 0)
          return refuse(kOperationDisabled, "the job is held, or has a fixed priority");
        is_promoting_ = !promotion_ || !promotion_->covers(state_, job);
        if (is_promoting_) promotion_.emplace(state_, job, selector());
        return {};
      case JobAction::kLimitSteps:
        return limit_steps(state_, rights_, request_.edits, job, selector().step);
    }
    return refuse(kOperationUnsupported);
  }

  ChangeJobs request_;
  std::optional<DependencyEdit> dependency_edit_;
  std::optional<Promotion> promotion_;  // the selector's last
  bool is_promoting_ = false;
  std::map<JobId, Job> ended_;                              // for a requeue
  absl::btree_set<std::pair<JobId, JobId>> ended_by_name_;  // their own ids, and their arrays'
  JobIds returning_;                                        // those that the selector names
};

}  // namespace

Decision<> handle(State& state, Asked& asked, ChangeJobs& request) {
  std::vector<JobSelector> named = std::exchange(request.jobs, {});
  // Each goes ahead of those before it.
  if (request.action == JobAction::kTop) std::ranges::reverse(named);
  ChangeJobs change = std::move(request);  // it is a part of `asked`, which moves too
  return Sweep::start(
      std::make_unique<ChangeSweep>(state, std::move(asked), std::move(named), std::move(change)));
}

}  // namespace bulkhead::control::inline controller
