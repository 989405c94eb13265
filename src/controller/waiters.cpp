#include "controller/waiters.h"

#include "controller/handlers.h"
#include "controller/rights.h"

namespace bulkhead {

void add_waiter(State& state, JobId job, Waiter waiter) {
  forget_waiter(state, waiter.caller.id);
  state.waiting_clients[waiter.caller.id] = job;
  state.waiters[job].push_back(std::move(waiter));
}

void answer_waiters(State& state, JobId job) {
  auto entry = state.waiters.extract(job);
  if (!entry) return;
  // Each request is simply made again, and goes back to waiting if it must.
  for (Waiter& waiter : entry.mapped()) {
    state.waiting_clients.erase(waiter.caller.id);
    Asked asked{std::move(waiter.caller)};
    const auto decision =
        std::visit([&](auto& request) { return handle(state, asked, request); }, waiter.request);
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
  const Job* job = state.find_job(request.job);
  const auto visibility =
      state.config.private_data.jobs ? JobRights(state, asked).visibility() : std::nullopt;
  if (job != nullptr && visibility && !is_visible(*visibility, *job->spec)) return denied();
  if (job != nullptr && job->run && !request.until_end) {
    state.reply(asked.caller.id, Awaited{*job});
  } else if (job != nullptr || state.arrays.contains(request.job)) {
    add_waiter(state, request.job, {asked.caller, request});
  } else {
    state.batch.effects.emplace_back(AskStore{asked.caller, request, {}, !visibility});
  }
  return {};
}

}  // namespace bulkhead
