// The rule of the predictive policy: how long a job will run, and which waiting job goes first.
// docs/simulation.md has the measurements behind the constants.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <unordered_map>

#include "model/job_spec.h"

namespace bulkhead::control::inline sched {

// Of the jobs that have waited this long, the oldest goes before all others, and only time limits
// are trusted not to delay it. So no job starves.
inline constexpr int64_t kOverdueSeconds = 60 * 3600;
// The waiting jobs whose start is protected.
inline constexpr uint32_t kPredictiveDepth = 1;

// All that a prediction goes by.
struct Likeness {
  UserId uid = 0;
  uint32_t limit_minutes = 0;
  uint32_t cpus = 0;
};

Likeness likeness_of(const JobSpec& spec);

// Expects a job to use the same part of its time limit as its user's recent jobs did.
class Predictor {
 public:
  void learn(const JobSpec& spec, int64_t ran_seconds);
  // In seconds: at least 1, at most the limit, and finite even with no limit.
  int64_t predict(const Likeness& job) const;
  int64_t predict(const JobSpec& spec) const { return predict(likeness_of(spec)); }
  size_t memory_bytes() const;

 private:
  // Of a user's latest runs. With kFading, an older one would weigh under 3% of the newest.
  static constexpr size_t kRemembered = 16;

  struct PastRun {
    uint32_t limit_minutes = 0;
    uint32_t cpus = 0;  // 0: the place is unused
    float log_seconds = 0;
    float log_part = 0;  // of its limit
  };

  std::unordered_map<UserId, std::array<PastRun, kRemembered>> newest_first_;
};

// The predicted total of a running job, greater than `elapsed`. With no limit, pass INT64_MAX.
int64_t corrected(int64_t predicted, int64_t elapsed, int64_t limit_seconds);

// The higher goes first. It rises with `waited`.
double urgency(int64_t predicted, uint32_t cpus, int64_t waited);

}  // namespace bulkhead::control::inline sched
