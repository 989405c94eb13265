// The ledger and the doctor as Slurm's HealthCheckProgram.
#pragma once

#include <string>
#include <string_view>

#include "slurm_plugin/slurm_node.h"

namespace bulkhead::slurm_plugin {

enum class HealthAction : uint8_t { kNothing, kDrain, kResume };

// A reason that this check will later know for its own. Any edit at either end makes it the
// admin's.
std::string drain_reason_for(std::string_view problem);
// `shown` is what "scontrol show node" prints; an empty `problem` is good health. Pure.
HealthAction decide_health(std::string_view shown, std::string_view problem);

struct HealthReport {
  std::string line;         // what it found and did
  bool is_routine = false;  // the node is healthy, and was left alone
};

Result<HealthReport> check_health(const SlurmNode& node, bool is_dry_run);

}  // namespace bulkhead::slurm_plugin
