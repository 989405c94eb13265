#include "control/sched/scheduler.h"

namespace bulkhead::control::inline sched {
namespace {

// A few milliseconds of work, so that requests are served between the slices of a long pass.
constexpr uint64_t kEffortOfSlice = 60'000;
// For this long, a forecast that took several slices is used although jobs have come and gone.
constexpr UnixTime kForecastLifetime = 30;

}  // namespace

void Scheduler::add(const Job& job, const std::vector<Job*>& companions) {
  needs_pass_ |= queue_.add(job, companions);
  changed_since_forecast_ = true;
}

void Scheduler::remove(const Job& job) {
  if (!queue_.remove(job)) return;
  changed_since_forecast_ = true;
  // A job that starts leaves no gap behind.
  needs_pass_ |= !is_dispatching_;
}

bool Scheduler::has_work(bool may_start_jobs) const {
  return needs_forecast_ ||
         (may_start_jobs &&
          (needs_pass_ || pass_ || layout_version_ != site_.inventory.layout_version()));
}

void Scheduler::drop_outdated_work() {
  const uint64_t version = site_.inventory.layout_version();
  if (std::exchange(layout_version_, version) == version) return;
  pass_.reset();
  forecast_.reset();
  needs_pass_ = true;
}

void Scheduler::run_slice(Dispatcher& dispatcher, UnixTime now, bool may_start_jobs) {
  drop_outdated_work();
  const Inventory& inventory = site_.inventory;
  uint64_t first = inventory.effort();
  const auto has_time = [&] { return inventory.effort() - first < kEffortOfSlice; };
  while (may_start_jobs && (pass_ || needs_pass_) && has_time()) {
    if (!pass_) {
      needs_pass_ = false;
      if (queue_.shapes() == 0) break;
      ++passes_;
      pass_.emplace(site_, queue_, now);
    }
    is_dispatching_ = true;
    if (!pass_->step(dispatcher, now)) pass_.reset();
    if (pass_) ++pass_steps_;
    is_dispatching_ = false;
  }
  if (!needs_forecast_) return;
  first = inventory.effort();
  if (!forecast_) {
    forecast_.emplace(site_, queue_, now);
    changed_since_forecast_ = false;
    forecast_effort_ = 0;
  }
  while (needs_forecast_ && has_time()) needs_forecast_ = forecast_->step(dispatcher);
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

WaitReason Scheduler::reason(const Job& job) const {
  const Group* group = queue_.group_of(job);
  if (group == nullptr) return WaitKind::kNone;
  const bool is_behind =
      group->reason == WaitKind::kResources && group->jobs.begin()->job != job.id;
  return is_behind ? WaitKind::kPriority : group->reason;
}

}  // namespace bulkhead::control::inline sched
