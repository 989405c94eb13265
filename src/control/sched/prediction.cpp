#include "control/sched/prediction.h"

#include <algorithm>
#include <cmath>

namespace bulkhead::control::inline sched {
namespace {

// Recent and similar runs predict best. Both weights were tuned on the traces in
// docs/simulation.md.
constexpr double kFading = 0.8;        // a run's weight, against that of the one after it
constexpr double kLikeness = 8;        // the factor for an equal limit, and again for an equal size
constexpr int64_t kFirstGuess = 3600;  // for a user's first job, if it has no limit
constexpr int64_t kMinute = 60;
constexpr int64_t kShortest = 10;  // below this, nobody minds the difference

}  // namespace

Likeness likeness_of(const JobSpec& spec) {
  const uint32_t minutes = time_limit_of(spec);
  return {spec.uid, minutes == 0 ? kNoTimeLimit : minutes,
          std::max(least_cpus(spec.resources), 1U)};
}

void Predictor::learn(const JobSpec& spec, int64_t ran_seconds) {
  auto& runs = newest_first_[spec.uid];
  std::shift_right(runs.begin(), runs.end(), 1);
  const auto [uid, limit, cpus] = likeness_of(spec);
  // Limits are rounded up to minutes, so a run that ends in the last one has used it all.
  const auto ran = static_cast<double>(std::max<int64_t>(ran_seconds, 1));
  const auto most = static_cast<double>(limit * kMinute);
  const double part = most - ran < kMinute ? 1 : ran / most;
  runs.front() = {limit, cpus, static_cast<float>(std::log(ran)),
                  static_cast<float>(std::log(part))};
}

// A geometric mean, because run times spread over orders of magnitude.
int64_t Predictor::predict(const Likeness& job) const {
  const auto [uid, limit, cpus] = job;
  const int64_t most = limit * kMinute;
  const auto known = newest_first_.find(uid);
  if (known == newest_first_.end()) return limit == kNoTimeLimit ? kFirstGuess : most;
  const double log_most = std::log(most);
  double sum = 0;
  double weights = 0;
  double recency = 1;
  for (const PastRun& run : known->second) {
    if (run.cpus == 0) break;
    const bool scales =
        limit != run.limit_minutes && std::max(limit, run.limit_minutes) != kNoTimeLimit;
    const double weight =
        recency * (run.limit_minutes == limit ? kLikeness : 1) * (run.cpus == cpus ? kLikeness : 1);
    sum += weight * (scales ? run.log_part + log_most : run.log_seconds);
    weights += weight;
    recency *= kFading;
  }
  return std::llround(std::clamp(std::exp(sum / weights), 1.0, static_cast<double>(most)));
}

size_t Predictor::memory_bytes() const {
  return newest_first_.size() * (sizeof(decltype(newest_first_)::value_type) + sizeof(void*)) +
         newest_first_.bucket_count() * sizeof(void*);
}

// A job that has outlived its prediction is taken to be halfway through.
int64_t corrected(int64_t predicted, int64_t elapsed, int64_t limit_seconds) {
  const int64_t total = predicted > elapsed ? predicted : 2 * elapsed + kMinute;
  return std::max(std::min(total, limit_seconds), elapsed + 1);
}

// The slowdown that the job has suffered, for each CPU-second that it will take from the others.
double urgency(int64_t predicted, uint32_t cpus, int64_t waited) {
  const auto seconds = static_cast<double>(std::max(predicted, kShortest));
  const double slowdown = static_cast<double>(std::max<int64_t>(waited, 0) + kMinute) / seconds;
  return slowdown / (seconds * std::max(cpus, 1U));
}

}  // namespace bulkhead::control::inline sched
