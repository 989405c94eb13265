// The real controller among a model store, model agents and a network that fails. A seed decides
// the site, the workload and the order of everything.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace bulkhead::tools::inline sim {

// A rule that the models break on purpose, to show that the checks notice.
enum class Sabotage : uint8_t {
  kNone,
  kEffectsBeforeCommit,
  kStoreForgetsKeys,
  kStoreLosesWaitingJobs,
  kStoreHidesAllocations,
  kNodeHidesReboot,
  kAgentReportsOnce,
  kKeeperHidesCuts,
  kKeeperHidesDurations,
  kAgentHidesFailedLaunches,
  kServerForgetsRecords,
  kServerMissesClockSteps,
};

struct FaultOptions {
  uint64_t seed = 1;
  Sabotage sabotage = Sabotage::kNone;
  std::function<void(std::string_view)> log;  // if set, gets a line for each step
};

struct FaultCounts {
  uint64_t steps = 0;
  uint64_t starts = 0;  // of an attempt on a node
  uint64_t suspensions = 0;
  uint64_t preemptions = 0;
  uint64_t retries = 0;
  uint64_t crashes = 0;
  uint64_t cuts = 0;
  uint64_t reboots = 0;
  uint64_t late_agents = 0;
  uint64_t lost_keepers = 0;
  uint64_t failed_launches = 0;
  uint64_t clock_steps = 0;
  uint64_t corrections = 0;  // of a final state, by a node that returned
};

// Adds to `counts`. Returns the first invariant that was broken, or nothing.
std::string simulate_faults(const FaultOptions& options, FaultCounts& counts);

}  // namespace bulkhead::tools::inline sim
