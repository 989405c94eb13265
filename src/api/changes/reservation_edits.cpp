#include <algorithm>

#include "api/changes/edits.h"
#include "api/views/site.h"
#include "base/scanning.h"

namespace bulkhead::api::inline changes {
namespace {

// What Slurm makes of Duration=INFINITE.
constexpr int64_t kYear = int64_t{365} * 86400;

struct ReservationDraft : Reservation {
  UnixTime now = 0;
  std::optional<int64_t> seconds;  // kept when the start moves, unless an end is given
  bool names_count = false;
  bool names_all = false;
  bool asks_for_partition = false;  // PART_NODES
  bool asks_to_force_start = false;
  bool repeats_twice = false;
};

bool set_duration(ReservationDraft& draft, const KeyAssignment& assignment) {
  if (const auto added = added_minutes(assignment); added && !is_unlimited(assignment)) {
    draft.seconds = draft.seconds.value_or(0) + int64_t{*added} * 60;
  } else {
    uint32_t minutes = 0;
    if (!assign_minutes(minutes, assignment)) return false;
    draft.has_fixed_end = false;
    draft.seconds = minutes == kNoTimeLimit ? kYear : int64_t{minutes} * 60;
  }
  return draft.seconds > 0;
}

bool set_end_time(ReservationDraft& draft, const KeyAssignment& assignment) {
  draft.seconds.reset();
  draft.has_fixed_end = true;
  return assign_time(draft.end_time, assignment, draft.now);
}

bool set_start_time(ReservationDraft& draft, const KeyAssignment& assignment) {
  if (!assign_time(draft.start_time, assignment, draft.now)) return false;
  draft.lead_seconds = draft.start_time - draft.now;
  return true;
}

// "+n4,-n[1-2]"
bool change_nodes(ReservationDraft& draft, std::string_view items) {
  while (!items.empty()) {
    const size_t end = std::min({items.find(",+"), items.find(",-"), items.size()});
    if (!assign_hosts(draft.nodes, {"", std::string(items.substr(1, end - 1)), items.front()}))
      return false;
    items.remove_prefix(std::min(end + 1, items.size()));
  }
  return true;
}

// Without a value, the controller picks as many as it had.
bool set_nodes(ReservationDraft& draft, const KeyAssignment& assignment) {
  const std::string& value = assignment.value;
  if (!draft.names_count) draft.node_count = value.empty() ? draft.nodes.size() : 0;
  draft.has_whole_partition = draft.has_whole_cluster = false;
  draft.names_all = equals_ignoring_case(value, "ALL");
  if (value.starts_with('+') || value.starts_with('-'))
    return assignment.sign == 0 && change_nodes(draft, value);
  if (!draft.names_all) return assign_hosts(draft.nodes, assignment);
  draft.nodes = {"ALL"};
  return assignment.sign == 0;
}

// A count may end in K.
bool assign_count(uint32_t& count, KeyAssignment assignment) {
  const bool has_unit = to_upper(assignment.value).ends_with('K');
  if (has_unit) assignment.value.pop_back();
  if (!assign(count, assignment) || (has_unit && count > UINT32_MAX / 1024)) return false;
  count *= has_unit ? 1024 : 1;
  return true;
}

bool set_node_count(ReservationDraft& draft, const KeyAssignment& assignment) {
  draft.names_count = true;
  draft.has_whole_partition = draft.has_whole_cluster = false;
  if (!assign_count(draft.node_count, assignment)) return false;
  if (draft.node_count == 0) draft.nodes.clear();
  return true;
}

// "cpu=8,node=2,license/matlab=1". As in Slurm, cpu counts cores.
bool set_tres(ReservationDraft& draft, const KeyAssignment& assignment) {
  std::vector<Counted> licenses;
  for (std::string_view item : split(assignment.value, ',')) {
    const std::string name(take_piece(item, "="));
    const KeyAssignment count{name, std::string(item)};
    const std::string kind = to_lower(name);
    bool is_valid = false;
    if (kind == "cpu") is_valid = assign_count(draft.core_count, count);
    if (kind == "node") is_valid = set_node_count(draft, count);
    if (kind.starts_with("license/"))
      is_valid =
          assign(licenses.emplace_back(Counted{name.substr(name.find('/') + 1)}).count, count);
    if (!is_valid) return false;
  }
  if (!licenses.empty()) draft.licenses = std::move(licenses);
  return assignment.sign == 0;
}

bool set_tres_per_node(ReservationDraft& draft, const KeyAssignment& assignment) {
  std::string_view count = assignment.value;
  return equals_ignoring_case(take_piece(count, "="), "cpu") &&
         assign(draft.cores_per_node, {"", std::string(count), assignment.sign});
}

// "PURGE_COMP" or "PURGE_COMP=10:00"
bool set_purge_time(ReservationDraft& draft, std::string_view time, bool is_set) {
  constexpr uint32_t kUsualMinutes = 5;
  draft.purge_minutes = is_set ? kUsualMinutes : 0;
  if (!is_set || time.empty()) return true;
  if (!assign_minutes(draft.purge_minutes, {"", std::string(time)})) return false;
  draft.purge_minutes = std::max(1U, draft.purge_minutes);
  return true;
}

bool set_flag(ReservationDraft& draft, std::string_view text, bool is_set) {
  std::string name = to_upper(take_piece(text, "="));
  if (abbreviates(name, "PURGE_COMP", 2)) return set_purge_time(draft, text, is_set);
  if (!text.empty()) return false;
  if (name == "SPEC_NODES") return true;  // it follows from naming nodes
  if (abbreviates(name, "MAINTENANCE", 5)) name = "MAINT";
  if (abbreviates(name, "STATIC_ALLOC", 6)) name = "STATIC";
  if (name == "LICENSE_ONLY") name = "ANY_NODES";
  const auto* flag = std::ranges::find_if(kReservationFlags, [&](const ReservationFlag& known) {
    return abbreviates(name, known.name, std::min<size_t>(known.name.size(), 6));
  });
  if (flag == std::end(kReservationFlags) || flag->member == &Reservation::has_whole_cluster)
    return false;
  draft.asks_for_partition |= is_set && flag->member == &Reservation::has_whole_partition;
  draft.asks_to_force_start |= is_set && flag->member == &Reservation::forces_start;
  if (flag->member != nullptr) {
    draft.*flag->member = is_set;
  } else if (is_set || draft.recurrence == flag->recurrence) {
    draft.repeats_twice |=
        draft.recurrence != Recurrence::kOnce && draft.recurrence != flag->recurrence;
    draft.recurrence = is_set ? flag->recurrence : Recurrence::kOnce;
  }
  return true;
}

// Flags are added to those that it has. "Flags-=" or a name after "-" takes one away.
bool set_flags(ReservationDraft& draft, const KeyAssignment& assignment) {
  return std::ranges::all_of(split(assignment.value, ','), [&](std::string_view name) {
    const bool is_set = assignment.sign != '-' && !name.starts_with('-');
    if (name.starts_with('-') || name.starts_with('+')) name.remove_prefix(1);
    return set_flag(draft, name, is_set);
  });
}

constexpr Key<ReservationDraft> kKeys[] = {
    {"Accounts", 1, BH_SET(assign(d.accounts, in_lower_case(a)))},
    {"Comment", 3, BH_SET(assign(d.comment, a))},
    {"CoreCnt", 5, BH_SET(assign_count(d.core_count, a))},
    {"CoreCount", 5, BH_SET(assign_count(d.core_count, a))},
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
    {"StartTime", 1, set_start_time},
    {"TRES", 1, set_tres},
    {"TRESPerNode", 5, set_tres_per_node},
    {"Users", 1, BH_SET(assign(d.users, a))},
};

bool names_resources(const Reservation& reservation) {
  return !reservation.nodes.empty() || reservation.node_count != 0 || reservation.core_count != 0 ||
         reservation.cores_per_node != 0 || !reservation.licenses.empty();
}

Result<> check_flags(const ReservationDraft& draft) {
  if (draft.repeats_twice)
    return Failure(Error{"a reservation can repeat in only one way", kFlagsConflict});
  if (draft.asks_for_partition && (!draft.names_all || draft.partition.empty()))
    return fail("PART_NODES flag requires specifying a Partition and ALL nodes");
  if (draft.asks_to_force_start && draft.recurrence == Recurrence::kOnce)
    return fail("FORCE_START flag requires a reservation that repeats");
  return {};
}

Result<> require_complete(const Reservation& reservation) {
  const auto lacks = [](std::string_view what) {
    return fail("{}.  No reservation created.", what);
  };
  if (reservation.start_time == 0) return lacks("A start time must be given");
  if (reservation.end_time == 0) return lacks("An end time or duration must be given");
  if (reservation.end_time <= reservation.start_time)
    return lacks("Start time cannot be after end time");
  if (!names_resources(reservation))
    return lacks("Nodes, NodeCnt, CoreCnt, Licenses or PartitionName must be specified");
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
  BH_TRY(check_flags(draft));
  if (is_new && !names_resources(draft) && !draft.partition.empty()) draft.nodes = {"ALL"};
  if (is_new) BH_TRY(require_complete(draft));
  return static_cast<const Reservation&>(draft);
}

}  // namespace bulkhead::api::inline changes
