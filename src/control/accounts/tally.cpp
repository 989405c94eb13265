#include "control/accounts/tally.h"

#include <algorithm>

namespace bulkhead::control::inline accounts {

double amount_of(const ByTres& amounts, std::string_view name) {
  const auto found = std::ranges::find(amounts, name, &ByTres::value_type::first);
  return found != amounts.end() ? found->second : 0;
}

double& amount_in(ByTres& amounts, const std::string& name) {
  auto at = std::ranges::find(amounts, name, &ByTres::value_type::first);
  if (at != amounts.end()) return at->second;
  at = std::ranges::upper_bound(amounts, name, {}, &ByTres::value_type::first);
  return amounts.emplace(at, name, 0)->second;
}

void clear_tally(Tally& tally) {
  tally.live = tally.running = 0;
  tally.wall_seconds = 0;
  for (ByTres* amounts : {&tally.held, &tally.promised_seconds, &tally.used_seconds})
    amounts->clear();
  tally.jobs_by_node.clear();
}

}  // namespace bulkhead::control::inline accounts
