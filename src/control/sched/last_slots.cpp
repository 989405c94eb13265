#include "control/sched/last_slots.h"

#include <algorithm>

#include "model/lists.h"

namespace bulkhead::control::inline sched {
namespace {

// A node that another job's slot has moved away from is found only by a search of them all. That
// comes after at least so many uses, and not for all jobs in the same pass.
constexpr uint32_t kLeastUses = 128;
constexpr size_t kMostSlots = 16'384;

bool is_worth_keeping(const Demand& demand) {
  return demand.partition->is_large() && demand.licenses.counted.empty();
}

}  // namespace

std::optional<std::vector<NodeIndex>> LastSlots::nodes_to_try(const Last& last) const {
  auto nodes = inventory_.released_since(last.releases);
  if (!nodes) return std::nullopt;
  const std::vector<NodeStock>& stock = inventory_.nodes();
  std::erase_if(*nodes, [&](NodeIndex node) {
    return std::ranges::none_of(stock[node].places,
                                [&](const auto& place) { return place.first == last.partition; });
  });
  nodes->insert(nodes->end(), last.nodes.begin(), last.nodes.end());
  std::ranges::sort(*nodes, {},
                    [&](NodeIndex it) { return std::pair(stock[it].spec->weight, it); });
  drop_repeats(*nodes);
  return nodes;
}

std::optional<Slot> LastSlots::earliest(Plan& plan, Task task, const Demand& demand, Length length,
                                        UnixTime now) {
  if (!is_worth_keeping(demand)) return plan.earliest(demand, now, length, now);
  if (slots_.size() >= kMostSlots) slots_.clear();
  Last& last = slots_[task];
  std::optional<Slot> slot;
  if (last.partition == demand.partition && last.uses_left-- > 0) {
    if (const auto nodes = nodes_to_try(last))
      slot = plan.earliest(demand, now, length, now, &*nodes);
  }
  // A job that has outstayed its time is always a second from its end.
  if (!slot || slot->start > std::max(last.start, now + 1)) {
    slot = plan.earliest(demand, now, length, now);
    last.uses_left = kLeastUses + (task.first + task.second) % kLeastUses;
  }
  last = {demand.partition, slot ? slot->start : 0, {}, inventory_.releases(), last.uses_left};
  if (!slot) return slot;
  last.nodes = slot->earlier_nodes;
  for (const Claim& claim : slot->claims) last.nodes.push_back(claim.node);
  return slot;
}

bool LastSlots::lacks(Task task, const Demand& demand) const {
  return is_worth_keeping(demand) && !slots_.contains(task);
}

void LastSlots::forget(JobId job) {
  slots_.erase(slots_.lower_bound({job, 0}), slots_.upper_bound({job, UINT32_MAX}));
}

}  // namespace bulkhead::control::inline sched
