#include "control/controller/waiters.h"

#include <algorithm>

#include "base/overloaded.h"
#include "control/controller/handlers.h"
#include "control/controller/rights.h"

namespace bulkhead::control::inline controller {
namespace {

// The job, or any record of the array. Null if neither is live.
const Job* any_record_of(State& state, JobId id) {
  const auto array = state.arrays.find(id);
  if (array == state.arrays.end()) return state.find_job(id);
  const LiveArray& records = array->second;
  return state.find_job(*(records.waiting.empty() ? records.started : records.waiting).begin());
}

// The store shows an ended job only to its owner, unless the caller was let in while it was live.
Decision<> await_job(State& state, const Asked& asked, const AwaitJob& request, bool has_waited) {
  const auto visibility =
      state.config.private_data.jobs ? JobRights(state, asked).visibility() : std::nullopt;
  const Job* live = any_record_of(state, request.job);
  if (live != nullptr && visibility && !is_visible(*visibility, *live->spec)) return denied();
  if (const Job* job = state.find_job(request.job);
      job != nullptr && job->run && !job->run->awaits_launch && !request.until_end) {
    state.reply(asked.caller.id, Awaited{*job});
  } else if (job != nullptr && request.takes_notices && state.notices.contains(job->id) &&
             state.may_change(asked.caller, *job)) {
    state.reply(asked.caller.id, Awaited{state.specs.whole(*job),
                                         std::move(state.notices.extract(job->id).mapped())});
  } else if (live != nullptr) {
    add_waiter(state, request.job, {asked.caller, request, asked.facts.user_name});
  } else {
    state.batch.effects.emplace_back(
        AskStore{asked.caller, request, {}, has_waited || !visibility});
  }
  return {};
}

}  // namespace

void add_waiter(State& state, JobId job, Waiter waiter) {
  forget_waiter(state, waiter.caller.id);
  state.waiting_clients[waiter.caller.id] = job;
  state.waiters[job].push_back(std::move(waiter));
}

void answer_waiters(State& state, JobId job) {
  const auto found = state.waiters.find(job);
  if (found == state.waiters.end()) return;
  const auto awaits_end = [](const Waiter& waiter) {
    const auto* await = std::get_if<AwaitJob>(&waiter.request);
    return await != nullptr && await->until_end;
  };
  if (state.arrays.contains(job) && std::ranges::all_of(found->second, awaits_end)) return;
  auto entry = state.waiters.extract(found);
  // Each request is simply made again, and goes back to waiting if it must.
  for (Waiter& waiter : entry.mapped()) {
    state.waiting_clients.erase(waiter.caller.id);
    Asked asked{.caller = std::move(waiter.caller),
                .facts = {.user_name = std::move(waiter.user_name)}};
    const auto decision =
        std::visit(Overloaded{[&](AwaitJob& await) { return await_job(state, asked, await, true); },
                              [&](auto& step) { return handle(state, asked, step); }},
                   waiter.request);
    if (!decision) state.reply(asked.caller.id, decision.error());
  }
}

void forget_waiter(State& state, ClientId client) {
  const auto entry = state.waiting_clients.extract(client);
  if (!entry) return;
  const auto waiters = state.waiters.find(entry.mapped());
  std::erase_if(waiters->second, [&](const Waiter& waiter) { return waiter.caller.id == client; });
  if (waiters->second.empty()) state.waiters.erase(waiters);
}

void forget_waiters_of(State& state, ConnectionId connection) {
  while (true) {
    const auto next = state.waiting_clients.lower_bound({connection, 0});
    if (next == state.waiting_clients.end() || next->first.connection != connection) return;
    forget_waiter(state, next->first);
  }
}

Decision<> handle(State& state, Asked& asked, AwaitJob& request) {
  return await_job(state, asked, request, false);
}

}  // namespace bulkhead::control::inline controller
