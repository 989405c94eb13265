// One node: its keepers, its health, and the way to the controller for the commands on its host.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "node/agent/clients.h"
#include "node/agent/compute_node.h"
#include "node/agent/controller_link.h"
#include "node/agent/logins.h"
#include "node/agent/neighbours.h"
#include "node/agent/submitters.h"
#include "tunnel/forwarding/incoming_tunnels.h"
#include "wire/agent_options.h"
#include "wire/state_paths.h"

namespace bulkhead::node::inline agent {

class Agent {
 public:
  Agent(EventLoop& loop, AgentOptions options, Hardware hardware);

  Result<> start();
  // Ends every job here, then stops the loop.
  void leave();
  // After the loop has stopped. Running jobs go on.
  Result<> shut_down();
  // Set if it has stopped the loop because the host is a node of another name.
  const std::string& true_name() const { return true_name_; }

 private:
  Result<> read_identity();
  Result<> join_cluster();
  Result<> listen_for_agents(uint32_t port);
  AgentHello introduce() const;
  void lose_controller();
  void hear(ToAgent& message);
  bool report(decltype(FromAgent::body) body);
  void answer(const NodeQuestion& asked);
  void take_refusal(const Refusal& refusal);
  Result<> follow(const Directions& directions);
  Result<> take_welcome(Welcome site);
  void register_host();
  bool is_node() const { return !site_.node.name.empty(); }
  void report_health();
  void report_health_regularly();
  void check_leaving(Instant began);

  EventLoop& loop_;
  AgentOptions options_;
  StatePaths paths_{options_.state};
  const std::string& node_ = options_.name;
  std::string spool_id_;
  std::optional<Error> fatal_error_;
  std::string true_name_;

  std::unique_ptr<Network> network_;  // null: the cluster is on one machine
  ControllerLink controller_{loop_,
                             {.hello = [this] { return introduce(); },
                              .on_message = [this](ToAgent& message) { hear(message); },
                              .on_loss = [this] { lose_controller(); }}};
  bool is_registered_ = false;
  Timer registration_{loop_};
  bool registration_is_due_ = false;
  Timer readings_{loop_};
  Neighbours neighbours_{loop_, [this](FindAgent question) { return report(std::move(question)); }};
  tunnel::IncomingTunnels tunnels_{loop_, paths_, node_};
  std::optional<Gate> gate_;
  uint32_t port_ = 0;

  Welcome site_;
  Attempts attempts_;
  ComputeNode compute_;
  Clients clients_;
  std::optional<Listener> client_listener_;
  std::optional<Listener> keeper_listener_;
  Logins logins_{loop_, attempts_};

  Submitters submitters_{loop_, [this](SubmitterGone gone) { report(gone); }};
  Timer leaving_check_{loop_};
};

}  // namespace bulkhead::node::inline agent
