#include "control/server/agents.h"

#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/users.h"
#include "io/log.h"
#include "wire/codec.h"
#include "wire/unix_socket.h"

namespace bulkhead::control::inline server {
namespace {

// An agent is dropped after this many, so that one late heartbeat does not cost it its connection.
constexpr uint32_t kMissedAgentBeats = 3;

bool is_same_agent(const Agents::Connection& earlier, const Agents::Connection& later) {
  // On the Unix socket, the lock on the pid file shows that the earlier one is gone.
  return earlier.address == later.address &&
         (later.address.empty() || (earlier.hello.instance == later.hello.instance &&
                                    earlier.hello.host == later.hello.host));
}

std::string describe_origin(const Agents::Connection& agent) {
  return agent.address.empty() ? "the controller's host"
                               : format("{} ({})", agent.hello.host, agent.address);
}

// The node that an agent stands for, unless it names one.
const NodeSpec* implied_node(const NodeDirectory& nodes, const Agents::Connection& agent) {
  if (!agent.hello.node.empty() || agent.hello.only_relays) return nullptr;
  return nodes.node_on(agent.hello.host, agent.address);
}

}  // namespace

Result<> Agents::prepare() {
  const Membership& membership = settings_.membership();
  if (network_ || membership.controllers.empty()) return {};
  BH_LET(network_, Network::open(loop_, membership));
  BH_LET(port_, reserve_port(membership.controller_port));
  return {};
}

Result<> Agents::listen(const std::string& socket_path) {
  const Membership& membership = settings_.membership();
  BH_TRY(prepare());
  if (network_) {
    BH_LET(Fd port, listen_on_reserved(std::move(port_)));
    gate_.emplace(*network_, std::move(port),
                  [this](std::unique_ptr<Link> member) { add(std::move(member)); });
    log(Severity::kInfo, "listening on port {} for hosts with {}", membership.controller_port,
        network_->uses_munge() ? "MUNGE" : "the key " + membership.key_file);
  }
  BH_LET(Fd socket, listen_at(socket_path, 0600));
  listener_.emplace(loop_, std::move(socket), [this](Fd agent) {
    const auto peer = peer_of(agent.get());
    if (!peer || (peer->uid != 0 && peer->uid != geteuid())) return;
    add(std::make_unique<Link>(loop_, std::move(agent)));
  });
  set_pace();
  return {};
}

void Agents::add(std::unique_ptr<Link> link) {
  const ConnectionId id = ++last_id_;
  Connection& connection = connections_[id];
  connection.address = link->peer_address();
  connection.link = std::move(link);
  connection.link->start(
      [this, id](const Frame& frame) {
        if (!frame.payload.empty()) hooks_.on_frame(id, frame);
      },
      [this, id] { hooks_.on_loss(id); });
}

void Agents::set_pace() {
  if (!gate_) return;
  const Directions pace = settings_.nodes->directions(nullptr, false);
  beat_interval_ = std::chrono::milliseconds(pace.controller_ms);
  most_silent_beats_ = kMissedAgentBeats * pace.beat_ms / pace.controller_ms;
  for (auto& [id, connection] : connections_) connection.silent_beats = 0;
  beat_.after(beat_interval_, [this] { beat(); });
}

// Silence is counted in beats, not in time, so that a stall of our own is not held against anyone.
void Agents::beat() {
  std::vector<ConnectionId> silent;
  for (auto& [id, connection] : connections_) {
    if (connection.address.empty()) continue;
    if (connection.link->unsent_bytes() == 0) connection.link->send("");
    connection.silent_beats =
        connection.link->take_sign_of_life() ? 0 : connection.silent_beats + 1;
    if (connection.silent_beats <= most_silent_beats_) continue;
    log(Severity::kWarning, "the agent of {} at {} is silent", connection.hello.host,
        connection.address);
    silent.push_back(id);
  }
  for (const ConnectionId id : silent) hooks_.on_loss(id);
  beat_.after(beat_interval_, [this] { beat(); });
}

void Agents::greet(ConnectionId id, AgentHello hello) {
  Connection& agent = *find(id);
  agent.hello = std::move(hello);
  if (agent.hello.host.empty()) agent.hello.host = short_host_name();
  if (const NodeSpec* own = implied_node(*settings_.nodes, agent)) agent.hello.node = own->name;
  // Login hosts may share a name, and each must be asked about its own processes only.
  const std::string name = agent.hello.node.empty()
                               ? format("{}/{}", agent.hello.host, agent.hello.instance)
                               : agent.hello.node;
  if (const auto earlier = named(name)) {
    Connection& holder = *find(*earlier);
    if (!is_same_agent(holder, agent)) {
      const std::string clash = format("both {} and {} claim to be {}; the first is kept",
                                       describe_origin(holder), describe_origin(agent), name);
      if (!std::exchange(holder.has_had_rival, true)) log_text(Severity::kError, clash);
      // If the first has rebooted, its kernel answers this with a reset.
      if (!holder.address.empty()) holder.link->send("");
      return send(id, Refusal{RefusalKind::kBusy, clash});
    }
    hooks_.on_loss(*earlier);
  }
  agent.name = name;
  names_[name] = id;
  welcome(id);
}

bool Agents::welcome(ConnectionId id) {
  const NodeDirectory& nodes = *settings_.nodes;
  const Connection& agent = *find(id);
  // A login host has become a node, and says hello anew.
  if (implied_node(nodes, agent) != nullptr) {
    hooks_.on_loss(id);
    return false;
  }
  const NodeSpec* node = nodes.find(agent.hello.node);
  if (node == nullptr && !agent.hello.node.empty()) {
    send(id, Refusal{.message = format("the configuration has no node '{}'", agent.hello.node)});
    return false;
  }
  if (!agent.address.empty()) send(id, nodes.directions(node, agent.hello.wants_files));
  send(id, nodes.welcome(node, agent.address));
  return true;
}

AgentFound Agents::locate(const std::string& name) {
  const NodeSpec* node = settings_.nodes->find(name);
  if (node == nullptr) return {name};
  const auto id = named(name);
  return {name, settings_.nodes->endpoint_of(*node, id ? find(*id)->address : "")};
}

void Agents::send(ConnectionId to, decltype(ToAgent::body) body) {
  const Connection* agent = find(to);
  if (agent == nullptr || !term_.is_leading()) return;
  agent->link->send(encode(ToAgent{term_.epoch(), std::move(body)}));
}

Agents::Connection* Agents::find(ConnectionId id) {
  const auto found = connections_.find(id);
  return found != connections_.end() ? &found->second : nullptr;
}

std::optional<ConnectionId> Agents::named(const std::string& name) const {
  const auto found = names_.find(name);
  return found != names_.end() ? std::optional(found->second) : std::nullopt;
}

std::string Agents::remove(ConnectionId id) {
  auto entry = connections_.extract(id);
  if (!entry) return "";
  names_.erase(entry.mapped().name);
  return std::move(entry.mapped().name);
}

void Agents::close() {
  clear();
  gate_.reset();
  listener_.reset();
}

size_t Agents::count_congested() const {
  return std::ranges::count_if(
      connections_, [](const auto& entry) { return entry.second.link->unsent_bytes() > 0; });
}

void Agents::clear() {
  connections_.clear();
  names_.clear();
}

}  // namespace bulkhead::control::inline server
