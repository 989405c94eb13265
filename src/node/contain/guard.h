// Tells a job that thrashes from one that merely works at its limit. Pure: docs/containment.md has
// the rule.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "node/contain/cgroup_readings.h"

namespace bulkhead::node::inline contain {

struct GuardPolicy {
  bool watches = true;
  bool kills = true;
  uint32_t seconds = 5;  // that a job may stall
};

enum class Squeeze : uint8_t {
  kNone,
  kOwnLimit,  // the job's, or a step's
  kNode,      // the cap on all jobs, or the node itself
};

struct GuardSample {
  double seconds = 0;  // on any steady clock
  MemoryReading memory;
  Squeeze squeeze = Squeeze::kNone;
  // Needed only while the job is squeezed.
  uint64_t user_cpu_us = 0;
  uint64_t system_cpu_us = 0;
};

enum class GuardAction : uint8_t {
  kNothing,
  kWarn,       // it suffers at its limit, but gets on
  kForewarn,   // it has stalled, and the kill is near
  kKillFirst,  // the offending process
  kKillRest,
};

class Guard {
 public:
  explicit Guard(uint32_t patience_seconds) : patience_(patience_seconds) {}

  GuardAction observe(const GuardSample& sample);
  // The job has made progress that the samples do not show.
  void excuse() { stalled_ = kills_ = 0; }
  // The readings behind the last action.
  std::string evidence() const;
  // All of the time in which the samples showed a stall.
  uint64_t stalled_us() const { return stalled_us_; }

 private:
  struct Rates {
    double major_faults = 0;
    std::optional<double> refaults;
    double user_cpus = 0;
    double system_cpus = 0;
    double cache_share = 0;
  };

  double patience_;
  std::optional<GuardSample> previous_;
  Rates rates_;
  double stalled_ = 0;  // seconds; time without a stall wears them off
  double suffered_ = 0;
  int kills_ = 0;
  uint64_t stalled_us_ = 0;
};

// Whether usage is as near the limit as the kernel's reclaim leaves it.
bool is_at_limit(uint64_t usage, uint64_t limit);

}  // namespace bulkhead::node::inline contain
