#include "control/controller/sweep.h"

#include <algorithm>
#include <utility>

#include "control/controller/trail.h"
#include "model/job_filter.h"

namespace bulkhead::control::inline controller {
namespace {

// Up to this, a request does not take turns with those that are under way.
constexpr uint64_t kEffortOfSmallRequest = 8 * kEffortOfRecord;
constexpr uint64_t kEffortOfSelector = 10;
// A user's unfinished requests hold at most this many selectors and records, and one request more.
constexpr size_t kMostHeldByUser = 100'000;

}  // namespace

JobWalk::JobWalk(std::vector<JobId> ids) : listed_(std::move(ids)) { std::ranges::sort(listed_); }

Job* JobWalk::next(State& state) {
  if (visited_ < last_) {
    const auto found = state.jobs.upper_bound(visited_);
    const bool is_within = found != state.jobs.end() && found->first <= last_;
    visited_ = is_within ? found->first : last_;
    if (is_within) return &found->second;
  }
  while (place_ < listed_.size()) {
    if (Job* job = state.find_job(listed_[place_++])) return job;
  }
  return nullptr;
}

// A part has the highest id so far, so the list stays sorted.
void JobWalk::note_split(JobId record, JobId part) {
  if ((record > visited_ && record <= last_) ||
      std::binary_search(listed_.begin() + place_, listed_.end(), record)) {
    listed_.push_back(part);
  }
}

Sweep::Sweep(State& state, Asked asked, std::vector<JobSelector> selectors)
    : state_(state),
      asked_(std::move(asked)),
      rights_(state, asked_),
      selectors_(std::move(selectors)) {}

Decision<> Sweep::start(std::unique_ptr<Sweep> sweep) {
  Backlog& backlog = sweep->state_.backlog;
  size_t held = 0;
  for (const auto& other : backlog.sweeps) {
    if (other->asked_.caller.uid != sweep->asked_.caller.uid) continue;
    held += other->selectors_.size() + other->asked_.facts.ended_records.size();
  }
  if (held > kMostHeldByUser)
    return refuse(kNoContact, "too many of your requests are waiting", RefusalKind::kUnavailable);
  // It must hear of the splits and ends that it causes itself, too.
  Sweep& started = *backlog.sweeps.emplace_back(std::move(sweep));
  if (started.work_until(backlog.effort + kEffortOfSmallRequest)) {
    backlog.sweeps.pop_back();
  } else {
    started.note_owners();
  }
  return {};
}

bool Sweep::work_until(uint64_t effort) {
  const auto changed = [&] {
    return state_.changed_jobs.size() + state_.batch.changes.jobs.size();
  };
  const size_t changed_before = changed();
  for (uint64_t& spent = state_.backlog.effort; spent < effort; ++spent) {
    if (step()) continue;
    state_.reply(asked_.caller.id, result_ ? Reply(std::move(*result_)) : Reply(result_.error()));
    return true;
  }
  if (changed() != changed_before) record_unfinished_change(state_, asked_.caller.id);
  return false;
}

bool Sweep::may_concern(const JobSpec& shape) const {
  return rights_.may_manage(shape) && (selectors_.empty() || owners_.contains(shape.uid));
}

void Sweep::note_owners() {
  for (const JobSelector& named : selectors_) {
    const auto array = state_.arrays.find(named.id);
    const bool has_waiting_tasks = array != state_.arrays.end() && !array->second.waiting.empty();
    const Job* job = state_.find_job(has_waiting_tasks ? *array->second.waiting.begin() : named.id);
    if (job != nullptr) owners_.insert(job->spec->uid);
  }
}

bool Sweep::take_next_selector() {
  if (taken_ == selectors_.size()) return false;
  std::vector<JobId> ids = state_.select(selectors_[taken_++]);
  selected_records_ = ids.size();
  state_.backlog.effort += kEffortOfSelector + ids.size();
  walk_ = JobWalk(std::move(ids));
  return true;
}

Job* Sweep::next_selected() {
  Job* job = walk_.next(state_);
  while (job != nullptr && !selects(selector(), *job)) job = walk_.next(state_);
  return job;
}

}  // namespace bulkhead::control::inline controller
