#include "node/agent/neighbours.h"

#include <utility>

namespace bulkhead::node::inline agent {
namespace {

Error nobody_to_ask(const std::string& node) {
  return {format("no controller is there to say where node {} is", node), EAGAIN};
}

}  // namespace

void Neighbours::connect(const std::string& node, Network::Handler handler) {
  if (network_ == nullptr)
    return turn_down(std::move(handler), {format("no agent of node {} runs here", node), ENOENT});
  Place& place = places_[node];
  place.waiting.push_back(std::move(handler));
  if (!place.is_certain && !place.is_asked_for) place.is_asked_for = ask_({node});
  // A doubtful address is tried at once, since the controller may be frozen.
  if (place.endpoint || !place.is_asked_for) serve_waiting(node, nobody_to_ask(node));
}

void Neighbours::learn(const AgentFound& found) {
  Place& place = places_[found.node];
  place.is_asked_for = false;
  place.endpoint = found.endpoint;
  place.is_certain = found.endpoint.has_value();
  serve_waiting(found.node, {format("the cluster has no node '{}'", found.node), ENOENT});
}

void Neighbours::controller_is_gone() {
  for (auto next = places_.begin(); next != places_.end();) {
    next->second.is_asked_for = false;
    const std::string node = (next++)->first;
    serve_waiting(node, nobody_to_ask(node));
  }
}

void Neighbours::doubt_all() {
  for (auto& [node, place] : places_) place.is_certain = false;
}

void Neighbours::serve_waiting(const std::string& node, const Error& if_unknown) {
  Place& place = places_.at(node);
  std::vector<Network::Handler> waiting = std::exchange(place.waiting, {});
  if (!place.endpoint) {
    places_.erase(node);
    for (Network::Handler& handler : waiting) turn_down(std::move(handler), if_unknown);
    return;
  }
  const std::string name = format("node {} at {}", node, to_string(*place.endpoint));
  for (Network::Handler& handler : waiting) {
    const auto dial = dials_.emplace(dials_.end());
    dial->emplace(
        *network_, *place.endpoint,
        [this, dial, node, name, handler = std::move(handler)](Result<std::unique_ptr<Link>> link) {
          dials_.erase(dial);
          if (link) return handler(std::move(link));
          if (places_.contains(node)) places_[node].is_certain = false;
          handler(fail("{}: {}", name, link.error().message));
        });
  }
}

void Neighbours::turn_down(Network::Handler handler, Error error) {
  loop_.post([handler = std::move(handler), error = std::move(error)] { handler(Failure(error)); });
}

}  // namespace bulkhead::node::inline agent
