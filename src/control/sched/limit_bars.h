// Learns from a job that a limit keeps waiting which others of its lane it stops too, so that a
// user at a limit does not cost a check for each job.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "control/sched/lane.h"
#include "control/sched/site.h"

namespace bulkhead::control::inline sched {

// It stays right until a job ends or the limits change.
class LimitBars {
 public:
  // A job that asks for at least this much is stopped.
  struct Bar {
    uint64_t minutes;
    uint64_t memory_mb;
    uint64_t gpus;
    uint64_t nodes;
    uint64_t cpus;
  };
  using Bars = std::vector<Bar>;

  explicit LimitBars(const SiteView& site) : site_(site) {}

  void learn(const Lane& lane, const JobSize& stopped);
  // Null if there are none.
  const Bars* of(const Lane& lane) const { return find_in(by_lane_, lane.id); }
  static bool stop(const Bars* bars, const JobSize& size);

 private:
  bool is_bar(JobSpec& owner, const Bar& bar) const;

  const SiteView& site_;
  std::unordered_map<uint64_t, Bars> by_lane_;
};

}  // namespace bulkhead::control::inline sched
