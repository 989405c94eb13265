#include "control/controller/outages.h"

#include <algorithm>
#include <vector>

namespace bulkhead::control::inline controller {
namespace {

constexpr size_t kMostOutagesOfNode = 500;

}  // namespace

void note_outage(NodeRecord& record, UnixTime now) {
  std::vector<Outage>& outages = record.outages;
  const bool was_out = !outages.empty() && outages.back().end == 0;
  if (was_out == record.drained) return;
  if (was_out) {
    outages.back().end = std::max(now, outages.back().start);
    return;
  }
  if (outages.size() >= kMostOutagesOfNode) outages.erase(outages.begin());
  outages.push_back({outages.empty() ? now : std::max(now, outages.back().end)});
}

void note_outages(State& state) {
  for (NodeRecord& changed : state.batch.changes.nodes) {
    const auto index = state.inventory.find_node(changed.name);
    if (!index) continue;
    NodeRecord& record = state.nodes[*index].record;
    note_outage(record, state.now);
    changed.outages = record.outages;
  }
}

}  // namespace bulkhead::control::inline controller
