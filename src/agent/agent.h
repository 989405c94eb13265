// One node: its keepers, its health, and the way to the controller for the commands on its host.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "agent/attempts.h"
#include "agent/clients.h"
#include "agent/keeper_pool.h"
#include "agent/launch_pacer.h"
#include "agent/node_care.h"
#include "agent/topology.h"
#include "io/user_directory.h"
#include "wire/state_paths.h"

namespace bulkhead {

class Agent {
 public:
  Agent(EventLoop& loop, StatePaths paths, std::string node, Topology topology);

  Result<> start();
  // Ends every job here, then stops the loop.
  void leave();
  // After the loop has stopped. Running jobs go on.
  Result<> shut_down();

 private:
  Result<> read_identity();
  void connect();
  void lose_controller();
  void hear(const Frame& frame);
  bool report(decltype(FromAgent::body) body);
  Result<> settle_in(Welcome site);
  void remove_old_cgroups();
  void register_node();
  void report_health();
  void report_health_regularly();
  void launch(Launch launch);
  void start_keeper(Launch& launch, const std::vector<uint32_t>& groups);
  void check_submitters();
  void check_leaving(Instant began);

  EventLoop& loop_;
  StatePaths paths_;
  std::string node_;
  Topology topology_;
  std::string spool_id_;
  std::optional<Error> fatal_error_;

  std::unique_ptr<Link> controller_;
  bool is_registered_ = false;
  uint64_t epoch_ = 0;
  std::chrono::milliseconds reconnect_pause_;
  Timer reconnect_;
  Timer registration_;
  bool registration_is_due_ = false;
  Timer readings_;
  UnixTime start_time_ = unix_now();

  Welcome site_;
  std::vector<uint32_t> host_cpus_;
  NodeTree tree_;
  std::optional<KeeperPool> keepers_;
  std::optional<NodeCare> care_;
  LaunchPacer pacer_;
  Attempts attempts_;
  Clients clients_;
  std::optional<Listener> client_listener_;
  std::optional<Listener> keeper_listener_;

  std::map<JobId, WatchSubmitter> submitters_;
  Timer submitter_check_;
  bool is_leaving_ = false;
  Timer leaving_check_;
  UserDirectory users_;
};

}  // namespace bulkhead
