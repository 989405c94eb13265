#include "control/sched/forecast.h"

#include <algorithm>

#include "base/hostlist.h"

namespace bulkhead::control::inline sched {

bool Forecast::step(const Dispatcher& dispatcher) {
  constexpr uint32_t kMostPlannedJobs = 500;
  if (lineup_.rank_more()) return true;
  if (planned_ == kMostPlannedJobs) return false;
  if (tasks_left_ > 0) {
    place(*turn_->group, now_, true);
    --tasks_left_;
    ++planned_;
    return true;
  }
  turn_ = lineup_.next();
  if (!turn_) return false;
  const Group& group = *turn_->group;
  const auto is_limited = [&](const Prospect& each) {
    return !limit_objection(site_, each.demand).is_none();
  };
  if (std::ranges::all_of(group.prospects, is_limited)) return true;
  const uint32_t tasks = dispatcher.waiting_tasks(turn_->rank.job);
  uint32_t& ahead = jobs_in_partition_[group.prospects.front().demand.partition];
  expectations_[turn_->rank.job] = {place(group, now_, true), ahead};
  ahead += tasks;
  tasks_left_ = std::min(tasks, kMostPlannedTasks) - 1;
  ++planned_;
  lineup_.add_follower(*turn_);
  return true;
}

std::optional<Estimate> Forecast::place(const Group& group, UnixTime not_before, bool keeps) {
  const Demand* best = nullptr;
  Slot first{kEndOfTime};
  const auto length_for = [&](const Demand& demand) {
    return length_of(site_, *demand.spec, minutes_for(site_, demand, now_),
                     plan_.is_by_prediction());
  };
  for (const Prospect& prospect : group.prospects) {
    const Demand& demand = prospect.demand;
    const UnixTime from = std::max(not_before, latest_start_[demand.partition]);
    auto slot = plan_.earliest(demand, from, length_for(demand), now_);
    if (!slot || slot->start >= first.start) continue;
    best = &demand;
    first = std::move(*slot);
  }
  if (best == nullptr) return std::nullopt;
  if (keeps) {
    plan_.promise(*best, first, length_for(*best), now_);
    if (site_.config.backfill.kind == BackfillKind::kNone)
      latest_start_[best->partition] = first.start;
  }
  // Behind a job that has no time limit, no start can be foreseen.
  if (first.start - not_before >= kUnlimitedSeconds / 2) return std::nullopt;
  Estimate estimate{first.start, best->partition->spec->name};
  std::vector<std::string> names;
  for (const Claim& claim : first.claims) {
    names.push_back(site_.config.nodes[claim.node].name);
    estimate.cpus += claim.cpus;
  }
  estimate.node_list = fold_hostlist(names);
  return estimate;
}

std::optional<Estimate> Forecast::estimate(const std::shared_ptr<const JobSpec>& spec) {
  Group group{spec};
  find_prospects(site_, group);
  return place(group, std::max(now_, spec->begin_time), false);
}

}  // namespace bulkhead::control::inline sched
