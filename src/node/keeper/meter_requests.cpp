#include "node/keeper/meter_requests.h"

#include <sys/prctl.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/scanning.h"

namespace bulkhead::node::inline keeper {
namespace {

constexpr size_t kMostWaitingMeters = 1024;
constexpr std::chrono::seconds kCountPatience(5);

}  // namespace

void MeterRequests::take(const MeterFor& request) {
  if (!setting_.serves(request.uid)) return uplink_.answer(request.client, access_denied());
  if (request.request.step == kLoginsOfJob) {
    Metered metered;
    for (const pid_t pid : compartment_.login_processes()) metered.processes.push_back({pid});
    return uplink_.answer(request.client, metered);
  }
  if (waiting_.size() >= kMostWaitingMeters) {
    return uplink_.answer(request.client,
                          Refusal{RefusalKind::kUnavailable, "The job's meter is busy"});
  }
  waiting_.push_back(request);
  if (!counter_) advance();
}

void MeterRequests::watch(PollSet& set) {
  watch_for_result(set, counter_, [this](const std::string& figures) { finish_count(figures); });
}

void MeterRequests::advance() {
  if (counter_ &&
      (SteadyClock::now() >= give_up_ || running(counted_.front().request.step) == nullptr)) {
    compartment_.kill_exempt(counter_);
    counter_.reset();
    finish_count("");
  }
  while (!counter_ && !waiting_.empty()) start_count();
}

const StepRun* MeterRequests::running(StepId step) const {
  const StepRun* run = steps_.find(step);
  return run != nullptr && run->started ? run : nullptr;
}

void MeterRequests::start_count() {
  const StepId step = waiting_.front().request.step;
  const auto is_for_step = [&](const MeterFor& each) { return each.request.step == step; };
  std::ranges::copy_if(waiting_, std::back_inserter(counted_), is_for_step);
  std::erase_if(waiting_, is_for_step);
  const StepRun* run = running(step);
  const auto count = [&] {
    prctl(PR_SET_NAME, "bulkhead-meter");
    return compartment_.count_cell(step) + "\n" + sample_tasks(*run, compartment_);
  };
  if (run == nullptr || compartment_.is_stalled() || !start_child(counter_, count))
    return finish_count("");
  compartment_.exempt(counter_->pid());
  give_up_ = SteadyClock::now() + kCountPatience;
}

void MeterRequests::finish_count(std::string_view figures) {
  give_up_ = kNever;
  const std::vector<MeterFor> requests = std::exchange(counted_, {});
  const StepRun* run = running(requests.front().request.step);
  if (run == nullptr) {
    for (const MeterFor& each : requests) uplink_.answer(each.client, step_is_not_running());
    return;
  }
  const Metered figures_alone = read(*run, figures);
  for (const MeterFor& each : requests) {
    Metered metered = figures_alone;
    if (each.request.with_processes) {
      metered.processes = run->tasks.identify(run->processes(compartment_), run->first, run->step,
                                              setting_.share().node);
    }
    uplink_.answer(each.client, metered);
  }
}

Metered MeterRequests::read(const StepRun& run, std::string_view figures) {
  const std::string_view count = take_piece(figures, "\n");
  const CellUsage measured = compartment_.read_cell(run.step.id, count);
  Usage usage = to_usage(measured);
  usage.rss_bytes = measured.memory.need();
  if (count.empty()) {
    // Only the step's cgroup can tell of the processes that still run.
    usage.read_bytes = usage.written_bytes = usage.major_faults = std::nullopt;
    if (!compartment_.counts_cpu_time()) usage.user_cpu_us = usage.system_cpu_us = std::nullopt;
    return {usage};
  }
  steps_.take_samples(figures);
  run.tasks.add_to(usage, run.step, setting_.share().node);
  return {usage};
}

}  // namespace bulkhead::node::inline keeper
