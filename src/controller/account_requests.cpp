#include "base/result.h"
#include "controller/handlers.h"
#include "controller/lifecycle.h"
#include "controller/rights.h"

namespace bulkhead {
namespace {

// As in Slurm, a waiting job goes with its association.
void cancel_orphans(State& state, UserId by) {
  std::vector<JobId> orphans;
  const JobSpec* last_spec = nullptr;
  bool is_orphaned = false;
  for (const auto& [id, job] : state.jobs) {
    if (job.run) continue;
    if (job.spec.get() != last_spec)
      is_orphaned = state.accounts.is_orphaned(*(last_spec = job.spec.get()));
    if (is_orphaned) orphans.push_back(id);
  }
  for (const JobId id : orphans) {
    end_job(state, state.jobs.at(id),
            {.state = JobState::kCancelled,
             .cause = kCauseCancelled,
             .explanation = "Its association or its QOS was deleted.",
             .cancelled_by = by});
  }
}

}  // namespace

Decision<> handle(State& state, Asked& asked, AccountsRequest& request) {
  BH_LET(AccountsReply reply, state.accounts.answer(person_of(state, asked), request, state.now));
  const std::vector<AccountChange> changes = state.accounts.take_changes();
  bool has_removed = false;
  for (const AccountChange& change : changes) {
    has_removed |= change.removed;
    state.batch.changes.accounts.push_back(change);
  }
  if (has_removed) cancel_orphans(state, asked.caller.uid);
  if (!changes.empty()) {
    state.inventory.note_new_layout();
    state.scheduler.request_pass();
  }
  state.reply(asked.caller.id, std::move(reply));
  return {};
}

}  // namespace bulkhead
