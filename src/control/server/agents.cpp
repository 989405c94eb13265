#include "control/server/agents.h"

#include <unistd.h>

#include <utility>
#include <vector>

#include "io/log.h"
#include "wire/unix_socket.h"

namespace bulkhead {
namespace {

constexpr uint32_t kMissedAgentBeats = 3;

}  // namespace

Result<> Agents::prepare(const Membership& membership) {
  if (network_ || membership.controllers.empty()) return {};
  BH_LET(network_, Network::open(loop_, membership));
  BH_LET(port_, reserve_port(membership.controller_port));
  return {};
}

Result<> Agents::listen(const std::string& socket_path, const Membership& membership) {
  BH_TRY(prepare(membership));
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

void Agents::set_pace(const Directions& pace) {
  if (!gate_) return;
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

Agents::Connection* Agents::find(ConnectionId id) {
  const auto found = connections_.find(id);
  return found != connections_.end() ? &found->second : nullptr;
}

std::optional<ConnectionId> Agents::named(const std::string& name) const {
  const auto found = names_.find(name);
  return found != names_.end() ? std::optional(found->second) : std::nullopt;
}

void Agents::give_name(ConnectionId id, const std::string& name) {
  connections_.at(id).name = name;
  names_[name] = id;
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

void Agents::clear() {
  connections_.clear();
  names_.clear();
}

}  // namespace bulkhead
