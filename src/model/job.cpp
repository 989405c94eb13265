#include "model/job.h"

#include <algorithm>

#include "model/gpu_request.h"
#include "model/het_job.h"

namespace bulkhead::inline model {

std::optional<uint32_t> array_task(const Job& job) {
  if (!job.array || job.array->tasks.empty()) return std::nullopt;
  const IndexSet& tasks = job.array->tasks;
  return tasks.front() == tasks.back() ? std::optional(tasks.front()) : std::nullopt;
}

std::string display_id(const Job& job) {
  if (is_het(job)) return std::to_string(leader_of(job)) + "+" + std::to_string(het_offset(job));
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

const std::string& reservation_of(const Job& job) {
  const bool has_one = job.run && !job.run->allocation.reservation.empty();
  return has_one ? job.run->allocation.reservation : job.spec->reservation;
}

const std::string& listed_reservation_of(const Job& job) {
  return job.spec->reservation.empty() ? reservation_of(job) : job.spec->reservation;
}

JobState listed_state_of(const Job& job) {
  if (job.state == JobState::kPending && job.hold == Hold::kSpecialExit)
    return JobState::kSpecialExit;
  const bool configures = job.state == JobState::kRunning && job.run && job.run->awaits_prolog;
  return configures ? JobState::kConfiguring : job.state;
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

std::string step_name(StepId step) {
  if (step == kInteractiveStep) return "interactive";
  return step == kBatchStep ? "batch" : std::to_string(step);
}

const NodeShare& batch_share_of(const Job& job) {
  const std::vector<NodeShare>& shares = shares_of(job);
  if (job.run->batch_host.empty()) return shares.front();
  const auto found = std::ranges::find(shares, job.run->batch_host, &NodeShare::node);
  return found != shares.end() ? *found : shares.front();
}

std::optional<uint64_t> memory_per_node_of(const Job& job) {
  const Resources& request = job.spec->resources;
  if (request.memory_per_gpu_mb == 0 || request.memory_per_node_mb.value_or(0) == 0)
    return request.memory_per_node_mb;
  uint64_t gpus = least_gpus(request) / std::max(1U, least_nodes(request));
  if (job.run && !shares_of(job).empty()) {
    gpus = UINT32_MAX;
    for (const NodeShare& share : shares_of(job)) gpus = std::min(gpus, count_gpus(share.gres));
  }
  return std::max(*request.memory_per_node_mb, gpus * request.memory_per_gpu_mb);
}

}  // namespace bulkhead::inline model
