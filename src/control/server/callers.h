// The commands that await a reply. Every reply goes through here, and ends its request's turn.
#pragma once

#include <set>
#include <string>

#include "control/server/agents.h"
#include "control/server/figures.h"
#include "control/server/turns.h"

namespace bulkhead::control::inline server {

// The command asks again.
inline Refusal come_again(std::string why) {
  return {RefusalKind::kUnavailable, kNoContact, std::move(why)};
}

// A longer frame would end the agent's connection, and with it everyone's requests on its host.
std::string encode_within_frame(const Reply& reply);

class Callers {
 public:
  Callers(EventLoop& loop, Agents& agents, Figures& figures)
      : agents_(agents), figures_(figures), turns_(loop) {}

  Turns& turns() { return turns_; }
  // Those whose requests the controller may keep for later.
  std::set<ClientId>& waiters() { return waiters_; }
  bool is_connected(ClientId client) { return agents_.find(client.connection) != nullptr; }

  void reply(ClientId to, Reply answer);
  void reply_encoded(ClientId to, std::string answer);
  // The callers in [first, last] have gone.
  void forget(ClientId first, ClientId last);
  void clear();

 private:
  Agents& agents_;
  Figures& figures_;
  Turns turns_;
  std::set<ClientId> waiters_;
};

}  // namespace bulkhead::control::inline server
