// What the jobs of one association or QOS add up to.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "control/accounts/registry.h"

namespace bulkhead::control::inline accounts {

// In order of the names. There are few, and every branch has them.
using ByTres = std::vector<std::pair<std::string, double>>;
double amount_of(const ByTres& amounts, std::string_view name);
// It begins at 0.
double& amount_in(ByTres& amounts, const std::string& name);

template <class Map>
void add_scaled(ByTres& sum, const Map& amounts, double factor) {
  sum.reserve(amounts.size());
  for (const auto& [name, amount] : amounts)
    amount_in(sum, name) += static_cast<double>(amount) * factor;
}

struct Tally {
  int64_t live = 0;
  int64_t running = 0;
  ByTres held;
  ByTres promised_seconds;  // by the time limits of running jobs, and not yet charged
  ByTres used_seconds;
  double wall_seconds = 0;
  ByName<int64_t> jobs_by_node;  // only where some limit counts nodes
};

// Its lists keep their room for the next count.
void clear_tally(Tally& tally);

struct QosTallies {
  Tally all;
  ByName<Tally> by_user;
  ByName<Tally> by_account;
};

}  // namespace bulkhead::control::inline accounts
