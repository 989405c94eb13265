// The controller's connections: who may come in, which agent each is, and whether it still lives.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "control/server/term.h"
#include "io/network.h"

namespace bulkhead::control::inline server {

class Agents {
 public:
  struct Connection {
    std::unique_ptr<Link> link;
    std::string address;  // empty on the Unix socket
    AgentHello hello;     // with `node` settled: empty for a login host
    std::string name;     // by which the state machine knows it; empty until it has said hello
    uint32_t silent_beats = 0;
    bool has_had_rival = false;
    bool has_been_unreadable = false;
  };

  struct Hooks {
    std::function<void(ConnectionId, const Frame&)> on_frame;
    // It has closed or fallen silent. The hook is to remove it.
    std::function<void(ConnectionId)> on_loss;
  };

  Agents(EventLoop& loop, const ServerSettings& settings, Term& term, Hooks hooks)
      : loop_(loop), settings_(settings), term_(term), hooks_(std::move(hooks)), beat_(loop) {}

  // Reads the key or tries MUNGE, and takes the port, so that a standby finds a fault before it is
  // needed.
  Result<> prepare();
  // On TCP too, if the cluster spans hosts.
  Result<> listen(const std::string& socket_path);
  void set_pace();

  // Gives the agent its name and welcomes it, unless another has that name.
  void greet(ConnectionId id, AgentHello hello);
  // Returns whether the agent is to answer by registering, as it does whenever it is welcomed.
  bool welcome(ConnectionId id);
  AgentFound locate(const std::string& name);
  // Sends nothing once the term is over.
  void send(ConnectionId to, decltype(ToAgent::body) body);

  Connection* find(ConnectionId id);
  std::optional<ConnectionId> named(const std::string& name) const;
  const std::map<std::string, ConnectionId>& names() const { return names_; }
  // Those whose connection has not taken all that was sent.
  size_t count_congested() const;
  // Returns its name.
  std::string remove(ConnectionId id);
  void clear();
  // Stops listening too.
  void close();

 private:
  void add(std::unique_ptr<Link> link);
  void beat();

  EventLoop& loop_;
  const ServerSettings& settings_;
  Term& term_;
  Hooks hooks_;
  std::unique_ptr<Network> network_;
  Fd port_;  // until it listens
  std::optional<Gate> gate_;
  std::optional<Listener> listener_;
  std::map<ConnectionId, Connection> connections_;
  std::map<std::string, ConnectionId> names_;
  ConnectionId last_id_ = 0;
  Timer beat_;
  std::chrono::milliseconds beat_interval_{0};
  uint32_t most_silent_beats_ = 0;
};

}  // namespace bulkhead::control::inline server
