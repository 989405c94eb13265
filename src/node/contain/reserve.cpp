#include "node/contain/reserve.h"

#include <algorithm>

#include "base/units.h"

namespace bulkhead {
namespace {

constexpr uint64_t kLeastCap = 64 * kMebibyte;
constexpr uint64_t kNoise = 8 * kMebibyte;
constexpr std::chrono::milliseconds kFreshFor(250);

}  // namespace

uint64_t reserve_margin(std::optional<uint64_t> configured_mb, uint64_t host_total) {
  return kMebibyte *
         configured_mb.value_or(std::clamp<uint64_t>(host_total / kMebibyte / 50, 64, 2048));
}

uint64_t next_cap(const ReservePolicy& policy, const HostMemory& host, const MemoryReading& jobs,
                  uint64_t previous) {
  const uint64_t reachable = host.available + jobs.need;
  const uint64_t spare =
      reachable - std::min(reachable, reserve_margin(policy.margin_mb, host.total));
  const uint64_t target = std::max(std::min(spare, policy.node_bytes), kLeastCap);
  if (previous == 0) return std::max(target, jobs.need + kNoise);
  if (target < previous + kNoise && previous < target + 2 * kNoise) return previous;
  // Lowering it below what the jobs hold would kill one that has done nothing new.
  return std::max(target, std::min(previous, jobs.need + jobs.kernel + 2 * kNoise));
}

uint64_t Reserve::refresh() {
  const Instant now = SteadyClock::now();
  if (now < fresh_until_) return cap_;
  fresh_until_ = now + kFreshFor;
  const bool enforced = jobs_.has(kMemory);
  const uint64_t cap =
      next_cap(policy_, read_memory_within(enforced ? jobs_.parent() : Cgroup::own()),
               jobs_.read_memory().value_or(MemoryReading()), cap_);
  if (cap != cap_ && (!enforced || jobs_.limit_memory(cap, std::nullopt) || cap_ == 0)) cap_ = cap;
  return cap_;
}

}  // namespace bulkhead
