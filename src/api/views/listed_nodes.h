// Nodes with all that the listings say about them, and their states in Slurm's words.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "api/views/cells.h"
#include "model/replies.h"

namespace bulkhead::api::inline views {

struct ListedNode : NodeView {
  std::vector<std::string> partitions;
  std::string reservation;  // one that is in force
  bool in_maintenance = false;
};

// A cluster whose nodes have moved to `listed`, in the order in which host lists fold best.
struct ListedCluster : ClusterView {
  ListedCluster(ClusterView view);
  const ListedNode* find_node(std::string_view node) const;
  // Those of the names that are known.
  std::vector<const NodeSpec*> specs_of(const std::vector<std::string>& names) const;

  std::vector<ListedNode> listed;

 private:
  std::unordered_map<std::string, size_t> places_;  // in `listed`
};

struct ReservedCores {
  uint64_t cores = 0;
  uint64_t cpus = 0;
};

ReservedCores reserved_cores(const ListedCluster& cluster, const Reservation& reservation);

bool takes_jobs(const ListedNode& node);
bool is_future(const ListedNode& node);
// "mixed"
std::string_view node_state_name(const ListedNode& node);
// As sinfo writes it: "mixed", or with `compact` "mix".
Cell node_state(const ListedNode& node, bool compact);
// As scontrol writes them: MIXED, DRAIN.
std::vector<std::string> node_state_words(const ListedNode& node);
// Why it takes no jobs, or "".
std::string node_reason(const ListedNode& node);
// For an item of sinfo -t: "idle", "~idle" or "idle&drain". Nothing if Slurm has no such state.
std::optional<bool> node_is_in_state(const ListedNode& node, std::string_view name);
// "gpu:a100:4(S:0-1),widget:2"
std::string gres_offered(const NodeView& node);
// "gpu:a100:1(IDX:2),widget:0"
std::string gres_in_use(const NodeView& node);

}  // namespace bulkhead::api::inline views
