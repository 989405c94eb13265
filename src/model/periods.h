// The periods of the audit trail, from a node or a reservation as it stands.
#pragma once

#include <optional>
#include <string>

#include "base/hostlist.h"
#include "model/replies.h"
#include "model/trail.h"
#include "model/tres.h"

namespace bulkhead::inline model {

// The one that goes on, if the node is out.
inline std::optional<NodeEpisode> episode_of(const NodeSpec& spec, const NodeRecord& record) {
  if (!record.drained || spec.is_future) return std::nullopt;
  NodeEpisode episode{
      .node = record.name,
      .start = record.episode_start != 0 ? record.episode_start : record.reason_time,
      .down = record.down,
      .was_silent = record.down && record.down_cause == DownCause::kSilence,
      .reason = record.reason,
      .uid = record.reason_uid};
  Tres tres = allocated_tres({}, {NodeShare{.memory_mb = spec.memory_mb, .gres = spec.gres}});
  tres["cpu"] = spec.cpus;
  tres.erase("node");
  for (const auto& [name, amount] : tres)
    episode.tres.push_back({name, static_cast<double>(amount)});
  return episode;
}

// `find_node` gives the NodeSpec of a name, or null.
template <class FindNode>
ReservedPeriod period_of(const Reservation& reservation, FindNode find_node) {
  ReservedPeriod period{.name = reservation.name,
                        .start = reservation.start_time,
                        .end = reservation.end_time,
                        .nodes = fold_hostlist(reservation.nodes),
                        .maintenance = reservation.maintenance};
  for (size_t i = 0; i < reservation.nodes.size(); ++i) {
    const NodeSpec* node = find_node(reservation.nodes[i]);
    if (node == nullptr) continue;
    period.cpus += i < reservation.cores.size()
                       ? reservation.cores[i].cores.size() * node->threads_per_core
                       : node->cpus;
  }
  return period;
}

}  // namespace bulkhead::inline model
