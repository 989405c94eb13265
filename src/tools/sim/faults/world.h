// The server, the network and the clients of a fault simulation, one step at a time.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "control/controller/controller.h"
#include "tools/sim/faults/checker.h"
#include "tools/sim/faults/faults.h"

namespace bulkhead {

class World {
 public:
  World(const FaultOptions& options, FaultCounts& counts);

  // A busy time with faults, then a calm one in which everything must end.
  Result<> run();

 private:
  using ToAgent = std::variant<SendReply, SendLaunch, SendOrder>;

  // A stream: messages come late but in order, and a cut loses the ends of both directions.
  struct Link {
    size_t node = 0;
    std::deque<Event> to_controller;
    std::deque<ToAgent> to_agent;
    bool is_cut = false;
    bool is_served = true;  // the server has not yet dropped it
  };

  struct Node {
    ModelAgent agent;
    ConnectionId link = 0;  // 0: it knows that it has none
    UnixTime away_until = 0;
    UnixTime late_until = 0;                // its agent stands still, and stays connected
    std::optional<UnixTime> missed_since;   // by the controller
    std::map<uint64_t, AttemptId> askings;  // for steps, on this link
  };

  enum class Stage : uint8_t { kClosed, kCommitted };

  // world.cpp
  Result<> step();
  void inject_fault();
  void trouble_node(Node& node);
  void step_a_clock();
  Result<> wind_down();
  bool is_at_rest() const;
  std::string describe_unfinished();
  UnixTime controllers_time() const { return now_ + clock_error_; }
  void pass_time(int64_t seconds);
  void ask(Asked asked);
  void retry();

  // world_server.cpp
  void start_controller();
  void crash();
  void apply(Event event);
  void serve(ConnectionId id);
  void drop(ConnectionId id);
  Result<> advance_batch();
  Result<> release();
  void note_in_truth(const Event& event);
  // What the controller cannot know of the jobs on a node.
  void excuse(const Node& node, bool TrueWork::*reason);

  // world_nodes.cpp
  void connect(size_t index);
  void register_node(Node& node);
  Result<> hear(Node& node);
  Result<> take_reply(Node& node, const SendReply& reply);
  void report(Node& node, decltype(Reported::report) body);
  void send_news(Node& node);
  void ask_for_steps(Node& node);
  void send(const Node& node, Event event);
  void cut(Link& link);

  bool breaks(Sabotage rule) const { return options_.sabotage == rule; }
  template <class... Args>
  void log(fmt::format_string<Args...> pattern, Args&&... arguments) const {
    if (options_.log) options_.log(format_erased(pattern, fmt::make_format_args(arguments...)));
  }

  const FaultOptions& options_;
  FaultCounts& counts_;
  Dice dice_;
  ClusterConfig site_;
  UnixTime now_;             // the true time
  int64_t clock_error_ = 0;  // on the controller's host
  ModelStore store_;
  GroundTruth truth_;
  Checker checker_;

  std::optional<Controller> controller_;
  bool batch_is_due_ = false;
  std::optional<Batch> batch_;  // closed, and not yet released
  Stage stage_ = Stage::kClosed;
  size_t live_at_close_ = 0;

  std::vector<Node> nodes_;
  std::map<ConnectionId, Link> links_;
  ConnectionId last_link_ = 0;
  uint64_t last_request_ = 0;
  std::map<uint64_t, Asked> submissions_;  // all, since any may be sent again
  std::set<uint64_t> unanswered_;
};

// For the log.
std::string describe(const Event& event);
std::string describe(const Effect& effect);
std::string describe(const Job& job);

}  // namespace bulkhead
