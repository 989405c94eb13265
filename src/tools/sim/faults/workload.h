// A small site with a policy chosen by the dice, and what its users and operators ask of it.
#pragma once

#include <optional>

#include "tools/sim/dice.h"
#include "tools/sim/faults/model_store.h"

namespace bulkhead::tools::inline sim {

// This user's association has MaxJobs.
inline constexpr const char* kLimitedUser = "user0";
inline constexpr uint32_t kLimitedUsersJobs = 2;

ClusterConfig random_site(Dice& dice);
// Makes the accounts that the site enforces.
control::Asked site_accounts();
// A submission has `number` as its key, and the key as its comment.
control::Asked random_request(uint64_t number, const ClusterConfig& site, const ModelStore& store,
                              UnixTime now, Dice& dice);
// Undoes one thing that keeps jobs waiting by somebody's wish: a hold, a suspension or a drain.
std::optional<control::Asked> tidying_request(const ModelStore& store, Dice& dice);

}  // namespace bulkhead::tools::inline sim
