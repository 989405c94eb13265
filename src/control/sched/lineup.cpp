#include "control/sched/lineup.h"

#include <algorithm>

namespace bulkhead::control::inline sched {
namespace {

constexpr size_t kLanesAtOnce = 64;

struct GoesAfter {
  bool operator()(const Turn& a, const Turn& b) const { return a.goes_after(b); }
};

}  // namespace

bool Lineup::rank_more() {
  if (unranked_.empty()) {
    for (auto& [partition, turn] : std::exchange(oldest_overdue_, {})) {
      turn.precedence.overdue = true;
      give(std::move(turn));
    }
    return false;
  }
  turns_.reserve(turns_.size() + unranked_.size());
  for (size_t count = 0; count < kLanesAtOnce && !unranked_.empty(); ++count) {
    rank(std::move(unranked_.back()));
    unranked_.pop_back();
  }
  return true;
}

void Lineup::rank(std::shared_ptr<const Lane> lane) {
  const PartitionStock* partition = queue_.standing_of(*lane).partition;
  if (lane->size() == 0 || partition == nullptr) return;
  const Entry& first = lane->front();
  Turn turn = turn_of(std::move(lane), first.rank);
  if (!site_.config.backfill.predicts() || now_ - first.rank.since <= kOverdueSeconds)
    return give(std::move(turn));
  // A job that waits for a limit, a license or a reservation would gain nothing by going first.
  Turn* oldest = find_in(oldest_overdue_, partition);
  if ((oldest != nullptr && oldest->rank.is_older_than(turn.rank)) ||
      reasons_.judge(*turn.lane, first, now_) != WaitKind::kPriority)
    return give(std::move(turn));
  if (oldest != nullptr) give(std::move(*oldest));
  oldest_overdue_[partition] = std::move(turn);
}

Turn Lineup::turn_of(std::shared_ptr<const Lane> lane, const Rank& rank) const {
  site_.inventory.spend(2);
  Precedence precedence = queue_.standing_of(*lane).precedence;
  const double aged =
      lane->traits.gains_by_age ? queue_.age_slope() * static_cast<double>(now_) : 0;
  precedence.priority += rank.merit + aged;
  if (site_.config.backfill.predicts()) {
    const Likeness& job = lane->traits.likeness;
    site_.inventory.spend(6);
    precedence.urgency = urgency(site_.predictor.predict(job), job.cpus, now_ - rank.since);
  }
  return {precedence, rank, std::move(lane)};
}

void Lineup::give(Turn turn) {
  turns_.push_back(std::move(turn));
  std::ranges::push_heap(turns_, GoesAfter());
}

std::optional<std::pair<Turn, Entry>> Lineup::next() {
  while (!turns_.empty()) {
    std::ranges::pop_heap(turns_, GoesAfter());
    Turn turn = std::move(turns_.back());
    turns_.pop_back();
    const Entry* entry = turn.lane->first_from(turn.rank);
    if (entry == nullptr) continue;
    if (entry->rank == turn.rank) return std::pair(std::move(turn), *entry);
    if (!turn.is_alone) give(turn_of(std::move(turn.lane), entry->rank));
  }
  return std::nullopt;
}

}  // namespace bulkhead::control::inline sched
