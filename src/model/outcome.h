// How a job or a step ended, and what it used.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/ids.h"

namespace bulkhead {

enum class JobState : uint8_t {
  kPending,
  kRunning,
  kCompleting,  // its end is decided, and its nodes are still clearing up
  kCompleted,
  kFailed,
  kCancelled,
  kTimeout,
  kOutOfMemory,
  kNodeFail,
  kRequeued,  // an earlier attempt
  kSuspended,
  kPreempted,
  kDeadline,
};

inline bool is_final(JobState state) {
  return state >= JobState::kCompleted && state != JobState::kSuspended;
}
std::string_view state_name(JobState state);  // "PENDING"
std::string_view state_code(JobState state);  // "PD"
std::vector<JobState> all_job_states();

struct Outcome {
  JobState state = JobState::kCompleted;
  uint32_t exit_code = 0;
  uint32_t signal = 0;
  std::string cause;        // one word for programs; docs/containment.md lists them
  std::string explanation;  // one sentence for people, unless the exit status says it all
  std::optional<UserId> cancelled_by;
};

inline constexpr const char* kCauseLaunchFailure = "launch_failure";
inline constexpr const char* kCauseJobLimit = "job_limit";
inline constexpr const char* kCauseCancelled = "cancelled";
inline constexpr const char* kCauseTimeLimit = "time_limit";
inline constexpr const char* kCauseNodeLost = "node_lost";
inline constexpr const char* kCauseEndLost = "end_lost";
inline constexpr const char* kCausePreempted = "preempted";
inline constexpr const char* kCauseRequeued = "requeued";
inline constexpr const char* kCauseDependency = "dependency";
// With kNodeFail: a batch job is requeued and held, and any other job fails.
inline constexpr const char* kCauseProlog = "prolog";

// What a shell would report: the exit code, or 128 plus the signal.
int shell_status(const Outcome& outcome);

// A figure that could not be measured is absent, never zero.
struct Usage {
  std::optional<uint64_t> max_rss_bytes;  // with tmpfs and segments, without page cache
  bool max_rss_is_exact = false;          // else sampled
  std::optional<uint64_t> rss_bytes;      // now, for running steps
  std::optional<uint64_t> cache_bytes;
  std::optional<uint64_t> user_cpu_us;
  std::optional<uint64_t> system_cpu_us;
  std::optional<uint64_t> read_bytes;
  std::optional<uint64_t> written_bytes;
  std::optional<uint64_t> major_faults;
  std::optional<uint64_t> gpu_memory_bytes;  // the peak, of all of its GPUs together
  std::optional<uint64_t> gpu_busy_us;       // summed over its GPUs
  // The sums of the nodes' peaks. Absent where only one node has a figure.
  std::optional<uint64_t> summed_rss_bytes;
  std::optional<uint64_t> summed_gpu_memory_bytes;
};

// Combines the figures of two nodes: the greater peak, and the sum of the rest.
void merge_usage(Usage& total, const Usage& part);

// Something that a job left behind, and that was removed.
struct Leftover {
  std::string kind;
  uint64_t count = 0;
  uint64_t bytes = 0;
  std::string examples;
};

}  // namespace bulkhead
