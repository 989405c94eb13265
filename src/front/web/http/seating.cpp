#include "front/web/http/seating.h"

#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <string_view>
#include <utility>

namespace bulkhead {
namespace {

// Enough for a TLS handshake and a request, from all but the farthest clients.
constexpr std::chrono::milliseconds kStrangersGrace(500);
constexpr std::chrono::milliseconds kSeatCheckInterval(50);
// A displaced thread may still be waiting for the controller's word on a token.
constexpr size_t kMostLeavers = 64;

bool is_stranger(const WebVisitor& visitor) {
  return !visitor.has_shown_token && !visitor.is_displaced;
}

// One that only waits for this server, or for the controller, may well have a good token.
bool has_had_its_turn(const WebVisitor& visitor, Instant now) {
  return now - visitor.arrival >= kStrangersGrace &&
         (visitor.keeps_us_waiting || visitor.was_answered);
}

}  // namespace

size_t Seating::count_seated() const {
  return std::count_if(visitors_.begin(), visitors_.end(),
                       [](const WebVisitor& visitor) { return !visitor.is_displaced; });
}

// The oldest, of the address that has the most, so that a crowd displaces its own.
WebVisitor* Seating::choose_stranger() {
  std::map<std::string_view, size_t> crowds;
  for (const WebVisitor& visitor : visitors_)
    crowds[visitor.address] += is_stranger(visitor) ? 1 : 0;
  size_t largest = 0;
  for (const auto& [address, size] : crowds) largest = std::max(largest, size);
  const Instant now = SteadyClock::now();
  for (WebVisitor& visitor : visitors_) {
    if (is_stranger(visitor) && crowds[visitor.address] == largest &&
        has_had_its_turn(visitor, now))
      return &visitor;
  }
  return nullptr;
}

bool Seating::can_seat_another() {
  return visitors_.size() < kMostConnections + kMostLeavers &&
         (count_seated() < kMostConnections || choose_stranger() != nullptr);
}

WebVisitor& Seating::seat(Fd socket, std::string address) {
  if (WebVisitor* stranger = count_seated() < kMostConnections ? nullptr : choose_stranger()) {
    stranger->is_displaced = true;
    shutdown(stranger->socket.get(), SHUT_RDWR);
  }
  WebVisitor& visitor = visitors_.emplace_back();
  visitor.socket = std::move(socket);
  visitor.address = std::move(address);
  return visitor;
}

void Seating::clear_away() {
  visitors_.remove_if([](const WebVisitor& visitor) { return visitor.is_done.load(); });
}

Instant Seating::next_chance() const {
  const bool has_strangers = std::any_of(visitors_.begin(), visitors_.end(), is_stranger);
  return has_strangers ? SteadyClock::now() + kSeatCheckInterval : kNever;
}

}  // namespace bulkhead
