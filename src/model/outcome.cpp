#include "model/outcome.h"

#include <algorithm>
#include <array>

namespace bulkhead {
namespace {

struct StateNames {
  std::string_view name;
  std::string_view code;
};

constexpr std::array<StateNames, 13> kStates = {{
    {"PENDING", "PD"},
    {"RUNNING", "R"},
    {"COMPLETING", "CG"},
    {"COMPLETED", "CD"},
    {"FAILED", "F"},
    {"CANCELLED", "CA"},
    {"TIMEOUT", "TO"},
    {"OUT_OF_MEMORY", "OOM"},
    {"NODE_FAIL", "NF"},
    {"REQUEUED", "RQ"},
    {"SUSPENDED", "S"},
    {"PREEMPTED", "PR"},
    {"DEADLINE", "DL"},
}};

// A newer peer may send a state that this release does not know.
StateNames names_of(JobState state) {
  const auto index = static_cast<size_t>(state);
  return index < kStates.size() ? kStates[index] : StateNames{"UNKNOWN", "?"};
}

void add(std::optional<uint64_t>& total, std::optional<uint64_t> part) {
  if (part) total = total.value_or(0) + *part;
}

}  // namespace

std::string_view state_name(JobState state) { return names_of(state).name; }
std::string_view state_code(JobState state) { return names_of(state).code; }

std::vector<JobState> all_job_states() {
  std::vector<JobState> states;
  for (size_t i = 0; i < kStates.size(); ++i) states.push_back(static_cast<JobState>(i));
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
}

}  // namespace bulkhead
