#include "control/controller/promotion.h"

#include <algorithm>
#include <utility>

#include "control/controller/job_table.h"
#include "control/sched/priority.h"
#include "model/job_filter.h"

namespace bulkhead::control::inline controller {
namespace {

constexpr uint64_t kEffortOfPriority = 10;

}  // namespace

void add_nice(JobSpec& spec, int64_t amount) {
  spec.nice = std::min<int64_t>(spec.nice + amount, INT32_MAX - 2);
}

Decision<> check_may_promote(const Job& job) {
  if (job.run) return refuse("Job is no longer pending execution");
  if (job.hold != Hold::kNone || job.spec->fixed_priority != 0)
    return refuse(kOperationDisabled, "the job is held, or has a fixed priority");
  return {};
}

Promotion::Promotion(const State& state, const Job& job, JobSelector named)
    : spec_(job.spec),
      named_(std::move(named)),
      priority_(priority_of(state.site, job, state.now)),
      walk_(state) {}

bool Promotion::is_peer(const JobSpec& other) const {
  return other.uid == spec_->uid && other.partition == spec_->partition &&
         other.account == spec_->account && other.qos == spec_->qos && other.fixed_priority == 0;
}

bool Promotion::covers(const State& state, const Job& job) const {
  return is_peer(*job.spec) && priority_of(state.site, job, state.now) >= priority_;
}

// The others step back, so that the owner gains nothing on anybody else, and all by the same
// amount, so that those of one shape stay one group.
bool Promotion::step(State& state) {
  Job* other = walk_.next(state);
  if (other == nullptr) {
    if (lead_ < 0 || std::exchange(is_lowering_, true)) return false;
    walk_ = JobWalk(state);
    return true;
  }
  if (other->run || !is_peer(*other->spec) || selects(named_, *other)) return true;
  if (is_lowering_) {
    state.backlog.effort += effort_of_changing(*other);
    edit_job(state, *other, [&](Job& peer) { add_nice(own_spec(peer), lead_ + 1); });
  } else {
    state.backlog.effort += kEffortOfPriority;
    lead_ = std::max(lead_, priority_of(state.site, *other, state.now) - priority_);
  }
  return true;
}

}  // namespace bulkhead::control::inline controller
