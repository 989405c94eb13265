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
  if (!changes.empty()) {
    state.inventory.note_new_layout();
    state.scheduler.request_pass();
  }
  return state.answer(asked, std::move(reply));
}

}  // namespace bulkhead::control::inline controller
