#include "control/controller/trail.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "control/controller/request_summary.h"
#include "control/controller/rights.h"
#include "model/periods.h"

namespace bulkhead::control::inline controller {
namespace {

// One request can name a million jobs, or carry a long comment.
constexpr size_t kLongestTrailText = 8192;

void shorten_for_trail(std::string& text) {
  if (text.size() > kLongestTrailText) text = valid_utf8(text.substr(0, kLongestTrailText)) + "...";
}

void add_to_trail(State& state, Transaction transaction) {
  transaction.time = state.now;
  shorten_for_trail(transaction.where);
  shorten_for_trail(transaction.info);
  state.batch.changes.trail.push_back({.body = std::move(transaction)});
}

void sign(Transaction& transaction, const Asked& asked) {
  transaction.uid = asked.caller.uid;
  transaction.actor = asked.facts.user_name;
}

void record(State& state, ExpectedChange change) {
  if (!change.subjects.empty()) {
    change.transaction.where =
        change.are_nodes ? fold_hostlist(change.subjects) : join(change.subjects, ",");
  }
  add_to_trail(state, std::move(change.transaction));
}

// False if no subject is left. A refused part of one, such as an array's tasks, is noted instead.
bool drop_unchanged(ExpectedChange& change, const Changed& changed) {
  if (changed.exceptions.empty()) return true;
  std::set<std::string_view> unchanged;
  for (const Unchanged& exception : changed.exceptions) unchanged.insert(exception.subject);
  const std::vector<std::string> asked = change.subjects;
  std::erase_if(change.subjects, [&](const std::string& it) { return unchanged.contains(it); });
  for (const std::string& subject : asked) unchanged.erase(subject);
  if (!asked.empty() && change.subjects.empty()) return false;
  if (std::string& info = change.transaction.info; !unchanged.empty()) {
    const std::vector<std::string> parts(unchanged.begin(), unchanged.end());
    info += (info.empty() ? "Refused=" : " Refused=") + join(parts, ",");
  }
  return true;
}

bool is_same_episode(const NodeEpisode& a, const NodeEpisode& b) {
  return std::tie(a.down, a.was_silent, a.reason) == std::tie(b.down, b.was_silent, b.reason);
}

void follow_episode(State& state, NodeIndex index) {
  NodeStatus& node = state.nodes[index];
  std::optional<NodeEpisode> present = episode_of(state.config.nodes[index], node.record);
  if (node.episode && present && is_same_episode(*node.episode, *present)) {
    node.record.episode_start = node.episode->start;
    return;
  }
  if (node.episode) {
    node.episode->end = std::max(state.now, node.episode->start);
    state.batch.changes.trail.push_back({.body = std::move(*node.episode)});
    node.episode.reset();
  }
  node.record.episode_start = present ? state.now : 0;
  if (!present) return;
  present->start = state.now;
  node.episode.emplace() = std::move(*present);
}

void end_period(State& state, const Reservation& reservation) {
  if (reservation.start_time > state.now) return;
  ReservedPeriod period = period_of(reservation, [&](const std::string& name) {
    const auto index = state.inventory.find_node(name);
    return index ? &state.config.nodes[*index] : nullptr;
  });
  period.end = std::min(period.end, state.now);
  state.batch.changes.trail.push_back({.body = std::move(period)});
}

}  // namespace

void expect_change(State& state, const Asked& asked) {
  std::optional<ExpectedChange> change = summarise_request(state, asked.request);
  if (!change) return;
  Transaction& transaction = change->transaction;
  sign(transaction, asked);
  // Actors can read their own transactions, which must tell them nothing of a private job.
  if (state.config.private_data.jobs && transaction.user != transaction.actor &&
      !is_operator(state, asked))
    transaction.account = transaction.user = "";
  state.expected_changes.insert_or_assign(asked.caller.id, std::move(*change));
}

void settle_change(State& state, ClientId client, const Reply& reply) {
  auto expected = state.expected_changes.extract(client);
  if (!expected || std::holds_alternative<Refusal>(reply)) return;
  ExpectedChange& change = expected.mapped();
  const auto* changed = std::get_if<Changed>(&reply);
  if (changed != nullptr && !drop_unchanged(change, *changed)) return;
  if (const auto* named = std::get_if<ReservationChanged>(&reply))
    change.transaction.where = named->name;
  record(state, std::move(change));
}

void record_unfinished_change(State& state, ClientId client) {
  if (auto expected = state.expected_changes.extract(client))
    record(state, std::move(expected.mapped()));
}

void record_transaction(State& state, const Asked& asked, Transaction transaction) {
  sign(transaction, asked);
  add_to_trail(state, std::move(transaction));
}

void note_periods(State& state) {
  Changes& changes = state.batch.changes;
  for (NodeRecord& changed : changes.nodes) {
    const auto index = state.inventory.find_node(changed.name);
    if (!index) continue;
    follow_episode(state, *index);
    changed.episode_start = state.nodes[*index].record.episode_start;
  }
  for (const auto& [reservation, removed] : changes.reservations) {
    if (removed) end_period(state, reservation);
  }
}

void note_recurring_reservations(State& state) {
  for (const auto& [name, reservation] : state.bookings.all()) {
    if (reservation.recurrence != Recurrence::kOnce && reservation.end_time <= state.now)
      end_period(state, reservation);
  }
}

}  // namespace bulkhead::control::inline controller
