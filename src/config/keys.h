// The key table.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/files.h"
#include "config/draft.h"
#include "config/values.h"

namespace bulkhead::inline config {

struct Verdict {
  KeySupport support = KeySupport::kHonoured;
  std::string reason;
  bool restricts_access = false;
  std::optional<std::string> flags_in_force;  // of a list of flags
};

using KeyReader = Result<Verdict> (*)(Draft& draft, std::string_view value);

// Keys that are treated alike.
struct KeyRow {
  std::string_view names;    // separated by spaces
  KeyReader read = nullptr;  // without one, the rest decides
  KeySupport support = KeySupport::kHonoured;
  std::string_view reason;
  std::string_view harmless;  // the values that ask for what is done anyway
};

constexpr KeyRow not_needed(std::string_view names, std::string_view reason) {
  return {.names = names, .support = KeySupport::kNotNeeded, .reason = reason};
}
constexpr KeyRow unsupported(std::string_view names, std::string_view reason,
                             std::string_view harmless = "") {
  return {names, nullptr, KeySupport::kUnsupported, reason, harmless};
}

std::span<const KeyRow> cluster_keys();
std::span<const KeyRow> inert_cluster_keys();
std::span<const KeyRow> priority_keys();
std::span<const KeyRow> scheduler_keys();
std::span<const KeyRow> site_keys();
std::span<const KeyRow> host_keys();
std::span<const KeyRow> memory_keys();
std::span<const KeyRow> containment_keys();
std::span<const KeyRow> cgroup_keys();
std::span<const KeyRow> node_keys();
std::span<const KeyRow> down_node_keys();
std::span<const KeyRow> node_set_keys();
std::span<const KeyRow> partition_keys();
std::span<const KeyRow> power_action_keys();

// Applies KEY=VALUE in the draft's scope, and records the verdict.
Result<> apply_key(Draft& draft, std::string_view key, std::string_view value,
                   const std::string& place);

// Some keys set the same thing, as an old name and its successor do. In Slurm one of them wins,
// whichever comes first, and even from a DEFAULT line. This notes a key that has just been applied,
// and reports any that now has no effect. It returns the earlier assignments that win over it,
// which must be applied again.
std::vector<Assignment> settle_rivals(Draft& draft, std::string_view key, const RivalUse& use);

// Reads "flag,flag=value" by a table of its own. A flag that is not in it is unsupported.
Result<Verdict> read_flags(Draft& draft, std::string_view list, std::span<const KeyRow> flags);

// PreemptMode, of the cluster or of a partition.
Result<Verdict> read_preempt_mode(std::string_view value, PreemptMode& mode);
// "CPU=1,Mem=0.25G,GRES/gpu=2"
Result<Verdict> read_tres_weights(std::string_view value, std::vector<TresWeight>& weights);

// The part of the draft that has a given member.
template <class T, class Part>
Part& owner(Draft& draft, T Part::*) {
  ClusterConfig& cluster = draft.cluster;
  return std::get<Part&>(std::tie(
      draft, draft.node, draft.node.spec, draft.node_set, draft.partition,
      draft.partition.partition, cluster, cluster.containment, cluster.priority, cluster.backfill,
      cluster.preemption, cluster.enforcement, cluster.private_data, cluster.scripts,
      cluster.upkeep, cluster.membership, cluster.node_life, cluster.devices, cluster.binding));
}

// The reader of a key that sets a field, or several alike: into<&Partition::hidden>.
template <auto Member, auto... Others>
Result<Verdict> into(Draft& draft, std::string_view value) {
  BH_TRY(parse_value(value, owner(draft, Member).*Member));
  ((owner(draft, Others).*Others = owner(draft, Member).*Member), ...);
  return Verdict{};
}

// The reader of a key whose value is a list of these flags.
template <const auto& Flags>
Result<Verdict> flags_of(Draft& draft, std::string_view value) {
  return read_flags(draft, value, Flags);
}

// The reader of a flag that sets fields to `Value`.
template <bool Value, auto... Members>
Result<Verdict> set_to(Draft& draft, std::string_view /*value*/) {
  ((owner(draft, Members).*Members = Value), ...);
  return Verdict{};
}

// For a file, whose relative path starts at the first file's directory.
template <auto Member>
Result<Verdict> file_into(Draft& draft, std::string_view value) {
  if (value.empty()) return fail("expected the name of a file");
  return into<Member>(draft, resolve_path(draft.directory, value));
}

template <auto Member>
Result<Verdict> weights_into(Draft& draft, std::string_view value) {
  return read_tres_weights(value, owner(draft, Member).*Member);
}

// OverTimeLimit, of the cluster or of a partition.
template <auto Member>
Result<Verdict> over_minutes_into(Draft& draft, std::string_view value) {
  uint32_t minutes = kNoTimeLimit;
  if (!is_unlimited(value)) BH_TRY(parse_value(value, minutes));
  owner(draft, Member).*Member = minutes;
  return Verdict{};
}

// For a duration, written as a time limit is.
template <auto Member>
Result<Verdict> seconds_into(Draft& draft, std::string_view value) {
  BH_LET(owner(draft, Member).*Member, parse_duration(value));
  return Verdict{};
}

// For a count that must be from 1 to `Most`.
template <auto Member, uint32_t Most = UINT32_MAX>
Result<Verdict> count_into(Draft& draft, std::string_view value) {
  uint32_t count = 0;
  if (!parse_value(value, count) || count == 0 || count > Most) {
    return fail("expected a whole number from 1 to {}", Most);
  }
  owner(draft, Member).*Member = count;
  return Verdict{};
}

}  // namespace bulkhead::inline config
