// The agents and commands of a fault simulation, and their connections to the server.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <variant>
#include <vector>

#include "tools/sim/faults/checker.h"
#include "tools/sim/faults/fault_run.h"

namespace bulkhead::tools::inline sim {

class ModelNetwork {
 public:
  using ToAgent = std::variant<control::SendReply, control::SendLaunch, control::SendOrder>;

  // A stream: messages come late but in order, and a cut loses the ends of both directions.
  struct Link {
    size_t node = 0;
    std::deque<control::Event> to_controller;
    std::deque<ToAgent> to_agent;
    bool is_cut = false;
    bool is_served = true;  // the server has not yet dropped it
  };

  struct Node {
    ModelAgent agent;
    control::ConnectionId link = 0;  // 0: it knows that it has none
    UnixTime away_until = 0;
    UnixTime late_until = 0;                // its agent stands still, and stays connected
    std::optional<UnixTime> missed_since;   // by the controller
    std::map<uint64_t, AttemptId> askings;  // for steps, on this link
  };

  ModelNetwork(FaultRun& run, const ClusterConfig& site, GroundTruth& truth, Checker& checker);

  std::vector<Node>& nodes() { return nodes_; }
  std::map<control::ConnectionId, Link>& links() { return links_; }
  uint64_t last_request() const { return last_request_; }
  size_t unanswered() const { return unanswered_.size(); }

  void connect(size_t index);
  void register_node(Node& node);
  Result<> hear(Node& node, bool server_is_idle);
  void send_news(Node& node);
  void ask_for_steps(Node& node);
  void ask(control::Asked asked);
  void retry();
  void cut(Link& link);

 private:
  Result<> take_reply(Node& node, const control::SendReply& reply);
  void report(Node& node, ModelAgent::Report body);
  void ask_through(const Node& node, control::Asked asked);
  void send(const Node& node, control::Event event);

  FaultRun& run_;
  Checker& checker_;
  std::vector<Node> nodes_;
  std::map<control::ConnectionId, Link> links_;
  control::ConnectionId last_link_ = 0;
  uint64_t last_request_ = 0;
  std::map<uint64_t, control::Asked> submissions_;  // all, since any may be sent again
  std::set<uint64_t> unanswered_;
};

}  // namespace bulkhead::tools::inline sim
