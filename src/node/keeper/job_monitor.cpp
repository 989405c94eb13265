#include "node/keeper/job_monitor.h"

#include <algorithm>
#include <csignal>

#include "base/resident.h"
#include "wire/spool_entry.h"

namespace bulkhead::node::inline keeper {
namespace {

using std::chrono::milliseconds;

// The interval doubles from one to the other, so that a short job is measured too.
constexpr milliseconds kFirstTickInterval(100);
constexpr milliseconds kCalmTickInterval(1000);
// For a program that catches SIGTSTP to stop work of its own elsewhere, as mpirun does.
constexpr milliseconds kNoticeOfSuspension(250);
// Samples are for people who watch, and a short job is gone before anyone could.
constexpr milliseconds kFirstSampleAge(2000);
// They feed `bulkhead top` and the page, and tell the agent that the keeper is alive.
constexpr milliseconds kSamplePause(4000);

}  // namespace

JobMonitor::JobMonitor(const JobSetting& setting, Compartment& compartment, JobClock& clock,
                       Steps& steps, Uplink& uplink)
    : setting_(setting),
      compartment_(compartment),
      clock_(clock),
      steps_(steps),
      uplink_(uplink),
      tick_interval_(kFirstTickInterval),
      next_tick_(SteadyClock::now() + tick_interval_),
      next_sample_age_(kFirstSampleAge) {
  if (!setting.foreground)
    compartment.on_use([this](const UseReading& reading) { recorder_.note(reading); });
}

void JobMonitor::tick() {
  if (tick_interval_ < kCalmTickInterval) {
    tick_interval_ = std::min(2 * tick_interval_, kCalmTickInterval);
    if (tick_interval_ == kCalmTickInterval) lock_own_memory();
  }
  next_tick_ = SteadyClock::now() + tick_interval_;
  if (clock_.is_suspended()) {
    // Again at each tick, for a process that was being started or has been sent SIGCONT.
    steps_.signals().send_to_every_process(SIGSTOP);
    compartment_.glance();
  } else {
    act_on(compartment_.look());
    watch_time_limit();
  }
  send_sample_when_due();
}

void JobMonitor::suspend() {
  if (clock_.is_suspended() || steps_.readiness() == Readiness::kEnding) return;
  clock_.suspend();
  steps_.signals().send_to_every_process(SIGTSTP);
  next_tick_ = SteadyClock::now() + kNoticeOfSuspension;
}

void JobMonitor::act_on(const Alerts& alerts) {
  for (const std::string& notice : alerts.notices) steps_.notify(notice);
  const int warning = setting_.spec().guard_signal;
  if (alerts.kill_is_near && warning != 0 && !std::exchange(warned_of_guard_, true))
    steps_.signal({warning, SignalScope::kEverything});
  if (const auto culprit = parse_attempt_name(alerts.crowded_out_by))
    uplink_.send({Evict{*culprit}});
}

void JobMonitor::set_deadline(const SetAllocation& order) {
  // An agent that is still to be upgraded passes on only the time of day.
  const bool has_more = order.limit_minutes   ? clock_.set_limit(*order.limit_minutes)
                        : order.deadline != 0 ? clock_.set_time_left(order.deadline - unix_now())
                                              : clock_.set_limit(kNoTimeLimit);
  if (has_more) warned_of_deadline_ = false;
}

void JobMonitor::watch_time_limit() {
  const WarningSignal& warning = setting_.spec().warning;
  if (warning.signal != 0 && steps_.job_has_begun() && clock_.ends_within(warning.seconds_before) &&
      !std::exchange(warned_of_deadline_, true)) {
    const bool to_script = warning.batch_only || setting_.foreground;
    steps_.signal({warning.signal, to_script ? SignalScope::kBatchScript : SignalScope::kSteps});
  }
  steps_.signals().send_warnings_when_due(clock_);
  if (clock_.is_over_by(setting_.job().run->allocation.over_minutes))
    steps_.end_job({.state = JobState::kTimeout, .cause = Cause::kTimeLimit});
}

void JobMonitor::send_sample_when_due() {
  const milliseconds age(clock_.so_far().lasted_ms);
  if (age < next_sample_age_) return;
  next_sample_age_ = age + kSamplePause;
  const Job& job = setting_.job();
  UseSample sample{job.id, job.attempt, unix_now(), recorder_.latest(),
                   setting_.plan.memory.job_limit};
  for (const UsePoint& point : recorder_.timeline().points)
    sample.peak_memory_bytes = std::max(sample.peak_memory_bytes, point.memory_bytes);
  uplink_.offer({sample});
}

UseTimeline JobMonitor::timeline() const {
  if (milliseconds(recorder_.length_ms()) < kShortestRecorded || !steps_.job_has_begun()) return {};
  UseTimeline timeline = recorder_.timeline();
  timeline.memory_limit_bytes = setting_.plan.memory.job_limit;
  return timeline;
}

void JobMonitor::finish(AttemptEnded& record) {
  // A job with a script has ended with that.
  if (!record.duration) {
    record.end_time = unix_now();
    record.duration = clock_.so_far();
  }
  take_alerts();
  const Meter& meter = compartment_.finish_metering();
  if (UseTimeline use = timeline(); !use.points.empty() && !record.never_began)
    record.timeline = std::move(use);
  // Steps need not have had their peaks at one time.
  record.usage.summed_rss_bytes = record.usage.summed_gpu_memory_bytes = std::nullopt;
  record.usage.max_rss_bytes = meter.most_need();
  record.usage.max_rss_is_exact = meter.is_exact();
  record.usage.gpu_memory_bytes = compartment_.gpu_meter().memory_bytes();
  record.usage.gpu_busy_us = compartment_.gpu_meter().busy_us();
}

}  // namespace bulkhead::node::inline keeper
