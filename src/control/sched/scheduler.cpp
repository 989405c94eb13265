#include "control/sched/scheduler.h"

#include <algorithm>
#include <utility>

#include "model/lists.h"

namespace bulkhead::control::inline sched {
namespace {

// A few milliseconds of work, so that requests are served between the slices of a long pass.
constexpr uint64_t kEffortOfSlice = 60'000;
// A job that has been given nodes waits only so long for others to share its commit.
constexpr uint64_t kEffortAfterStart = 4000;
// More than this are quicker to walk past than to give a turn each.
constexpr size_t kMostArrivals = 1024;
// For this long, a forecast that took several slices is used although jobs have come and gone.
constexpr UnixTime kForecastLifetime = 30;

}  // namespace

void Scheduler::take_over(Scheduler& other) {
  queue_.take_over(other.queue_);
  reasons_.take_over(other.reasons_);
}

void Scheduler::add(const Job& job, UnixTime now) {
  if (!queue_.add(job, now, reasons_.nothing_yet())) return;
  changed_since_forecast_ = true;
  needs_pass_ |= arrivals_.size() == kMostArrivals;
  if (!needs_pass_) arrivals_.push_back(job.id);
}

void Scheduler::remove(JobId job) {
  const std::optional<Finding> finding = queue_.remove(job);
  if (!finding) return;
  changed_since_forecast_ = true;
  if (!arrivals_.empty() && arrivals_.back() == job) arrivals_.pop_back();
  last_slots_.forget(job);
  if (finding->claims) note_lost_claim();
}

void Scheduler::note_fewer_tasks(JobId record) {
  const Queue::Place* place = queue_.find(record);
  changed_since_forecast_ = true;
  if (place != nullptr && place->finding.claims) note_lost_claim();
}

// A job that starts leaves no gap behind.
void Scheduler::note_lost_claim() { needs_pass_ |= !is_dispatching_; }

void Scheduler::request_pass() {
  note_end();
  note_new_standings();
  last_slots_.clear();
}

bool Scheduler::is_pass_due() const {
  return needs_pass_ || !arrivals_.empty() || stage_ == Stage::kWalk ||
         stage_ == Stage::kArrivals || layout_version_ != site_.inventory.layout_version() ||
         queue_.is_outdated() || queue_.has_new_terms();
}

bool Scheduler::has_work(bool may_start_jobs) const {
  return needs_forecast_ || (may_start_jobs && (is_pass_due() || stage_ != Stage::kOver));
}

void Scheduler::drop_pass() {
  pass_.reset();
  stage_ = Stage::kOver;
  needs_pass_ = true;
}

void Scheduler::drop_outdated_work() {
  const uint64_t version = site_.inventory.layout_version();
  if (std::exchange(layout_version_, version) == version) return;
  drop_pass();
  last_slots_.clear();
  forecast_.reset();
}

bool Scheduler::find_work(UnixTime now) {
  if (stage_ == Stage::kWalk || stage_ == Stage::kArrivals) return true;
  if (!needs_pass_ && arrivals_.empty()) return stage_ == Stage::kPlanning;
  std::vector<JobId> arrivals = std::exchange(arrivals_, {});
  sort_without_repeats(arrivals);
  if (!std::exchange(needs_pass_, false) && pass_ && pass_->take_arrivals(arrivals, now)) {
    stage_ = Stage::kArrivals;
  } else if (queue_.size() != 0) {
    reasons_.begin_pass();
    pass_ = std::make_unique<Pass>(site_, queue_, reasons_, last_slots_, pass_.get(), now);
    stage_ = Stage::kWalk;
  } else {
    pass_.reset();
    stage_ = Stage::kOver;
    return false;
  }
  ++passes_;
  return true;
}

void Scheduler::step(Dispatcher& dispatcher, UnixTime now) {
  Protection& protection = pass_->protection();
  if (stage_ == Stage::kPlanning) {
    protection.promise_next();
    if (protection.is_planned()) stage_ = Stage::kOver;
    return;
  }
  const uint64_t starts = pass_->starts();
  is_dispatching_ = true;
  const bool goes_on = pass_->step(dispatcher, now);
  is_dispatching_ = false;
  // The start may have taken the jobs that had their turns before to a limit.
  needs_pass_ |= site_.config.enforcement.limits && pass_->starts() != starts &&
                 pass_->has_left_jobs_waiting();
  pass_steps_ += goes_on ? 1 : 0;
  if (goes_on) return;
  reasons_.end_pass();
  stage_ = protection.is_worth_planning() ? Stage::kPlanning : Stage::kOver;
}

void Scheduler::run_slice(Dispatcher& dispatcher, UnixTime now, bool may_start_jobs) {
  drop_outdated_work();
  const Inventory& inventory = site_.inventory;
  const uint64_t last_effort = inventory.effort() + kEffortOfSlice;
  if (stage_ != Stage::kWalk) queue_.note_time(now);
  queue_.follow_terms();
  if (queue_.is_outdated()) drop_pass();
  while (queue_.is_outdated()) {
    if (inventory.effort() >= last_effort) return;
    queue_.update_next_job(now);
  }
  for (uint64_t until = last_effort;
       may_start_jobs && inventory.effort() < until && find_work(now);) {
    const uint64_t starts = pass_->starts();
    step(dispatcher, now);
    if (pass_->starts() != starts)
      until = std::min(last_effort, inventory.effort() + kEffortAfterStart);
  }
  if (needs_forecast_) work_on_forecast(dispatcher, now);
}

void Scheduler::work_on_forecast(const Dispatcher& dispatcher, UnixTime now) {
  const Inventory& inventory = site_.inventory;
  const uint64_t first = inventory.effort();
  if (!forecast_) {
    forecast_.emplace(site_, queue_, reasons_, now);
    changed_since_forecast_ = false;
    forecast_effort_ = 0;
  }
  while (needs_forecast_ && inventory.effort() - first < kEffortOfSlice)
    needs_forecast_ = forecast_->step(dispatcher);
  forecast_effort_ += inventory.effort() - first;
}

Forecast* Scheduler::last_forecast() {
  drop_outdated_work();
  return forecast_ && !needs_forecast_ ? &*forecast_ : nullptr;
}

Forecast* Scheduler::forecast(UnixTime now) {
  if (Forecast* last = last_forecast()) {
    const bool was_costly = forecast_effort_ > kEffortOfSlice;
    if (was_costly ? now - last->time() < kForecastLifetime
                   : !changed_since_forecast_ && now == last->time()) {
      return last;
    }
    forecast_.reset();
  }
  needs_forecast_ = true;
  return nullptr;
}

WaitReason Scheduler::reason(JobId job, UnixTime now) const {
  return reasons_.of(job, is_pass_due(), now);
}

JobId Scheduler::first_ahead_of(JobId job) const {
  const Queue::Place* place = queue_.find(job);
  if (place == nullptr || !pass_ || layout_version_ != site_.inventory.layout_version()) return 0;
  return pass_->first_to_wait_in(queue_.standing_of(*place->lane).partition);
}

}  // namespace bulkhead::control::inline sched
