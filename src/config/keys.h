// The key table. Its rows are in the files named *_keys.cpp.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/draft.h"
#include "config/values.h"

namespace bulkhead {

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
constexpr KeyRow restricting(std::string_view names, std::string_view reason,
                             std::string_view harmless = "") {
  return {names, nullptr, KeySupport::kUnsupported, reason, harmless, true};
}

std::span<const KeyRow> cluster_keys();
std::span<const KeyRow> inert_cluster_keys();
std::span<const KeyRow> memory_keys();
std::span<const KeyRow> containment_keys();
std::span<const KeyRow> cgroup_keys();
std::span<const KeyRow> node_keys();
std::span<const KeyRow> down_node_keys();
std::span<const KeyRow> node_set_keys();
std::span<const KeyRow> partition_keys();

// Applies KEY=VALUE in the draft's scope, and records the verdict.
Result<> apply_key(Draft& draft, std::string_view key, std::string_view value,
                   const std::string& place);

// The verdict on a list of flags, of which `ignored` have no effect.
Verdict verdict_on_flags(const std::vector<std::string>& ignored);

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

// The same for a count that must be from 1 to `Most`.
template <auto Member, uint32_t Most = UINT32_MAX>
Result<Verdict> count_into(Draft& draft, std::string_view value) {
  uint32_t count = 0;
  if (!parse_value(value, count) || count == 0 || count > Most) {
    return fail("expected a whole number from 1 to {}", Most);
  }
  owner(draft, Member).*Member = count;
  return Verdict{};
}

}  // namespace bulkhead
