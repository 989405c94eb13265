// The way to other nodes' agents. The controller says where they listen.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/network.h"
#include "wire/node_messages.h"

namespace bulkhead::node::inline agent {

class Neighbours {
 public:
  // `ask` returns false if the controller is not there.
  Neighbours(EventLoop& loop, std::function<bool(FindAgent)> ask)
      : loop_(loop), ask_(std::move(ask)) {}

  // One try. The handler comes once, from the loop. The code ENOENT means that the cluster has no
  // such node or is on one machine; after any other error it is worth trying again.
  void connect(const std::string& node, Network::Handler handler);

  void use(Network& network) { network_ = &network; }
  void learn(const AgentFound& found);
  void controller_is_gone();
  // The configuration may have changed. What is known still serves until the controller answers.
  void doubt_all();

 private:
  struct Place {
    std::optional<Endpoint> endpoint;
    bool is_certain = false;
    bool is_asked_for = false;
    std::vector<Network::Handler> waiting;
  };

  void serve_waiting(const std::string& node, const Error& if_unknown);
  void turn_down(Network::Handler handler, Error error);

  EventLoop& loop_;
  std::function<bool(FindAgent)> ask_;
  Network* network_ = nullptr;
  std::map<std::string, Place> places_;
  std::list<std::optional<Dial>> dials_;
};

}  // namespace bulkhead::node::inline agent
