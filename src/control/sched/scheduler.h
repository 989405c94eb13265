// Runs passes and forecasts in slices, so that requests never wait long for them.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "control/sched/forecast.h"
#include "control/sched/pass.h"

namespace bulkhead::control::inline sched {

class Scheduler {
 public:
  // It keeps the references.
  Scheduler(const SiteView& site, const WaitingJobs& jobs) : site_(site), queue_(site, jobs) {}
  // Takes the queue of one that had another configuration.
  void take_over(Scheduler& other);

  // A job must be removed before its request or its age changes.
  void add(const Job& job, UnixTime now);
  void remove(JobId job);
  // An array's record has lost some of its tasks.
  void note_fewer_tasks(JobId record);
  // A job has given nodes back.
  void note_end() { needs_pass_ = changed_since_forecast_ = true; }
  // Fair shares have been worked out anew.
  void note_new_standings() { queue_.note_new_standings(); }
  // Something else has changed.
  void request_pass();
  // Whatever `changes` does asks for no pass. The caller requests one when it has made them all.
  template <class Changes>
  void without_new_pass(Changes changes) {
    const bool needed = needs_pass_;
    std::vector<JobId> arrivals = std::exchange(arrivals_, {});
    changes();
    needs_pass_ = needed;
    arrivals_ = std::move(arrivals);
  }

  bool has_work(bool may_start_jobs) const;
  // Does a few milliseconds of it.
  void run_slice(Dispatcher& dispatcher, UnixTime now, bool may_start_jobs);

  // Null if a new one has to be made first, which then is work.
  Forecast* forecast(UnixTime now);
  // The last complete one, however old.
  Forecast* last_forecast();
  // Why a queued job waits.
  WaitReason reason(JobId job, UnixTime now) const;
  // The first job that had to wait in a queued job's partition, or 0.
  JobId first_ahead_of(JobId job) const;

  const Queue& queue() const { return queue_; }
  uint64_t passes() const { return passes_; }
  uint64_t pass_steps() const { return pass_steps_; }

 private:
  enum class Stage : uint8_t {
    kOver,
    kWalk,
    kArrivals,
    kPlanning,  // for the next pass
  };

  bool is_pass_due() const;
  void drop_pass();
  void drop_outdated_work();
  void note_lost_claim();
  // False if there is nothing to do.
  bool find_work(UnixTime now);
  void step(Dispatcher& dispatcher, UnixTime now);
  void work_on_forecast(const Dispatcher& dispatcher, UnixTime now);

  const SiteView& site_;
  Queue queue_;
  mutable Reasons reasons_{site_, queue_};
  LastSlots last_slots_{site_.inventory};
  uint64_t layout_version_ = 0;

  uint64_t passes_ = 0;
  uint64_t pass_steps_ = 0;
  bool needs_pass_ = false;
  std::vector<JobId> arrivals_;  // since the last pass began
  std::unique_ptr<Pass> pass_;
  Stage stage_ = Stage::kOver;
  bool is_dispatching_ = false;

  bool needs_forecast_ = false;
  std::optional<Forecast> forecast_;
  bool changed_since_forecast_ = false;
  uint64_t forecast_effort_ = 0;
};

}  // namespace bulkhead::control::inline sched
