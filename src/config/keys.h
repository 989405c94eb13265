// The key table.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/draft.h"
#include "config/values.h"

namespace bulkhead::inline config {

struct Verdict {
  KeySupport support = KeySupport::kHonoured;
  std::string reason;
  bool restricts_access = false;
};

using KeyReader = Result<Verdict> (*)(Draft& draft, std::string_view value);

// Keys that are treated alike.
struct KeyRow {
  std::string_view names;    // separated by spaces
  KeyReader read = nullptr;  // without one, the rest decides
  KeySupport support = KeySupport::kHonoured;
  std::string_view reason;
  std::string_view harmless;  // the values that ask for what is done anyway
  bool restricts_access = false;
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

// Reads "flag,flag=value" by a table of its own. A flag that is not in it is unsupported.
Result<Verdict> read_flags(Draft& draft, std::string_view list, std::span<const KeyRow> flags);

// A relative path starts at the first file's directory. "none" and an empty value stay as they are.
std::string beside_configuration(const Draft& draft, std::string_view program);

// PreemptMode, of the cluster or of a partition.
Result<Verdict> read_preempt_mode(std::string_view value, PreemptMode& mode);
// "CPU=1,Mem=0.25G,GRES/gpu=2"
Result<Verdict> read_tres_weights(std::string_view value, std::vector<TresWeight>& weights);

// The part of the draft that has a given member.
template <class T>
Draft& owner(Draft& draft, T Draft::*) {
  return draft;
}
template <class T>
ClusterConfig& owner(Draft& draft, T ClusterConfig::*) {
  return draft.cluster;
}
template <class T>
ContainmentPolicy& owner(Draft& draft, T ContainmentPolicy::*) {
  return draft.cluster.containment;
}
template <class T>
PriorityPolicy& owner(Draft& draft, T PriorityPolicy::*) {
  return draft.cluster.priority;
}
template <class T>
BackfillPolicy& owner(Draft& draft, T BackfillPolicy::*) {
  return draft.cluster.backfill;
}
template <class T>
PreemptPolicy& owner(Draft& draft, T PreemptPolicy::*) {
  return draft.cluster.preemption;
}
template <class T>
Enforcement& owner(Draft& draft, T Enforcement::*) {
  return draft.cluster.enforcement;
}
template <class T>
PrivateData& owner(Draft& draft, T PrivateData::*) {
  return draft.cluster.private_data;
}
template <class T>
SiteScripts& owner(Draft& draft, T SiteScripts::*) {
  return draft.cluster.scripts;
}
template <class T>
Upkeep& owner(Draft& draft, T Upkeep::*) {
  return draft.cluster.upkeep;
}
template <class T>
Membership& owner(Draft& draft, T Membership::*) {
  return draft.cluster.membership;
}
template <class T>
NodeLife& owner(Draft& draft, T NodeLife::*) {
  return draft.cluster.node_life;
}
template <class T>
DeviceSettings& owner(Draft& draft, T DeviceSettings::*) {
  return draft.cluster.devices;
}
template <class T>
NodeLine& owner(Draft& draft, T NodeLine::*) {
  return draft.node;
}
template <class T>
NodeSpec& owner(Draft& draft, T NodeSpec::*) {
  return draft.node.spec;
}
template <class T>
NodeSetLine& owner(Draft& draft, T NodeSetLine::*) {
  return draft.node_set;
}
template <class T>
PartitionLine& owner(Draft& draft, T PartitionLine::*) {
  return draft.partition;
}
template <class T>
Partition& owner(Draft& draft, T Partition::*) {
  return draft.partition.partition;
}

// The reader of a key that sets one field: into<&Partition::hidden>.
template <auto Member>
Result<Verdict> into(Draft& draft, std::string_view value) {
  BH_TRY(parse_value(value, owner(draft, Member).*Member));
  return Verdict{};
}

// The reader of a flag that sets fields to `Value`.
template <bool Value, auto... Members>
Result<Verdict> set_to(Draft& draft, std::string_view /*value*/) {
  ((owner(draft, Members).*Members = Value), ...);
  return Verdict{};
}

// For a program that is not run by the nodes, whose agents find theirs by themselves.
template <auto Member>
Result<Verdict> program_into(Draft& draft, std::string_view value) {
  return into<Member>(draft, beside_configuration(draft, value));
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
