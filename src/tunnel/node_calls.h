// Requests to one attempt's keepers, on any hosts and all at once. A keeper on this host gets the
// descriptors themselves, and any other gets their like from a tunnel.
#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/session/job_watch.h"
#include "api/session/session.h"
#include "tunnel/tunnel_process.h"

namespace bulkhead::tunnel {

// Nothing if it is no request for a keeper.
std::optional<AttemptId> attempt_meant_by(const FromClient& request);

class NodeCalls {
 public:
  explicit NodeCalls(AttemptId attempt) : attempt_(attempt) {}

  // The descriptors are pipes or sockets. Calls are numbered in the order of adding.
  void add(std::string node, const FromClient& request, std::vector<Fd> descriptors = {});
  void start(const api::Session& session);
  // For a node end, whose node is on this host even while its agent is away.
  void start_here(const StatePaths& paths, std::chrono::seconds patience);

  // To be called for as long as the descriptors are in use. Returns when to call it again.
  Instant watch(PollSet& set);
  void await_replies();
  // The same, but only until one is refused, or for a few seconds after `interrupt` is readable.
  std::optional<Unchanged> await_consent(int interrupt = -1);
  const std::optional<Reply>& reply(size_t call) const { return calls_[call].reply; }
  // Null if there is no reply yet, or a good one.
  const Refusal* refusal(size_t call) const;

  // The step is over: nodes on other hosts take what its pipes hold now as their end.
  void wind_up();
  // Nodes that are out of reach are waited for only a few seconds more.
  void hurry();
  // Nothing is on its way from another host.
  bool has_delivered() const { return !tunnels_ || tunnels_->has_ended(); }
  // A sentence for each tunnel that has been lost since the last time.
  std::vector<std::string> take_losses() { return std::exchange(losses_, {}); }

 private:
  struct Call {
    RemoteCall asked;
    bool repeatable = true;
    bool is_remote = false;
    std::optional<api::AgentCall> local;
    std::optional<Reply> reply;
  };

  void hear_tunnels();
  void refuse_remote(const std::string& why);
  bool wait_once(PollSet set, Instant latest);

  AttemptId attempt_;
  std::deque<Call> calls_;
  std::optional<api::JobWatch> job_;
  std::unique_ptr<TunnelProcess> tunnels_;
  bool winds_up_ = false;
  bool hurries_ = false;
  std::vector<std::string> losses_;
};

}  // namespace bulkhead::tunnel
