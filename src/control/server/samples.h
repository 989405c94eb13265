// The latest use of each running job on each of its nodes. It stays outside the state machine, so
// that a sample costs neither a commit nor a pass of the scheduler.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/clock.h"
#include "control/controller/events.h"

namespace bulkhead::control::inline server {

class Samples {
 public:
  void take(const std::string& node, const UseSample& sample, Instant now);
  // Forgets the jobs that have ended in the batch, and fills the blank samples of its listings.
  void go_over(Batch& batch, Instant now);

 private:
  struct Kept {
    UseSample sample;
    Instant arrival;
  };

  void fill(JobPage& page, Instant now) const;
  std::optional<UseSample> of_job(const Job& job, Instant now) const;

  std::map<AttemptId, std::map<std::string, Kept>> by_attempt_;
  Instant next_sweep_;
};

}  // namespace bulkhead::control::inline server
