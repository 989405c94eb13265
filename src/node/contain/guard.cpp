#include "node/contain/guard.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/units.h"

namespace bulkhead::node::inline contain {
namespace {

constexpr double kSteadyFaults = 5;  // a second; a slow disk shared with others allows few more
constexpr double kIdleUserCpus = 0.1;
constexpr double kIdleUserShare = 0.1;  // of all CPU time: many threads faulting on a fast disk
constexpr double kCrowdedCacheShare = 0.25;
constexpr double kForewarningSeconds = 3;
constexpr double kTimingSlack = 0.25;

double growth(uint64_t before, uint64_t after) {
  return after > before ? static_cast<double>(after - before) : 0;
}

double worn(double seconds, bool goes_on, double interval) {
  return goes_on ? seconds + interval : std::max(0.0, seconds - 2 * interval);
}

}  // namespace

bool is_at_limit(uint64_t usage, uint64_t limit) {
  return usage + std::max(limit / 32, 6 * kMebibyte) >= limit;
}

GuardAction Guard::observe(const GuardSample& sample) {
  const std::optional<GuardSample> before = std::exchange(previous_, sample);
  if (!before || sample.seconds <= before->seconds) return GuardAction::kNothing;
  const double interval = sample.seconds - before->seconds;
  const MemoryReading& memory = sample.memory;
  rates_ = {growth(before->memory.major_faults, memory.major_faults) / interval, std::nullopt,
            growth(before->user_cpu_us, sample.user_cpu_us) / interval / 1e6,
            growth(before->system_cpu_us, sample.system_cpu_us) / interval / 1e6,
            static_cast<double>(memory.cache) / std::max(1.0, static_cast<double>(memory.usage))};
  if (memory.refaults)
    rates_.refaults = growth(before->memory.refaults.value_or(0), *memory.refaults) / interval;

  const bool squeezed = sample.squeeze != Squeeze::kNone && before->squeeze != Squeeze::kNone;
  const bool faulting = rates_.major_faults >= kSteadyFaults &&
                        rates_.refaults.value_or(rates_.major_faults) >= rates_.major_faults / 2;
  const bool idle = rates_.user_cpus < std::max(kIdleUserCpus, kIdleUserShare * rates_.system_cpus);
  const bool crowded = rates_.cache_share < kCrowdedCacheShare;
  const bool stalls = squeezed && faulting && idle && crowded;
  if (stalls) stalled_us_ += static_cast<uint64_t>(interval * 1e6);
  // One long gap between samples is weak evidence, however bad it looks.
  const double weight = std::min(interval, 2.0);
  stalled_ = worn(stalled_, stalls, weight);
  suffered_ =
      std::min(patience_, worn(suffered_, squeezed && faulting && (idle || crowded), weight));
  if (stalled_ == 0) kills_ = 0;

  if (stalls && stalled_ + kTimingSlack >= patience_) {
    stalled_ = patience_ / 2;
    return kills_++ == 0 ? GuardAction::kKillFirst : GuardAction::kKillRest;
  }
  if (stalls && stalled_ + kTimingSlack >= patience_ - kForewarningSeconds)
    return GuardAction::kForewarn;
  return !stalls && suffered_ >= patience_ ? GuardAction::kWarn : GuardAction::kNothing;
}

std::string Guard::evidence() const {
  const auto whole = [](double value) { return static_cast<int64_t>(value); };
  return format("{} major faults a second, {}% user CPU, {}% of its memory left for cache",
                whole(rates_.major_faults), whole(rates_.user_cpus * 100),
                whole(rates_.cache_share * 100));
}

}  // namespace bulkhead::node::inline contain
