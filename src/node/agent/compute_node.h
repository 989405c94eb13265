// The part of an agent that runs jobs: their cgroups and keepers, and the node's health.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/user_directory.h"
#include "model/hardware.h"
#include "node/agent/attempts.h"
#include "node/agent/device_survey.h"
#include "node/agent/health_check.h"
#include "node/agent/keeper_pool.h"
#include "node/agent/launch_pacer.h"
#include "node/agent/node_care.h"
#include "node/agent/room_watch.h"
#include "wire/state_paths.h"

namespace bulkhead::node::inline agent {

class ComputeNode {
 public:
  // `site` is the agent's latest welcome.
  ComputeNode(EventLoop& loop, StatePaths paths, std::string name, Hardware hardware,
              const Welcome& site, Attempts& attempts, Callback on_health_change);

  // After each welcome as a node. The first makes the cgroups and starts the spawner.
  Result<> configure(const std::string& spool_id);
  void launch(Launch launch);
  // From now on, launches are requeued.
  void close() { is_closed_ = true; }
  bool is_closed() const { return is_closed_; }
  // Running jobs go on.
  void shut_down();

  // These are empty until it has been configured, which a login host never is.
  std::optional<NodeHealth> health();
  std::optional<KeeperPool>& keepers() { return keepers_; }
  std::optional<NodeCare>& care() { return care_; }

  LaunchPacer& pacer() { return pacer_; }
  RoomWatch& room() { return room_; }
  DeviceSurvey& devices() { return devices_; }
  // With what the survey has found.
  Hardware hardware() const;
  std::vector<GpuPlace> gpu_places() const;

 private:
  void remove_old_cgroups();
  bool confines_jobs() const { return site_.policy.constrain_cpus && !own_cpus_.empty(); }
  void await_user(AttemptId attempt, uint32_t waited_seconds);
  std::vector<HostCpu> threads_for(const Job& job) const;
  void start_keeper(Launch& launch, const std::vector<uint32_t>& groups);

  EventLoop& loop_;
  StatePaths paths_;
  std::string name_;
  Hardware hardware_;
  const Welcome& site_;
  Attempts& attempts_;
  Callback on_health_change_;
  UnixTime start_time_ = unix_now();
  bool is_closed_ = false;
  std::vector<HostCpu>
      own_cpus_;  // the thread behind each CPU; empty if jobs cannot have their own
  NodeTree tree_;
  std::optional<KeeperPool> keepers_;
  std::optional<NodeCare> care_;
  std::optional<HealthCheck> health_;
  RoomWatch room_{loop_, on_health_change_};
  // Launches whose user is still being looked up.
  Overdue look_ups_{loop_,
                    [this](AttemptId attempt, uint32_t seconds) { await_user(attempt, seconds); }};
  LaunchPacer pacer_{loop_, hardware_.usable_cpus};
  DeviceSurvey devices_{loop_};
  UserDirectory users_{loop_, false};
};

}  // namespace bulkhead::node::inline agent
