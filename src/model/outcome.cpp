#include "model/outcome.h"

#include <algorithm>

namespace bulkhead::inline model {
namespace {

struct StateTraits {
  JobState state;
  std::string_view name;
  std::string_view code;
  int severity = 0;  // 0: the job has not ended
};

constexpr StateTraits kStates[] = {
    {JobState::kPending, "PENDING", "PD"},
    {JobState::kRunning, "RUNNING", "R"},
    {JobState::kCompleting, "COMPLETING", "CG"},
    {JobState::kCompleted, "COMPLETED", "CD", 1},
    {JobState::kFailed, "FAILED", "F", 2},
    {JobState::kCancelled, "CANCELLED", "CA", 3},
    {JobState::kTimeout, "TIMEOUT", "TO", 4},
    {JobState::kOutOfMemory, "OUT_OF_MEMORY", "OOM", 5},
    {JobState::kNodeFail, "NODE_FAIL", "NF", 6},
    {JobState::kRequeued, "REQUEUED", "RQ", 7},
    {JobState::kSuspended, "SUSPENDED", "S"},
    {JobState::kPreempted, "PREEMPTED", "PR", 8},
    {JobState::kDeadline, "DEADLINE", "DL", 9},
};
constexpr StateTraits kListedStates[] = {
    {JobState::kSpecialExit, "SPECIAL_EXIT", "SE"},
    {JobState::kConfiguring, "CONFIGURING", "CF"},
    {JobState::kResizing, "RESIZING", "RS"},
};
constexpr StateTraits kUnknownState = {JobState::kUnknown, "UNKNOWN", "?", 10};

const StateTraits& traits_of(JobState state) {
  const auto* traits = std::ranges::find(kStates, state, &StateTraits::state);
  if (traits != std::end(kStates)) return *traits;
  traits = std::ranges::find(kListedStates, state, &StateTraits::state);
  return traits != std::end(kListedStates) ? *traits : kUnknownState;
}

void add(std::optional<uint64_t>& total, std::optional<uint64_t> part) {
  if (part) total = total.value_or(0) + *part;
}

}  // namespace

bool is_final(JobState state) { return severity_of(state) != 0; }
int severity_of(JobState state) { return traits_of(state).severity; }
std::string_view state_name(JobState state) { return traits_of(state).name; }
std::string_view state_code(JobState state) { return traits_of(state).code; }

std::vector<JobState> all_job_states() {
  std::vector<JobState> states;
  for (const StateTraits& traits : kStates) states.push_back(traits.state);
  return states;
}

std::vector<JobState> all_listed_states() {
  std::vector<JobState> states = all_job_states();
  for (const StateTraits& traits : kListedStates) states.push_back(traits.state);
  return states;
}

int shell_status(const Outcome& outcome) {
  return static_cast<int>(outcome.signal != 0 ? 128 + outcome.signal : outcome.exit_code);
}

void merge_usage(Usage& total, const Usage& part) {
  const auto add_peaks = [&](auto Usage::*sum, auto Usage::*peak) {
    if (!(total.*peak)) total.*sum = part.*sum;
    if (total.*peak && part.*peak)
      total.*sum = (total.*sum).value_or(*(total.*peak)) + (part.*sum).value_or(*(part.*peak));
  };
  add_peaks(&Usage::summed_rss_bytes, &Usage::max_rss_bytes);
  add_peaks(&Usage::summed_gpu_memory_bytes, &Usage::gpu_memory_bytes);
  if (part.max_rss_bytes > total.max_rss_bytes) {
    total.max_rss_bytes = part.max_rss_bytes;
    total.max_rss_is_exact = part.max_rss_is_exact;
  }
  total.cache_bytes = std::max(total.cache_bytes, part.cache_bytes);
  add(total.rss_bytes, part.rss_bytes);
  add(total.user_cpu_us, part.user_cpu_us);
  add(total.system_cpu_us, part.system_cpu_us);
  add(total.read_bytes, part.read_bytes);
  add(total.written_bytes, part.written_bytes);
  add(total.major_faults, part.major_faults);
  total.gpu_memory_bytes = std::max(total.gpu_memory_bytes, part.gpu_memory_bytes);
  add(total.gpu_busy_us, part.gpu_busy_us);
  if (part.tasks) merge_tasks(total.tasks ? *total.tasks : total.tasks.emplace(), *part.tasks);
}

}  // namespace bulkhead::inline model
