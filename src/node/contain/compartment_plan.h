#pragma once

#include <optional>
#include <string>
#include <vector>

#include "node/contain/guard.h"
#include "node/contain/namespaces.h"
#include "node/contain/verdict.h"

namespace bulkhead::node::inline contain {

struct CompartmentPlan {
  std::string name;
  MemoryBudget memory;
  std::optional<uint64_t> swap_bytes;  // nothing: unlimited
  uint64_t reserve_margin = 0;
  uint64_t processes = 0;
  std::vector<uint32_t> cpus;  // the host's numbers; empty: not bound
  uint32_t cpu_quota = 0;      // in CPUs, for a job that is not bound; 0: none
  IsolationPlan isolation;
  GuardPolicy guard;
  bool fences_devices = false;
  std::vector<std::string> hidden_devices;  // their files
  std::vector<std::string> gpu_uuids;       // of those to meter
};

}  // namespace bulkhead::node::inline contain
