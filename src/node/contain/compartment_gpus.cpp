// Keeps a job from the GPUs of others, and meters its own.
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "node/contain/compartment.h"

namespace bulkhead {
namespace {

// One sample says little about a step that has only just begun, unless it finds the step at work.
constexpr uint64_t kLeastSampledUs = 500'000;

}  // namespace

void Compartment::fence_devices() {
  if (!plan_.fences_devices) return;
  const Result<> denied = cgroup_.deny_devices(plan_.hidden_devices);
  fences_devices_ = denied.has_value();
  if (denied) return;
  is_marked_ = true;
  warn(format("A guarantee was lost: devices are not fenced off: {}.", denied.error().message));
}

// Not before the first look, so that a short job does not load the library.
void Compartment::start_gpu_sampler() {
  if (plan_.gpu_uuids.empty() || gpu_sampler_) return;
  gpu_sampler_.emplace(ChildProcess::Streaming(), [this](int output) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sample_gpus(plan_.gpu_uuids, output);
  });
  if (gpu_sampler_->pid() != 0) exempt(gpu_sampler_->pid());
}

void Compartment::take_gpu_sample(GpuSample sample) {
  std::map<pid_t, CellId> cell_of;
  const auto is_in_use = [](const GpuLoad& load) { return !load.users.empty(); };
  if (std::any_of(sample.loads.begin(), sample.loads.end(), is_in_use)) {
    for (const auto& [id, cell] : cells_) {
      for (const pid_t pid : processes(id)) cell_of[pid] = id;
    }
  }
  std::set<CellId> at_work;
  gpu_meter_.observe(sample, [&](pid_t pid) {
    if (!cell_of.contains(pid)) return GpuUserKind::kStranger;
    at_work.insert(cell_of[pid]);
    return GpuUserKind::kOwn;
  });
  publish({.gpu_memory_bytes = gpu_meter_.latest_bytes()});
  const uint64_t interval_us = sample.interval_us;
  for (auto& entry : cells_) {
    const auto age = SteadyClock::now() - entry.second.opened;
    const uint64_t age_us = std::chrono::duration_cast<std::chrono::microseconds>(age).count();
    if (age_us < kLeastSampledUs && !at_work.contains(entry.first)) continue;
    sample.interval_us = std::min(interval_us, age_us);
    entry.second.usage.gpus.observe(sample, [&](pid_t pid) {
      if (!cell_of.contains(pid)) return GpuUserKind::kStranger;
      return cell_of[pid] == entry.first ? GpuUserKind::kOwn : GpuUserKind::kSibling;
    });
  }
}

}  // namespace bulkhead
