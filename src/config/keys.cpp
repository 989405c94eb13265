#include "config/keys.h"

#include <algorithm>
#include <map>

#include "base/scanning.h"
#include "base/spelling.h"
#include "base/text.h"
#include "config/binding_keys.h"

namespace bulkhead::inline config {
namespace {

struct KnownKey {
  std::string_view name;
  const KeyRow* row = nullptr;
};

using KeyIndex = std::map<std::string, KnownKey>;  // by the name in lower case

KeyIndex index_rows(std::initializer_list<std::span<const KeyRow>> tables) {
  KeyIndex index;
  for (const std::span<const KeyRow> table : tables) {
    for (const KeyRow& row : table) {
      for (const std::string_view name : split_words(row.names))
        index[to_lower(name)] = {name, &row};
    }
  }
  return index;
}

struct ScopeKeys {
  KeyScope scope;
  std::string_view section;
  std::string_view home;
  KeyIndex keys;
};

const std::vector<ScopeKeys>& all_scopes() {
  static const std::vector<ScopeKeys> scopes = {
      {KeyScope::kCluster, "slurm.conf", "on a line of its own in slurm.conf",
       index_rows({cluster_keys(), inert_cluster_keys(), priority_keys(), scheduler_keys(),
                   site_keys(), host_keys(), binding_keys(), memory_keys(), containment_keys()})},
      {KeyScope::kCgroup, "cgroup.conf", "in cgroup.conf", index_rows({cgroup_keys()})},
      {KeyScope::kNode, "NodeName", "on a NodeName line", index_rows({node_keys()})},
      {KeyScope::kPartition, "PartitionName", "on a PartitionName line",
       index_rows({partition_keys(), memory_keys()})},
      {KeyScope::kNodeSet, "NodeSet", "on a NodeSet line", index_rows({node_set_keys()})},
      {KeyScope::kDownNodes, "DownNodes", "on a DownNodes line", index_rows({down_node_keys()})},
      {KeyScope::kPowerAction, "PowerAction", "on a PowerAction line",
       index_rows({power_action_keys()})},
  };
  return scopes;
}

Result<KnownKey> find_key(KeyScope scope, std::string_view key) {
  const std::string lower = to_lower(key);
  std::string_view home;
  std::vector<std::string_view> names;
  for (const ScopeKeys& candidate : all_scopes()) {
    const auto found = candidate.keys.find(lower);
    if (found != candidate.keys.end() && candidate.scope == scope) return found->second;
    if (found != candidate.keys.end() && home.empty()) home = candidate.home;
    if (candidate.scope != scope) continue;
    for (const auto& entry : candidate.keys) names.push_back(entry.second.name);
  }
  if (!home.empty()) return fail("{} belongs {}", key, home);
  const auto meant = closest_word(key, names);
  return fail("unknown key {}{}", key, meant ? format("; did you mean {}?", *meant) : "");
}

Result<Verdict> judge(const KeyRow& row, Draft& draft, std::string_view value) {
  if (row.read != nullptr) return row.read(draft, value);
  if (row.support == KeySupport::kUnsupported &&
      (value.empty() || is_one_of(value, row.harmless))) {
    return Verdict{};
  }
  return Verdict{row.support, std::string(row.reason)};
}

void note_typed_value(Draft& draft, const KnownKey& key, std::string_view value,
                      const Verdict& verdict) {
  if (draft.scope != KeyScope::kCluster && draft.scope != KeyScope::kCgroup) return;
  const bool is_lacking =
      key.row->support == KeySupport::kUnsupported || verdict.support == KeySupport::kUnsupported;
  draft.typed[to_lower(key.name)] = {
      verdict.flags_in_force.value_or(std::string(is_lacking ? "" : value)),
      verdict.support == KeySupport::kNotNeeded};
}

}  // namespace

void record_key_use(Draft& draft, KeyUse use) {
  const bool listed = std::ranges::any_of(draft.keys, [&](const KeyUse& other) {
    return other.key == use.key && other.support == use.support && other.reason == use.reason;
  });
  if (!listed) draft.keys.push_back(std::move(use));
}

Result<> apply_key(Draft& draft, std::string_view key, std::string_view value,
                   const std::string& place) {
  const auto known = find_key(draft.scope, key);
  if (!known) return fail("{}: {}", place, known.error().message);
  auto verdict = judge(*known->row, draft, value);
  if (!verdict) return fail("{}: {}={}: {}", place, known->name, value, verdict.error().message);
  note_typed_value(draft, *known, value, *verdict);
  record_key_use(draft, {std::string(known->name), place, verdict->support,
                         std::move(verdict->reason), verdict->restricts_access});
  for (const auto& [winner, its_value] :
       settle_rivals(draft, known->name, {std::string(value), place})) {
    BH_LET(const KnownKey rival, find_key(draft.scope, winner));
    BH_TRY(judge(*rival.row, draft, its_value));
  }
  return {};
}

Result<Verdict> read_flags(Draft& draft, std::string_view list, std::span<const KeyRow> flags) {
  std::vector<std::string> needless;
  std::vector<std::string> lacking;
  std::vector<std::string> in_force;
  Verdict whole;
  bool honours_some = list.empty();
  for (std::string_view value : split(list, ',')) {
    const std::string_view flag = trim(value);
    const std::string_view name = trim(take_piece(value, "="));
    if (name.empty()) continue;
    const auto row = std::ranges::find_if(
        flags, [&](const KeyRow& each) { return is_one_of(name, each.names); });
    Result<Verdict> verdict = Verdict{KeySupport::kUnsupported, "without effect"};
    if (row != flags.end()) {
      verdict = row->read != nullptr ? row->read(draft, value)
                                     : Verdict{row->support, std::string(row->reason)};
    }
    if (!verdict) return fail("{}: {}", name, verdict.error().message);
    if (verdict->support != KeySupport::kUnsupported) in_force.emplace_back(flag);
    whole.restricts_access |= verdict->restricts_access;
    honours_some |= verdict->support == KeySupport::kHonoured;
    if (verdict->support == KeySupport::kHonoured) continue;
    (verdict->support == KeySupport::kNotNeeded ? needless : lacking)
        .push_back(format("{}: {}", name, verdict->reason));
  }
  whole.support = honours_some ? KeySupport::kHonoured : KeySupport::kNotNeeded;
  if (!lacking.empty()) whole.support = KeySupport::kUnsupported;
  if (!needless.empty()) {
    const bool is_mixed = whole.support != KeySupport::kNotNeeded;
    lacking.push_back((is_mixed ? "not needed: " : "") + join(needless, "; "));
  }
  whole.reason = join(lacking, "; ");
  whole.flags_in_force = join(in_force, ",");
  return whole;
}

std::vector<KeyDescription> describe_keys() {
  std::vector<KeyDescription> all;
  for (const ScopeKeys& scope : all_scopes()) {
    for (const auto& [lower, key] : scope.keys)
      all.push_back({scope.section, key.name, key.row->support, key.row->reason});
  }
  return all;
}

}  // namespace bulkhead::inline config
