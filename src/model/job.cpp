#include "model/job.h"

#include <algorithm>

namespace bulkhead::inline model {

std::optional<uint32_t> array_task(const Job& job) {
  if (!job.array || job.array->tasks.empty()) return std::nullopt;
  const IndexSet& tasks = job.array->tasks;
  return tasks.front() == tasks.back() ? std::optional(tasks.front()) : std::nullopt;
}

std::string display_id(const Job& job) {
  if (!job.array) return std::to_string(job.id);
  std::string text = std::to_string(job.array->id) + "_";
  if (const auto task = array_task(job)) return text + std::to_string(*task);
  text.append("[").append(job.array->tasks.to_string());
  if (job.array->throttle != 0) text.append("%").append(std::to_string(job.array->throttle));
  return text + "]";
}

const std::string& partition_of(const Job& job) {
  return job.run ? job.run->allocation.partition : job.spec->partition;
}

uint32_t time_limit_of(const Job& job) {
  return job.run ? job.run->allocation.time_limit_minutes : time_limit_of(*job.spec);
}

UnixTime deadline_of(const Job& job) {
  const uint32_t minutes = time_limit_of(job);
  if (!job.run || job.run->suspend_time != 0 || minutes == kNoTimeLimit) return 0;
  return job.run->start_time + job.run->suspended_seconds + UnixTime{minutes} * 60;
}

int64_t elapsed_seconds(const Job& job, UnixTime now) {
  if (!job.run) return 0;
  const Run& run = *job.run;
  const UnixTime until = run.suspend_time != 0 ? run.suspend_time
                         : job.end_time != 0   ? job.end_time
                                               : now;
  return std::max<int64_t>(0, until - run.start_time - run.suspended_seconds);
}

std::string step_name(StepId step) { return step == kBatchStep ? "batch" : std::to_string(step); }

}  // namespace bulkhead::inline model
