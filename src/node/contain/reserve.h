// The cap on all jobs together: what they hold, plus what is available, less a margin. Memory that
// a daemon has pinned is not available, so it counts by itself.
#pragma once

#include <optional>

#include "base/clock.h"
#include "node/contain/cgroup_readings.h"
#include "node/contain/host.h"

namespace bulkhead::node::inline contain {

struct ReservePolicy {
  uint64_t node_bytes = UINT64_MAX;  // what the configuration offers to jobs
  std::optional<uint64_t> margin_mb;
};

uint64_t reserve_margin(std::optional<uint64_t> configured_mb, uint64_t host_total);
// `previous` is the cap in force, or 0.
uint64_t next_cap(const ReservePolicy& policy, const HostMemory& host, const MemoryReading& jobs,
                  uint64_t previous);

bool jobs_are_at_cap(const Cgroup& jobs, uint64_t margin);
// The name of the job that needs the most, if that is more than `need`, which is that of `name`.
std::string largest_neighbour(const Cgroup& jobs, const std::string& name, uint64_t need);

class Reserve {
 public:
  Reserve(Cgroup jobs, ReservePolicy policy) : jobs_(std::move(jobs)), policy_(policy) {}

  // Measures and sets the cap, unless that was done a moment ago. Returns it.
  uint64_t refresh();

 private:
  Cgroup jobs_;
  ReservePolicy policy_;
  uint64_t cap_ = 0;
  Instant fresh_until_;
};

}  // namespace bulkhead::node::inline contain
