// Tells the cluster what the job uses.
#include <algorithm>

#include "node/keeper/keeper.h"

namespace bulkhead {
namespace {

constexpr std::chrono::seconds kFirstSampleAge(2);
constexpr std::chrono::seconds kSamplePause(4);

}  // namespace

UseTimeline Keeper::timeline() const {
  if (std::chrono::milliseconds(recorder_.length_ms()) < kShortestRecorded || !is_prepared_)
    return {};
  UseTimeline timeline = recorder_.timeline();
  timeline.memory_limit_bytes = setting_.plan.memory.job_limit;
  return timeline;
}

void Keeper::send_sample_when_due() {
  const std::chrono::milliseconds age(clock_.so_far().lasted_ms);
  if (age < std::max<std::chrono::milliseconds>(next_sample_age_, kFirstSampleAge)) return;
  next_sample_age_ = age + kSamplePause;
  const Job& job = setting_.job();
  UseSample sample{job.id, job.attempt, unix_now(), recorder_.latest(),
                   setting_.plan.memory.job_limit};
  for (const UsePoint& point : recorder_.timeline().points)
    sample.peak_memory_bytes = std::max(sample.peak_memory_bytes, point.memory_bytes);
  uplink_.offer({sample});
}

}  // namespace bulkhead
