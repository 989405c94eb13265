// Runs passes and forecasts in slices, so that requests never wait long for them.
#pragma once

#include <optional>

#include "control/sched/forecast.h"
#include "control/sched/pass.h"

namespace bulkhead::control::inline sched {

class Scheduler {
 public:
  explicit Scheduler(const SiteView& site) : site_(site), queue_(site.config) {}

  // A job must be removed before its shape or its age changes.
  void add(const Job& job, const std::vector<Job*>& companions = {});
  void remove(const Job& job);
  // Something other than the queue has changed.
  void request_pass() { needs_pass_ = changed_since_forecast_ = true; }
  // Whatever `changes` does asks for no pass. The caller requests one when it has made them all.
  template <class Changes>
  void without_new_pass(Changes changes) {
    const bool needed = needs_pass_;
    changes();
    needs_pass_ = needed;
  }
  bool has_work(bool may_start_jobs) const;
  // Does a few milliseconds of it.
  void run_slice(Dispatcher& dispatcher, UnixTime now, bool may_start_jobs);

  // Null if a new one has to be made first, which then is work.
  Forecast* forecast(UnixTime now);
  // The last complete one, however old.
  Forecast* last_forecast();

  // Why the last pass left a queued job waiting.
  WaitReason reason(const Job& job) const;
  const Queue& queue() const { return queue_; }
  uint64_t passes() const { return passes_; }
  uint64_t pass_steps() const { return pass_steps_; }

 private:
  void drop_outdated_work();

  const SiteView& site_;
  Queue queue_;
  uint64_t layout_version_ = 0;
  uint64_t passes_ = 0;
  uint64_t pass_steps_ = 0;
  bool needs_pass_ = false;
  std::optional<Pass> pass_;
  bool is_dispatching_ = false;

  bool needs_forecast_ = false;
  std::optional<Forecast> forecast_;
  bool changed_since_forecast_ = false;
  uint64_t forecast_effort_ = 0;
};

}  // namespace bulkhead::control::inline sched
