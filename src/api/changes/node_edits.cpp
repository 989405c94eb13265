// scontrol's changes to nodes.
#include "api/views/listed_nodes.h"
#include "base/hostlist.h"
#include "front/cli/control/verbs.h"
#include "front/cli/listing/queries.h"

namespace bulkhead {
namespace {

bool set_state(ChangeNodes& request, const KeyAssignment& assignment) {
  const std::string& state = assignment.value;
  request.keeps_state = false;
  request.down = abbreviates(state, "DOWN", 3);
  request.drain = request.down || abbreviates(state, "DRAIN", 3) || abbreviates(state, "FAIL", 3);
  return request.drain || abbreviates(state, "RESUME", 3) || abbreviates(state, "UNDRAIN", 3) ||
         abbreviates(state, "IDLE", 4);
}

// A node has one list of features, all of them active.
constexpr Key<ChangeNodes> kKeys[] = {
    {"ActiveFeatures", 3, BH_SET(assign(d.features.emplace(), a))},
    {"AvailableFeatures", 3, BH_SET(assign(d.features.emplace(), a))},
    {"Comment", 3, BH_SET(assign(d.comment.emplace(), a))},
    {"Features", 1, BH_SET(assign(d.features.emplace(), a))},
    {"Reason", 1, BH_SET(assign(d.reason, a))},
    {"State", 1, set_state},
    {"Weight", 1, BH_SET(assign(d.weight.emplace(), a))},
};

}  // namespace

CatalogueList node_update_keys() { return catalogue_list("Keys of a node", kKeys); }

Result<ChangeNodes> read_node_update(const std::string& hosts, const Assignments& assignments) {
  ChangeNodes request{.keeps_state = true};
  BH_LET(request.nodes, expand_hostlist(hosts));
  if (request.nodes.empty()) return fail("NodeName= names no node");
  if (assignments.empty()) return fail("No changes specified");
  BH_TRY(apply_keys(kKeys, assignments, request));
  if (request.drain && trim(request.reason).empty()) {
    return fail_bare("You must specify a reason when DOWNING or DRAINING a node. Request denied");
  }
  return request;
}

Result<> update_nodes(const VerbCall& call, const std::string& hosts,
                      const Assignments& assignments) {
  BH_LET(ChangeNodes request, read_node_update(hosts, assignments));
  if (equals_ignoring_case(hosts, "ALL")) {
    BH_LET(const ClusterView cluster, fetch_cluster(call.session));
    request.nodes = all_node_names(cluster);
  }
  // State=IDLE, unlike RESUME, is no error for a node that is in service.
  Assignments rest = assignments;
  if (rest.size() == 1 && equals_ignoring_case(take_value(rest, "State", 1).value_or(""), "IDLE")) {
    BH_LET(ClusterView view, fetch_cluster(call.session));
    const ListedCluster cluster(std::move(view));
    std::erase_if(request.nodes, [&](const std::string& name) {
      const ListedNode* node = cluster.find_node(name);
      return node != nullptr && !node->record.drained;
    });
    if (request.nodes.empty()) return {};
  }
  return send_change(call, request, "slurm_update error: ");
}

}  // namespace bulkhead
