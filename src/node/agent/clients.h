// The commands on this host. Each has one request open, or a bounded run of submissions, and each
// user has an allowance, so none can fill the agent's memory or keep it to itself.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "io/network.h"
#include "node/agent/allowances.h"
#include "tunnel/forwarding/forwarder.h"
#include "wire/keeper_messages.h"
#include "wire/unix_socket.h"

namespace bulkhead::node::inline agent {

class Clients {
 public:
  struct Hooks {
    // These return false if the controller, or the attempt's keeper, is not there.
    std::function<bool(decltype(FromAgent::body))> to_controller;
    std::function<bool(AttemptId, const ToKeeper&, std::vector<Fd>)> to_keeper;
    std::function<void(const std::string& node, Network::Handler)> dial;  // as Neighbours::connect
    std::function<void(int32_t pid, const SallocEnd&)> on_salloc_end;
  };

  Clients(EventLoop& loop, Hooks hooks);

  void accept(Fd socket);
  void reply(const ClientReply& reply);
  // These answer the requests whose replies will now never come.
  void controller_is_gone();
  void attempt_is_over(AttemptId attempt);

 private:
  struct OpenRequest {
    uint64_t id = 0;
    size_t bytes = 0;
    std::optional<std::string> reply;
  };

  struct Client {
    Client(EventLoop& loop, Fd socket, Peer who)
        : link(loop, std::move(socket), kLargestRequest), peer(who) {}
    Link link;
    Peer peer;
    std::deque<OpenRequest> open;
    size_t open_bytes = 0;
    bool only_submits = false;
    std::optional<Timer> delay;
    size_t delayed_bytes = 0;
    std::unique_ptr<Link> other_agent;
    std::optional<tunnel::Forwarder> forwarder;
  };

  struct Received {
    std::optional<FromClient> message;
    std::vector<Fd> descriptors;
    size_t bytes = 0;

    // What it takes to keep it, in bytes.
    size_t weight() const;
  };

  struct KeeperCall {
    AttemptId attempt;
    UserId uid = 0;
    size_t bytes = 0;
  };

  void receive(Client* client, Frame frame);
  void delay(Client* client, Received received, std::chrono::milliseconds pause);
  void end_delay(Client* client);
  uint64_t open_request(Client* client, size_t bytes);
  void serve(Client* client, Received received);
  void ask_keeper(uint64_t id, const KeeperCall& call, const ToKeeper& question,
                  std::vector<Fd> descriptors);
  void open_tunnel(uint64_t id, const TunnelFor& tunnel);
  void refuse(uint64_t request, RefusalKind kind, RefusalMessage message, std::string detail = "");
  void drop(Client* client);
  void shed_hoarders();

  EventLoop& loop_;
  Hooks hooks_;
  Allowances allowances_;
  std::map<Client*, std::unique_ptr<Client>> clients_;
  std::map<uint64_t, Client*> requests_;
  std::map<uint64_t, KeeperCall> with_keepers_;  // also those whose commands have left
  std::set<uint64_t> with_controller_;
  std::map<UserId, size_t> delayed_bytes_;
  Timer shedding_{loop_};
  bool shedding_is_due_ = false;
  uint64_t last_request_;
};

}  // namespace bulkhead::node::inline agent
