// The keys that set the same thing as another.
#include "config/keys.h"

namespace bulkhead::inline config {
namespace {

struct Rivalry {
  std::string_view loser;
  std::string_view winner;
  bool is_total = true;  // else the loser has other effects too
  bool is_within_a_line = false;
};

// A key's stronger rivals come last.
constexpr Rivalry kRivalries[] = {
    {"Procs", "CPUs"},
    {"Sockets", "SocketsPerBoard"},
    {.loser = "Features", .winner = "Feature", .is_within_a_line = true},
    {"Shared", "OverSubscribe"},
    {"Shared", "Exclusive", false},
    {"OverSubscribe", "Exclusive", false},
    {"ExclusiveUser", "Exclusive"},
    {"PriorityTier", "Priority"},
    {"PriorityJobFactor", "Priority"},
    {"DefMemPerTask", "DefMemPerCPU"},
    {"DefMemPerTask", "DefMemPerNode"},
    {"DefMemPerCPU", "DefMemPerNode"},
    {"MaxMemPerTask", "MaxMemPerCPU"},
    {"MaxMemPerTask", "MaxMemPerNode"},
    {"MaxMemPerCPU", "MaxMemPerNode"},
    {"MemLimitEnforce", "JobAcctGatherParams", false},
    {"PrologEpilogTimeout", "PrologTimeout", false},
    {"PrologEpilogTimeout", "EpilogTimeout", false},
    {"PropagateResourceLimits", "PropagateResourceLimitsExcept"},
};

RivalUses* uses_in_scope(Draft& draft) {
  if (draft.scope == KeyScope::kNode) return &draft.node.rivals;
  if (draft.scope == KeyScope::kPartition) return &draft.partition.rivals;
  return draft.scope == KeyScope::kCluster ? &draft.rivals : nullptr;
}

bool sets_nothing(std::string_view key, std::string_view value) {
  const bool is_memory = key.starts_with("DefMem") || key.starts_with("MaxMem");
  return is_memory && (is_one_of(value, "0 none") || is_unlimited(value));
}

}  // namespace

std::vector<Assignment> settle_rivals(Draft& draft, std::string_view key, const RivalUse& use) {
  std::vector<Assignment> winners;
  RivalUses* uses = uses_in_scope(draft);
  for (const Rivalry& rivalry : kRivalries) {
    if (uses == nullptr || (key != rivalry.loser && key != rivalry.winner)) continue;
    (*uses)[key] = use;
    if (sets_nothing(key, use.value)) uses->erase(key);
    const auto loser = uses->find(rivalry.loser);
    const auto winner = uses->find(rivalry.winner);
    if (loser == uses->end() || winner == uses->end()) continue;
    if (rivalry.is_within_a_line && loser->second.place != winner->second.place) continue;
    if (key == rivalry.loser)
      winners.push_back({std::string(rivalry.winner), winner->second.value});
    if (!rivalry.is_total) continue;
    record_key_use(draft,
                   {std::string(rivalry.loser), loser->second.place, KeySupport::kUnsupported,
                    format("as in Slurm, it gives way to {}", rivalry.winner)});
  }
  return winners;
}

}  // namespace bulkhead::inline config
