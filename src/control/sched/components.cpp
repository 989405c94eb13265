#include "control/sched/components.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "control/sched/fit.h"
#include "control/sched/partition_terms.h"
#include "control/sched/start_terms.h"
#include "model/tres.h"

namespace bulkhead::control::inline sched {
namespace {

constexpr size_t kMostOrders = 8;
// After this many times at which some component has no room, the search takes ever longer strides.
constexpr size_t kPatientRounds = 8;
constexpr size_t kMostRounds = 48;

Group& component_of(Group& leader, size_t number) {
  return number == 0 ? leader : leader.companions[number - 1];
}

void avoid(Prospect& prospect, const std::vector<NodeIndex>& nodes) {
  prospect.demand.avoided = nodes;
  if (prospect.preferred) prospect.preferred->avoided = nodes;
}

std::optional<Seat> seat_one(Group& component, const std::vector<NodeIndex>& taken,
                             const FindSeat& find) {
  for (Prospect& prospect : component.prospects) {
    avoid(prospect, taken);
    std::optional<Seat> seat = find(prospect);
    avoid(prospect, {});
    if (seat) return seat;
  }
  return std::nullopt;
}

bool fit_together(Group& leader, Horizon horizon, Amounts NodeStock::*room) {
  const auto find = [&](const Prospect& prospect) -> std::optional<Seat> {
    const std::vector<NodeStock>& nodes = prospect.demand.inventory->nodes();
    auto claims = fit(prospect.demand, {horizon, [&](NodeIndex it) { return &(nodes[it].*room); }});
    if (!claims) return std::nullopt;
    return Seat{.room = {.claims = std::move(*claims)}};
  };
  return !seat_components(leader, find).empty();
}

Starter starter_of(const SiteView& site, const Demand& demand, Tres tres,
                   std::span<const NodeShare> shares = {}) {
  const Partition& partition = *demand.partition->spec;
  return {demand.spec, &partition, with_billing(std::move(tres), partition, site.config), shares};
}

bool enforces_accounts(const SiteView& site) {
  const Enforcement& enforced = site.config.enforcement;
  return enforced.associations || enforced.limits || enforced.qos;
}

Length planned_length(const SiteView& site, const Plan& plan, const Seat& seat) {
  return length_of(site, *seat.demand->spec, seat.minutes, plan.is_by_prediction());
}

}  // namespace

// A component that finds its nodes taken by the others goes first in the next try.
std::vector<Seat> seat_components(Group& leader, const FindSeat& find) {
  std::vector<Seat> seats(leader.companions.size() + 1);
  std::vector<size_t> order(seats.size());
  std::iota(order.begin(), order.end(), 0);
  for (size_t tries = 0; tries < std::min(seats.size(), kMostOrders); ++tries) {
    std::vector<NodeIndex> taken;
    auto next = order.begin();
    for (; next != order.end(); ++next) {
      std::optional<Seat> seat = seat_one(component_of(leader, *next), taken, find);
      if (!seat) break;
      for (const Claim& claim : seat->room.claims) taken.push_back(claim.node);
      std::ranges::sort(taken);
      seats[*next] = std::move(*seat);
    }
    if (next == order.end()) return seats;
    if (next == order.begin()) break;
    std::rotate(order.begin(), next, next + 1);
  }
  return {};
}

void find_joint_prospects(const SiteView& site, Group& leader) {
  WaitReason reason;
  std::vector<const JobSpec*> specs{leader.shape.get()};
  for (Group& companion : leader.companions) {
    find_prospects(site, companion);
    if (companion.prospects.empty()) reason = companion.reason;
    specs.push_back(companion.shape.get());
  }
  if (reason.is_none()) {
    if (fit_together(leader, Horizon::kLater, &NodeStock::usable)) return;
    reason =
        fit_together_ever(site, specs) ? WaitKind::kNodesUnavailable : WaitKind::kPartitionConfig;
  }
  leader.prospects.clear();
  leader.reason = reason;
}

bool fit_together_ever(const SiteView& site, const std::vector<const JobSpec*>& components) {
  Group leader;
  leader.companions.resize(components.size() - 1);
  for (size_t i = 0; i < components.size(); ++i) {
    Group& group = component_of(leader, i);
    for (const PartitionStock* where : site.inventory.find_partitions(components[i]->partition)) {
      Decision<JobSpec> there = adjusted_to(site, *where->spec, *components[i]);
      if (!there) continue;
      group.variants.push_back(std::make_shared<const JobSpec>(std::move(*there)));
      group.prospects.push_back({Demand(site.inventory, *where, *group.variants.back())});
    }
  }
  return fit_together(leader, Horizon::kEver, &NodeStock::whole);
}

WaitReason joint_objection(const SiteView& site, Group& leader) {
  if (!enforces_accounts(site)) return {};
  std::vector<Starter> starters;
  for (size_t i = 0; i <= leader.companions.size(); ++i) {
    const std::vector<Prospect>& prospects = component_of(leader, i).prospects;
    const auto allowed = std::find_if(prospects.begin(), prospects.end() - 1, [&](const auto& it) {
      return limit_objection(site, it.demand).is_none();
    });
    const Demand& demand = allowed->demand;
    starters.push_back(starter_of(site, demand, requested_tres(demand.request())));
  }
  return site.accounts.objection(starters);
}

WaitReason joint_objection(const SiteView& site, const std::vector<Seat>& seats) {
  if (!enforces_accounts(site)) return {};
  std::vector<Starter> starters;
  for (const auto& [demand, minutes, room] : seats)
    starters.push_back(
        starter_of(site, *demand, allocated_tres(demand->request(), room.shares), room.shares));
  return site.accounts.objection(starters);
}

std::optional<JointSlot> earliest_together(const SiteView& site, Plan& plan, Group& leader,
                                           UnixTime not_before, UnixTime now) {
  UnixTime start = not_before;
  for (size_t round = 0; round < kMostRounds; ++round) {
    UnixTime later = kEndOfTime;  // the first time at which a component that had no room has some
    const auto find = [&](const Prospect& prospect) -> std::optional<Seat> {
      Seat seat{&prospect.demand, minutes_for(site, prospect.demand, now)};
      auto slot = plan.earliest(prospect.demand, start, planned_length(site, plan, seat), now);
      if (slot && slot->start > start) later = std::min(later, slot->start);
      if (!slot || slot->start > start) return std::nullopt;
      seat.room.claims = std::move(slot->claims);
      return seat;
    };
    if (auto seats = seat_components(leader, find); !seats.empty())
      return JointSlot{start, std::move(seats)};
    if (later == kEndOfTime) break;
    start = round < kPatientRounds ? later : std::max(later, start + (start - not_before) / 2);
  }
  return std::nullopt;
}

void promise_together(const SiteView& site, Plan& plan, const JointSlot& slot, UnixTime now) {
  for (const Seat& seat : slot.seats)
    plan.promise(*seat.demand, {slot.start, seat.room.claims}, planned_length(site, plan, seat),
                 now);
}

}  // namespace bulkhead::control::inline sched
