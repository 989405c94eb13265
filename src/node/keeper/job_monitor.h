// The regular look at a job: holds it to its time limit and its suspension, acts on the guard's
// alerts, and tells the cluster what it uses.
#pragma once

#include "node/keeper/steps.h"
#include "node/keeper/use_recorder.h"

namespace bulkhead::node::inline keeper {

class JobMonitor {
 public:
  JobMonitor(const JobSetting& setting, Compartment& compartment, JobClock& clock, Steps& steps,
             Uplink& uplink);

  Instant next_tick() const { return next_tick_; }
  void tick();
  // Acts on those since the last tick.
  void take_alerts() { act_on(compartment_.take_alerts()); }
  void set_deadline(const SetAllocation& order);
  void suspend();
  UseTimeline timeline() const;
  // When no process is left: notes what the job has used, and for how long.
  void finish(AttemptEnded& record);

 private:
  void act_on(const Alerts& alerts);
  void watch_time_limit();
  void send_sample_when_due();

  const JobSetting& setting_;
  Compartment& compartment_;
  JobClock& clock_;
  Steps& steps_;
  Uplink& uplink_;
  UseRecorder recorder_;
  std::chrono::milliseconds tick_interval_;
  Instant next_tick_;
  std::chrono::milliseconds next_sample_age_;
  bool warned_of_deadline_ = false;
  bool warned_of_guard_ = false;
};

}  // namespace bulkhead::node::inline keeper
