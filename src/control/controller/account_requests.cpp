#include <algorithm>

#include "base/result.h"
#include "control/controller/handlers.h"
#include "control/controller/rights.h"
#include "control/controller/trail.h"

namespace bulkhead::control::inline controller {

Decision<> handle(State& state, Asked& asked, AccountsRequest& request) {
  BH_LET(AccountsReply reply, state.accounts.answer(person_of(state, asked), request, state.now));
  const std::vector<AccountChange> changes = state.accounts.take_changes();
  for (const AccountChange& change : changes) state.batch.changes.accounts.push_back(change);
  for (Transaction& it : state.accounts.take_transactions())
    record_transaction(state, asked, std::move(it));
  // A question about shares has them worked out anew.
  state.scheduler.note_new_standings();
  if (!changes.empty()) {
    const auto sets_terms = [&](const AccountChange& change) {
      return state.config.enforcement.limits || std::holds_alternative<Qos>(change.entry.body);
    };
    state.inventory.note_new_layout();
    if (std::ranges::any_of(changes, sets_terms)) state.inventory.note_new_terms();
    state.scheduler.request_pass();
  }
  return state.answer(asked, std::move(reply));
}

}  // namespace bulkhead::control::inline controller
