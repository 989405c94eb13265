#include "api/changes/edits.h"
#include "base/hostlist.h"

namespace bulkhead::api::inline changes {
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

std::vector<std::string_view> node_edit_keys() { return key_names(kKeys); }

Result<ChangeNodes> read_node_update(const std::string& hosts, const Assignments& assignments) {
  ChangeNodes request{.keeps_state = true};
  BH_LET(request.nodes, expand_hostlist(hosts));
  if (request.nodes.empty()) return fail("NodeName= names no node");
  if (assignments.empty()) return fail("No changes specified");
  BH_TRY(apply_keys(kKeys, assignments, request));
  if (request.drain && trim(request.reason).empty())
    return Failure(Error{"A drain needs a reason", kReasonIsMissing});
  return request;
}

}  // namespace bulkhead::api::inline changes
