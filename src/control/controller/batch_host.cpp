#include "control/controller/batch_host.h"

#include "control/sched/constraint.h"
#include "model/lists.h"

namespace bulkhead::control::inline controller {

Decision<> check_batch_features(const JobSpec& spec) {
  const std::string wanted = value_of(spec.launch.kept, Kept::kBatchFeatures);
  if (wanted.empty()) return {};
  if (wanted.find_first_of("*[") != wanted.npos || !Constraint::parse(wanted))
    return refuse(kInvalidBatchFeatures, "--batch takes features joined by & and |");
  const std::vector<std::string_view> offered = features_in(spec.resources.constraint);
  for (const std::string_view feature : features_in(wanted)) {
    if (!holds(offered, feature)) return refuse(kInvalidBatchFeatures);
  }
  return {};
}

std::string choose_batch_host(const State& state, const Job& started) {
  const std::string wanted = value_of(started.spec->launch.kept, Kept::kBatchFeatures);
  if (wanted.empty()) return {};
  std::string chosen;
  for (const NodeShare& share : shares_of(started)) {
    const auto index = state.inventory.find_node(share.node);
    if (index && chosen.empty() && satisfies(wanted, state.config.nodes[*index].features))
      chosen = share.node;
  }
  return chosen;
}

}  // namespace bulkhead::control::inline controller
