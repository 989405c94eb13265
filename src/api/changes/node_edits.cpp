#include <algorithm>

#include "api/changes/edits.h"
#include "base/hostlist.h"

namespace bulkhead::api::inline changes {
namespace {

bool set_state(ChangeNodes& request, const KeyAssignment& assignment) {
  const std::string& state = assignment.value;
  request.keeps_state = false;
  request.down = abbreviates(state, "DOWN", 3);
  request.fails = abbreviates(state, "FAIL", 3);
  request.only_undrains = abbreviates(state, "UNDRAIN", 3);
  request.drain = request.down || request.fails || abbreviates(state, "DRAIN", 3);
  return request.drain || request.only_undrains || abbreviates(state, "RESUME", 3) ||
         abbreviates(state, "IDLE", 4);
}

bool set_gres(ChangeNodes& request, const KeyAssignment& assignment) {
  request.gres = parse_gres_list(assignment.value).value_or(std::vector<Counted>());
  return !request.gres.empty() && assignment.sign == 0;
}

// -1 calls it off.
bool set_resume_time(ChangeNodes& request, const KeyAssignment& assignment) {
  uint32_t& seconds = request.resume_seconds.emplace();
  if (is_unlimited(assignment)) return true;
  const bool is_valid = assign(seconds, assignment);
  seconds = std::max(1U, seconds);
  return is_valid;
}

// A node has one list of features, all of them active.
constexpr Key<ChangeNodes> kKeys[] = {
    {"ActiveFeatures", 3, BH_SET(assign(d.features.emplace(), a))},
    {"AvailableFeatures", 3, BH_SET(assign(d.features.emplace(), a))},
    {"Comment", 3, BH_SET(assign(d.comment.emplace(), a))},
    {"Features", 1, BH_SET(assign(d.features.emplace(), a))},
    {"Gres", 1, set_gres},
    {"Reason", 1, BH_SET(assign(d.reason, a))},
    {"ResumeAfter", 3, set_resume_time},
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
  if (request.resume_seconds > 0U && !request.drain)
    return fail("ResumeAfter goes with State=DOWN or State=DRAIN");
  if (request.drain && trim(request.reason).empty())
    return Failure(Error{"A drain needs a reason", kReasonIsMissing});
  return request;
}

}  // namespace bulkhead::api::inline changes
