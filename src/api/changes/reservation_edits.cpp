#include <algorithm>

#include "api/changes/edits.h"
#include "api/views/site.h"
#include "model/lists.h"

namespace bulkhead::api::inline changes {
namespace {

// What Slurm makes of Duration=INFINITE.
constexpr int64_t kYear = int64_t{365} * 86400;

struct ReservationDraft : Reservation {
  UnixTime now = 0;
  std::optional<int64_t> seconds;  // kept when the start moves, unless an end is given
};

bool set_duration(ReservationDraft& draft, const KeyAssignment& assignment) {
  if (const auto added = added_minutes(assignment); added && !is_unlimited(assignment)) {
    draft.seconds = draft.seconds.value_or(0) + int64_t{*added} * 60;
  } else {
    uint32_t minutes = 0;
    if (!assign_minutes(minutes, assignment)) return false;
    draft.seconds = minutes == kNoTimeLimit ? kYear : int64_t{minutes} * 60;
  }
  return draft.seconds > 0;
}

bool set_end_time(ReservationDraft& draft, const KeyAssignment& assignment) {
  draft.seconds.reset();
  return assign_time(draft.end_time, assignment, draft.now);
}

bool set_nodes(ReservationDraft& draft, const KeyAssignment& assignment) {
  draft.node_count = 0;
  if (!equals_ignoring_case(assignment.value, "ALL")) return assign_hosts(draft.nodes, assignment);
  draft.nodes = {"ALL"};
  return assignment.sign == 0;
}

bool set_node_count(ReservationDraft& draft, const KeyAssignment& assignment) {
  draft.nodes.clear();
  return assign(draft.node_count, assignment);
}

// Flags are added to those that it has. "Flags-=" or a name after "-" takes one away.
bool set_flags(ReservationDraft& draft, const KeyAssignment& assignment) {
  for (std::string_view name : split(assignment.value, ',')) {
    const bool is_set = assignment.sign != '-' && !name.starts_with('-');
    if (name.starts_with('-') || name.starts_with('+')) name.remove_prefix(1);
    // These say what follows anyway from naming nodes, a whole partition or only licenses.
    if (holds(split_words("SPEC_NODES PART_NODES LICENSE_ONLY ANY_NODES"), to_upper(name)))
      continue;
    if (abbreviates(name, "MAINTENANCE", 5)) name = "MAINT";
    const auto* flag = std::ranges::find_if(kReservationFlags, [&](const ReservationFlag& known) {
      return abbreviates(name, known.name, std::min<size_t>(known.name.size(), 6));
    });
    if (flag == std::end(kReservationFlags)) return false;
    if (flag->member != nullptr) {
      draft.*flag->member = is_set;
    } else if (is_set || draft.recurrence == flag->recurrence) {
      draft.recurrence = is_set ? flag->recurrence : Recurrence::kOnce;
    }
  }
  return true;
}

constexpr Key<ReservationDraft> kKeys[] = {
    {"Accounts", 1, BH_SET(assign(d.accounts, in_lower_case(a)))},
    {"Comment", 3, BH_SET(assign(d.comment, a))},
    {"Duration", 1, set_duration},
    {"EndTime", 1, set_end_time},
    {"Features", 2, BH_SET(assign(d.features, a))},
    {"Flags", 2, set_flags},
    {"Groups", 1, BH_SET(assign(d.groups, a))},
    {"Licenses", 1, BH_SET(assign_counted(d.licenses, a))},
    {"NodeCnt", 5, set_node_count},
    {"NodeCount", 5, set_node_count},
    {"Nodes", 4, set_nodes},
    {"PartitionName", 1, BH_SET(assign(d.partition, a))},
    {"StartTime", 1, BH_SET(assign_time(d.start_time, a, d.now))},
    {"Users", 1, BH_SET(assign(d.users, a))},
};

Result<> require_complete(const Reservation& reservation) {
  const auto lacks = [](std::string_view what) {
    return fail("{}.  No reservation created.", what);
  };
  if (reservation.start_time == 0) return lacks("A start time must be given");
  if (reservation.end_time == 0) return lacks("An end time or duration must be given");
  if (reservation.end_time <= reservation.start_time)
    return lacks("Start time cannot be after end time");
  if (reservation.nodes.empty() && reservation.node_count == 0 && reservation.licenses.empty())
    return lacks("Nodes, NodeCnt, Licenses or PartitionName must be specified");
  if (reservation.users.empty() && reservation.groups.empty() && reservation.accounts.empty())
    return lacks("Either Users/Groups and/or Accounts must be specified");
  return {};
}

}  // namespace

std::vector<std::string_view> reservation_edit_keys() { return key_names(kKeys); }

Result<Reservation> edited_reservation(Reservation reservation, const Assignments& assignments,
                                       UnixTime now) {
  const bool is_new = reservation.end_time == 0;
  ReservationDraft draft{std::move(reservation), now};
  if (!is_new) draft.seconds = draft.end_time - draft.start_time;
  BH_TRY(apply_keys(kKeys, assignments, draft));
  if (draft.seconds) draft.end_time = draft.start_time + *draft.seconds;
  if (is_new && draft.nodes.empty() && draft.node_count == 0 && draft.licenses.empty() &&
      !draft.partition.empty()) {
    draft.nodes = {"ALL"};
  }
  if (is_new) BH_TRY(require_complete(draft));
  return static_cast<const Reservation&>(draft);
}

}  // namespace bulkhead::api::inline changes
