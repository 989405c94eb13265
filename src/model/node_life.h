// When a node counts as fit for jobs.
#pragma once

#include <cstdint>
#include <string>

namespace bulkhead::inline model {

// ReturnToService: which nodes that are down take jobs again when they register.
enum class ReturnPolicy : uint8_t { kNever, kIfItWasSilent, kAlways };

// The reasons of a node that is down for its absence.
inline constexpr const char* kNotResponding = "Not responding";
inline constexpr const char* kUnexpectedReboot = "Node unexpectedly rebooted";

struct NodeLife {
  uint32_t silence_seconds = 300;  // SlurmdTimeout; 0: wait for ever
  ReturnPolicy return_policy = ReturnPolicy::kNever;
  bool trusts_configuration = false;  // config_overrides: hardware is not checked
  std::string health_program;
  uint32_t health_interval_seconds = 0;  // 0: never
  uint32_t health_timeout_seconds = 60;
  bool checks_idle_nodes = true;  // HealthCheckNodeState
  bool checks_busy_nodes = true;
  bool spreads_checks = false;  // CYCLE
};

}  // namespace bulkhead::inline model
