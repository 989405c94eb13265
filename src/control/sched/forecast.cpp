#include "control/sched/forecast.h"

#include <algorithm>

#include "base/hostlist.h"
#include "control/sched/components.h"
#include "control/sched/start_terms.h"

namespace bulkhead::control::inline sched {

bool Forecast::step(const Dispatcher& dispatcher) {
  constexpr uint32_t kMostPlannedJobs = 500;
  if (lineup_.rank_more()) return true;
  if (planned_ == kMostPlannedJobs) return false;
  if (tasks_left_ > 0) {
    place(*group_, now_, true);
    --tasks_left_;
    ++planned_;
    return true;
  }
  const auto next = lineup_.next();
  if (!next) return false;
  const auto& [turn, entry] = *next;
  const bool is_planned = plan_job(turn, entry, dispatcher);
  if (!is_planned && turn.lane->is_uniform()) return true;
  lineup_.go_on(turn, [&, bars = bars_.of(*turn.lane), failed = entry.shape](const Entry& each) {
    return (is_planned || each.shape != failed) && !queue_.is_hopeless(each) &&
           !LimitBars::stop(bars, each.size);
  });
  return true;
}

bool Forecast::plan_job(const Turn& turn, const Entry& entry, const Dispatcher& dispatcher) {
  group_ = queue_.group_of(entry);
  find_prospects(site_, *group_);
  const Group& group = *group_;
  const auto is_limited = [&](const Prospect& each) {
    return !limit_objection(site_, each.demand).is_none();
  };
  if (std::ranges::all_of(group.prospects, is_limited)) {
    if (!group.prospects.empty()) bars_.learn(*turn.lane, entry.size);
    return false;
  }
  JobId id = turn.rank.job;
  const uint32_t tasks = dispatcher.waiting_tasks(id);
  uint32_t& ahead = jobs_in_partition_[group.prospects.front().demand.partition];
  if (group.companions.empty()) {
    expectations_[id] = {place(group, now_, true), ahead};
  } else {
    expectations_[id].jobs_ahead = ahead;
    for (Estimate& part : place_together(*group_, now_, true))
      expectations_[id++] = {std::move(part), ahead};
  }
  ahead += tasks;
  tasks_left_ = std::min(tasks, kMostPlannedTasks) - 1;
  ++planned_;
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
  return describe(*best, first);
}

std::vector<Estimate> Forecast::place_together(Group& leader, UnixTime not_before, bool keeps) {
  if (leader.prospects.empty()) return {};
  UnixTime& latest = latest_start_[leader.prospects.front().demand.partition];
  const auto slot = earliest_together(site_, plan_, leader, std::max(not_before, latest), now_);
  if (!slot) return {};
  if (keeps) promise_together(site_, plan_, *slot, now_);
  if (keeps && site_.config.backfill.kind == BackfillKind::kNone) latest = slot->start;
  if (slot->start - not_before >= kUnlimitedSeconds / 2) return {};
  std::vector<Estimate> estimates;
  for (const Seat& seat : slot->seats)
    estimates.push_back(describe(*seat.demand, {slot->start, seat.room.claims}));
  return estimates;
}

Estimate Forecast::describe(const Demand& demand, const Slot& slot) const {
  Estimate estimate{slot.start, demand.partition->spec->name};
  std::vector<std::string> names;
  for (const Claim& claim : slot.claims) {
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

std::vector<Estimate> Forecast::estimate(
    const std::vector<std::shared_ptr<const JobSpec>>& components) {
  Group leader{components.front()};
  UnixTime not_before = now_;
  for (const auto& spec : components) {
    if (spec != leader.shape) leader.companions.push_back({spec});
    not_before = std::max(not_before, spec->begin_time);
  }
  find_prospects(site_, leader);
  return place_together(leader, not_before, false);
}

}  // namespace bulkhead::control::inline sched
