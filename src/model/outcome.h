// How a job or a step ended, and what it used.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/cause.h"
#include "base/leftover.h"
#include "model/boxed.h"
#include "model/ids.h"
#include "model/task_spread.h"

namespace bulkhead::inline model {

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
  kUnknown,  // a state of a later release, which must give none of its own this number
  // No job is stored in these. Listings show them, and select by them.
  kSpecialExit,
  kConfiguring,
  kResizing,
};

bool is_final(JobState state);
// Where several nodes or tasks end differently, the most severe state stands for them.
int severity_of(JobState state);
std::string_view state_name(JobState state);  // "PENDING"
std::string_view state_code(JobState state);  // "PD"
std::vector<JobState> all_job_states();
// With those that only listings have.
std::vector<JobState> all_listed_states();

// What "sacctmgr modify job" has added to an ended job's record.
struct Amendment {
  std::optional<uint32_t> derived_status;  // as wait() gives it
  std::optional<std::string> system_comment;
  std::optional<std::string> extra;
};

struct Outcome {
  JobState state = JobState::kCompleted;
  uint32_t exit_code = 0;
  uint32_t signal = 0;
  Cause cause = Cause::kNone;
  std::string explanation;  // one sentence for people, unless the exit status says it all
  std::optional<UserId> cancelled_by;
  std::optional<Killer> killer;  // of a kill for memory
  Boxed<Amendment> amendment;
};

// The work exited, or died of a signal, with no limit or order involved.
inline bool is_plain_exit(const Outcome& outcome) {
  return outcome.state == JobState::kCompleted || outcome.state == JobState::kFailed;
}
// It came from outside, and is not how the work itself ended.
inline bool is_imposed(const Outcome& outcome) {
  return !is_plain_exit(outcome) && outcome.state != JobState::kOutOfMemory;
}

// A stopped step is CANCELLED whatever stopped its job, but keeps the job's cause.
inline bool is_preemption(const Outcome& why) {
  return why.state == JobState::kPreempted || why.cause == Cause::kPreempted;
}

// The end of Slurm's line "*** JOB 7 ON n1 CANCELLED AT ... ***", which tools look for.
inline std::string_view reason_for_stop(const Outcome& why) {
  if (is_preemption(why)) return " DUE TO PREEMPTION";
  if (why.state == JobState::kTimeout || why.cause == Cause::kTimeLimit)
    return " DUE TO TIME LIMIT";
  if (why.state == JobState::kRequeued || why.cause == Cause::kRequeued)
    return " DUE TO JOB REQUEUE";
  return why.state == JobState::kNodeFail ? " DUE TO NODE FAILURE" : "";
}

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
  Boxed<TaskSpread> tasks;  // of a step
};

// Combines the figures of two nodes: the greater peak, and the sum of the rest.
void merge_usage(Usage& total, const Usage& part);

}  // namespace bulkhead::inline model
