// scontrol create, update and delete for partitions.
#include <algorithm>

#include "base/result.h"
#include "control/controller/handlers.h"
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
  for (const std::string& name : partition.nodes) {
    if (state.inventory.find_node(name)) continue;
    return refuse(kInvalidNodeName, format("there is no node '{}'", name));
  }
  return {};
}

bool is_in_use(const State& state, const std::string& name) {
  const JobFilter filter{.partitions = {name}};
  return std::any_of(state.jobs.begin(), state.jobs.end(),
                     [&](const auto& entry) { return has_attributes(filter, entry.second); });
}

}  // namespace

Decision<> handle(State& state, Asked& asked, ChangePartition& request) {
  if (!covers(authority_of(state, asked), Authority::kAdministrator)) return denied();
  std::vector<Partition>& partitions = state.config.partitions;
  Partition& wanted = request.partition;
  const auto existing =
      std::find_if(partitions.begin(), partitions.end(),
                   [&](const Partition& each) { return each.name == wanted.name; });
  if ((existing == partitions.end()) != (request.edit == Edit::kCreate)) {
    return request.edit == Edit::kCreate ? refuse("Duplicate partition name")
                                         : refuse(kInvalidPartition);
  }
  if (request.edit == Edit::kDelete) {
    if (is_in_use(state, wanted.name)) return refuse("Partition is in use");
    partitions.erase(existing);
  } else {
    BH_TRY(settle(state, wanted));
    for (Partition& other : partitions) other.is_default &= !wanted.is_default;
    (request.edit == Edit::kCreate ? partitions.emplace_back() : *existing) = std::move(wanted);
  }
  state.inventory.index_partitions();
  state.scheduler.request_pass();
  state.reply(asked.caller.id, Changed{});
  return {};
}

}  // namespace bulkhead::control::inline controller
