#include "control/server/turns.h"

namespace bulkhead::control::inline server {
namespace {

constexpr size_t kMostWaitingRequests = 8192;
constexpr size_t kMostWaitingBytes = size_t{32} << 20;

}  // namespace

bool Turns::take(const Claim& claim, Callback begin) {
  if (under_way_.contains(claim.client) || waiting_.contains(claim.client)) return false;
  const QueueKey key(claim.uid, claim.kind);
  Queue& queue = queues_[key];
  if (queue.under_way < claim.at_once) {
    ++queue.under_way;
    under_way_[claim.client] = key;
    if (beginning_ == 0) {
      begin();
    } else {
      begin_soon(std::move(begin));
    }
    return true;
  }
  if (queue.waiting.size() >= kMostWaitingRequests || queue.waiting_bytes >= kMostWaitingBytes)
    return false;
  queue.waiting[++arrivals_] = claim.client;
  queue.waiting_bytes += claim.bytes;
  waiting_[claim.client] = {key, arrivals_, claim.bytes, std::move(begin)};
  return true;
}

void Turns::end(ClientId client) {
  const auto ended = under_way_.extract(client);
  if (!ended) return;
  const QueueKey key = ended.mapped();
  Queue& queue = queues_.at(key);
  if (queue.waiting.empty()) {
    if (--queue.under_way == 0) queues_.erase(key);
    return;
  }
  const ClientId next = queue.waiting.begin()->second;
  under_way_[next] = key;
  begin_soon(stop_waiting(next));
}

// The loop hears everybody else in between, and keeps a user's submissions in their order.
void Turns::begin_soon(Callback begin) {
  ++beginning_;
  loop_.post([this, begin = std::move(begin)] {
    --beginning_;
    begin();
  });
}

Callback Turns::stop_waiting(ClientId client) {
  Waiting request = std::move(waiting_.extract(client).mapped());
  Queue& queue = queues_.at(request.queue);
  queue.waiting.erase(request.arrival);
  queue.waiting_bytes -= request.bytes;
  return std::move(request.begin);
}

void Turns::withdraw(ClientId first, ClientId last) {
  for (auto next = waiting_.lower_bound(first); next != waiting_.end() && next->first <= last;)
    stop_waiting((next++)->first);
}

void Turns::clear() {
  queues_.clear();
  under_way_.clear();
  waiting_.clear();
}

}  // namespace bulkhead::control::inline server
