#include "front/web/http/connection_table.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <system_error>

#include "front/console/console.h"

namespace bulkhead::front::inline web {

void ConnectionTable::add(const WebPeer& peer, Fd socket) {
  peers_[peer].waiting.push_back(std::move(socket));
  if (++waiting_ <= limits_.waiting) return;
  const auto length = [](const auto& entry) { return entry.second.waiting.size(); };
  std::ranges::max_element(peers_, {}, length)->second.waiting.pop_front();
  --waiting_;
}

Instant ConnectionTable::advance() {
  for (auto& [name, peer] : peers_)
    peer.served.remove_if([](const Served& each) { return each.connection.is_done.load(); });
  std::erase_if(peers_, [](const auto& entry) {
    return entry.second.served.empty() && entry.second.waiting.empty();
  });
  // No thread tells when its client's grace has run out.
  constexpr std::chrono::milliseconds kPlaceCheckInterval(50);
  while (waiting_ > 0) {
    if (!start_one()) return SteadyClock::now() + kPlaceCheckInterval;
  }
  return kNever;
}

// The peer that has the fewest places gets the next, from the one that has the most.
bool ConnectionTable::start_one() {
  std::multimap<size_t, Peer*> by_places;
  size_t total = 0;
  for (auto& [name, peer] : peers_) {
    size_t places = 0;
    for (const Served& each : peer.served) {
      if (each.connection.is_displaced()) continue;
      ++total;
      if (!each.connection.is_endless) ++places;
    }
    by_places.emplace(places, &peer);
  }
  for (auto entry = by_places.begin(); entry != by_places.end(); ++entry) {
    Peer& peer = *entry->second;
    if (peer.waiting.empty()) continue;
    const bool has_its_share = entry->first >= limits_.served_per_peer;
    if (!has_its_share && total < limits_.served) {
      start(peer, peer.waiting.begin());
      return true;
    }
    const auto gives_way = [&](const auto& other) {
      return other.second->make_room(peer.waiting.size());
    };
    // The newest goes first, so that a caller does not queue behind idle ones at its own address.
    if (has_its_share ? gives_way(*entry)
                      : std::any_of(by_places.rbegin(), std::reverse_iterator(entry), gives_way)) {
      start(peer, peer.waiting.end() - 1);
      return true;
    }
    if (!has_its_share) break;  // the rest could only ask the same peers
  }
  return false;
}

// One that has shown a token is displaced only if all have. Busy ones are asked to take turns.
bool ConnectionTable::Peer::make_room(size_t places_wanted) {
  const bool all_have_tokens = std::ranges::all_of(served, [](const Served& each) {
    return each.connection.has_shown_token || each.connection.is_displaced();
  });
  const Instant now = SteadyClock::now();
  for (Served& each : served) {
    WebConnection& connection = each.connection;
    if (connection.is_displaced() || connection.is_endless) continue;
    if ((all_have_tokens || !connection.has_shown_token) && connection.try_to_displace(now))
      return true;
    if (places_wanted == 0) continue;
    connection.should_close = true;
    --places_wanted;
  }
  return false;
}

void ConnectionTable::start(Peer& peer, const std::deque<Fd>::iterator& socket) {
  Served& served = peer.served.emplace_back(std::move(*socket));
  peer.waiting.erase(socket);
  --waiting_;
  try {
    served.thread = std::jthread(serve_, std::ref(served.connection));
  } catch (const std::system_error& error) {
    peer.served.pop_back();
    print_error("cannot serve a connection: {}", error.what());
  }
}

}  // namespace bulkhead::front::inline web
