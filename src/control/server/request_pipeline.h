// A request's way to the controller: its token, its turn, its user, job_submit.lua, its facts.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "control/server/committer.h"
#include "io/user_directory.h"

namespace bulkhead::control::inline server {

class RequestPipeline {
 public:
  struct Hooks {
    std::function<bool()> is_reconfiguring;
    // Returns whether the server answers it itself, without the controller.
    std::function<bool(const Asked&)> serve;
  };

  RequestPipeline(EventLoop& loop, const ServerSettings& settings, Callers& callers, Tokens& tokens,
                  Committer& committer, Figures& figures, Hooks hooks)
      : loop_(loop),
        settings_(settings),
        callers_(callers),
        tokens_(tokens),
        committer_(committer),
        figures_(figures),
        hooks_(std::move(hooks)) {}

  void take(ConnectionId id, const Agents::Connection& agent, ClientRequest& message);
  void forget_partitions() { described_partitions_.reset(); }

 private:
  struct Pending;

  // In the order in which a request passes them.
  void check_token(const std::shared_ptr<Pending>& pending, std::string token);
  void await_turn(const std::shared_ptr<Pending>& pending);
  void find_user(const std::shared_ptr<Pending>& pending);
  void filter(const std::shared_ptr<Asked>& asked);
  void pass_on(Asked& asked, const Decision<>& filtered);

  bool is_filtered(Turns::Kind turn) const {
    return turn == Turns::Kind::kSubmission && settings_.filter != nullptr;
  }
  void take_turn(const Turns::Claim& claim, Callback begin);

  EventLoop& loop_;
  const ServerSettings& settings_;
  Callers& callers_;
  Tokens& tokens_;
  Committer& committer_;
  Figures& figures_;
  Hooks hooks_;
  std::shared_ptr<const std::vector<LuaRecord>> described_partitions_;  // until one changes
  UserDirectory users_{loop_, true};
  Workers filterer_{1};
};

}  // namespace bulkhead::control::inline server
