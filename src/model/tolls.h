// The names in Diagnostics::tolls. The toll without a node has the cluster's ended attempts by
// cause. A node's has the steps that were killed for memory there, and what jobs left behind.
#pragma once

#include <string_view>

namespace bulkhead {

inline constexpr std::string_view kCauseNodeMemory = "node_memory";
// Among a node's endings: how many of the others were the guard's doing.
inline constexpr std::string_view kGuardToll = "guard";

// So that a counter exists before its first event. Other names are counted too.
inline constexpr std::string_view kMemoryCauses[] = {"inner_limit", "step_limit", "job_limit",
                                                     "node_reserve", kCauseNodeMemory};
inline constexpr std::string_view kOtherCauses[] = {
    "exit",     "signal", "time_limit", "cancelled",      "dependency", "deadline",
    "requeued", "prolog", "preempted",  "launch_failure", "node_lost"};
inline constexpr std::string_view kLeftoverKinds[] = {
    "processes", "shm_segments", "semaphore_sets", "message_queues", "shm_files", "posix_queues"};

}  // namespace bulkhead
