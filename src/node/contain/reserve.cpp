#include "node/contain/reserve.h"

#include <algorithm>

#include "base/units.h"
#include "node/contain/cgroup_limits.h"
#include "node/contain/guard.h"

namespace bulkhead::node::inline contain {

uint64_t reserve_margin(std::optional<uint64_t> configured_mb, uint64_t host_total) {
  return kMebibyte *
         configured_mb.value_or(std::clamp<uint64_t>(host_total / kMebibyte / 50, 64, 2048));
}

uint64_t next_cap(const ReservePolicy& policy, const HostMemory& host, const MemoryReading& jobs,
                  uint64_t previous) {
  constexpr uint64_t kLeastCap = 64 * kMebibyte;
  constexpr uint64_t kNoise = 8 * kMebibyte;
  const uint64_t reachable = host.available + jobs.need;
  const uint64_t spare =
      reachable - std::min(reachable, reserve_margin(policy.margin_mb, host.total));
  const uint64_t target = std::max(std::min(spare, policy.node_bytes), kLeastCap);
  if (previous == 0) return std::max(target, jobs.need + kNoise);
  if (target < previous + kNoise && previous < target + 2 * kNoise) return previous;
  // Lowering it below what the jobs hold would kill one that has done nothing new.
  return std::max(target, std::min(previous, jobs.need + jobs.kernel + 2 * kNoise));
}

bool jobs_are_at_cap(const Cgroup& jobs, uint64_t margin) {
  const auto cap = memory_limit(jobs);
  return (cap && is_at_limit(memory_usage(jobs).value_or(0), *cap)) ||
         read_host_memory().available < margin / 2;
}

std::string largest_neighbour(const Cgroup& jobs, const std::string& name, uint64_t need) {
  std::string largest;
  for (const std::string& other : jobs.child_names()) {
    const uint64_t its_need = memory_need(jobs.child(other));
    if (other == name || its_need <= need) continue;
    largest = other;
    need = its_need;
  }
  return largest;
}

uint64_t Reserve::refresh() {
  constexpr std::chrono::milliseconds kFreshFor(250);
  const Instant now = SteadyClock::now();
  if (now < fresh_until_) return cap_;
  fresh_until_ = now + kFreshFor;
  const bool enforced = jobs_.has(kMemory);
  const uint64_t cap =
      next_cap(policy_, read_memory_within(enforced ? jobs_.parent() : Cgroup::own()),
               read_memory(jobs_).value_or(MemoryReading()), cap_);
  if (cap != cap_ && (!enforced || limit_memory(jobs_, cap, std::nullopt) || cap_ == 0)) cap_ = cap;
  return cap_;
}

}  // namespace bulkhead::node::inline contain
