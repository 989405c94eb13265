#include "node/agent/device_survey.h"

#include <algorithm>

#include "io/log.h"

namespace bulkhead::node::inline agent {
namespace {

// A driver is often loaded a moment after the agent has started.
constexpr std::chrono::seconds kFirstSurveyPause(1);
constexpr std::chrono::seconds kLongestSurveyPause(60);
// Asking wakes every GPU, which may take seconds.
constexpr std::chrono::minutes kPauseBetweenQuestions(5);

std::string describe_loss(const FoundGpus& before, const NodeDevices& node,
                          const Result<FoundGpus>& now) {
  if (!now) return format("NVML failed: {}", now.error().message);
  for (const FoundGpu& gpu : before) {
    if (std::ranges::count(*now, gpu.uuid, &FoundGpu::uuid) == 0 &&
        std::ranges::count(node.devices, gpu.uuid, &Device::uuid) != 0)
      return format("the driver has lost the GPU {} {}", gpu.file, gpu.uuid);
  }
  return "";
}

}  // namespace

void DeviceSurvey::start(const Welcome& site, Callback on_result) {
  gres_.emplace(site.node, site.devices);
  asks_nvml_ = gres_->wants_nvml() && (site.nodes_on_host == 1 || gres_->describes_gpus());
  on_result_ = std::move(on_result);
  is_done_ = false;
  pause_ = kFirstSurveyPause;
  next_question_ = SteadyClock::now();
  if (watch_ && !by_nvml_) return;
  if (asks_nvml_ && !by_nvml_) return survey();
  conclude();
}

bool DeviceSurvey::has_all_gpus() const {
  return by_nvml_ && *by_nvml_ && (match_.fault.empty() || match_.fault == loss_);
}

void DeviceSurvey::survey() {
  // While one probe is stuck, another would be too.
  if (!asks_nvml_ || watch_) return conclude();
  if (has_all_gpus() && loss_.empty() && SteadyClock::now() < next_question_) return conclude();
  next_question_ = SteadyClock::now() + kPauseBetweenQuestions;
  if (probe_.emplace().fd() < 0)
    return has_all_gpus() ? conclude() : end_probe(fail("no program could be started to ask it"));
  watch_.emplace(loop_, probe_->fd());
  timer_.after(kNvmlPatience, [this] {
    log(Severity::kWarning, "NVML does not answer; going on without it until it does");
    if (!has_all_gpus()) by_nvml_ = fail("it does not answer");
    conclude();
  });
  read_probe();
}

void DeviceSurvey::read_probe() {
  if (auto found = probe_->poll()) return end_probe(std::move(*found));
  watch_->when_readable([this] { read_probe(); });
}

void DeviceSurvey::end_probe(Result<FoundGpus> found) {
  watch_.reset();
  // The first whole list stays, since jobs hold places in it.
  if (has_all_gpus()) {
    loss_ = describe_loss(**by_nvml_, match_.devices, found);
    return conclude();
  }
  loss_.clear();
  if (found && by_nvml_ && !*by_nvml_) {
    log(Severity::kInfo, "NVML has answered");
    is_done_ = false;  // the controller must hear where the GPUs sit
  }
  by_nvml_ = std::move(found);
  conclude();
}

void DeviceSurvey::conclude() {
  const std::string before = match_.fault;
  const bool has_answer = by_nvml_ && gres_->wants_nvml();
  match_ = match_devices(*gres_, has_answer ? *by_nvml_ : fail("it was not asked"));
  if (match_.fault.empty() && has_answer && gres_->describes_gpus()) match_.fault = loss_;
  timer_.cancel();
  if (gres_->describes_gpus() || !gres_->lines.empty()) {
    timer_.after(pause_, [this] { survey(); });
    pause_ = std::min(2 * pause_, kLongestSurveyPause);
  }
  const bool has_changed = match_.fault != before;
  if (has_changed && !match_.fault.empty()) log(Severity::kError, "{}", match_.fault);
  if (!std::exchange(is_done_, true) || has_changed) on_result_();
}

}  // namespace bulkhead::node::inline agent
