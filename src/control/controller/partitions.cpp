// scontrol create, update and delete for partitions.
#include <algorithm>

#include "base/result.h"
#include "control/controller/handlers.h"
#include "control/controller/request_checks.h"
#include "control/controller/rights.h"
#include "model/lists.h"

namespace bulkhead::control::inline controller {
namespace {

Decision<> settle(const State& state, Partition& partition) {
  if (partition.name.empty() || holds(partition.name, ',')) return refuse(kInvalidPartition);
  if (partition.nodes == std::vector<std::string>{"ALL"}) {
    partition.nodes.clear();
    for (const NodeSpec& node : state.config.nodes) partition.nodes.push_back(node.name);
  }
  return check_nodes_exist(state, partition.nodes);
}

}  // namespace

Decision<> handle(State& state, Asked& asked, ChangePartition& request) {
  if (!covers(authority_of(state, asked), Authority::kAdministrator)) return denied();
  std::vector<Partition>& partitions = state.config.partitions;
  Partition& wanted = request.partition;
  const auto existing = std::ranges::find(partitions, wanted.name, &Partition::name);
  const bool creates = request.edit == Edit::kCreate;
  if (creates && existing != partitions.end()) return refuse("Duplicate partition name");
  if (!creates && existing == partitions.end()) return refuse(kInvalidPartition);
  if (request.edit == Edit::kDelete) {
    const JobFilter filter{.partitions = {wanted.name}};
    const auto uses_it = [&](const auto& entry) { return has_attributes(filter, entry.second); };
    if (std::ranges::any_of(state.jobs, uses_it)) return refuse("Partition is in use");
    partitions.erase(existing);
  } else {
    BH_TRY(settle(state, wanted));
    for (Partition& other : partitions) other.is_default &= !wanted.is_default;
    (creates ? partitions.emplace_back() : *existing) = std::move(wanted);
  }
  state.inventory.index_partitions();
  state.scheduler.request_pass();
  return state.answer(asked, Changed{});
}

}  // namespace bulkhead::control::inline controller
