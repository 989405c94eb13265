// What a change of the registry says in the audit trail.
#pragma once

#include <utility>
#include <vector>

#include "control/accounts/registry.h"
#include "model/trail.h"

namespace bulkhead::control::inline accounts {

// One for each record that differs, and for each of the `resets` of usage: whether of a QOS, and
// the id. The time and the person are left out.
std::vector<Transaction> transactions_of(const Registry& draft,
                                         const std::vector<std::pair<bool, uint32_t>>& resets);

}  // namespace bulkhead::control::inline accounts
