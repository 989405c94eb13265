// Fair Tree: every user of a better-served account ranks below every user of a worse-served one.
#pragma once

#include <vector>

#include "control/accounts/tree.h"

namespace bulkhead::control::inline accounts {

struct FairShare {
  double shares = 0;  // as a part of its own and its siblings'
  double usage = 0;   // likewise
  double level = 0;   // shares over usage
  double factor = 0;  // of a user: the rank, over the number of users' associations
};

// Both are by branch. An account's usage includes that of everything below it.
std::vector<FairShare> rank_by_fair_tree(const AccountTree& tree, const std::vector<double>& usage);

}  // namespace bulkhead::control::inline accounts
