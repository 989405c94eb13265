// Runs PrologSlurmctld and EpilogSlurmctld off the event loop.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "control/controller/events.h"
#include "io/event_loop.h"

namespace bulkhead::control::inline server {

// At most one script waits for each job that holds nodes, which bounds their number.
class ScriptRunner {
 public:
  ScriptRunner(EventLoop& loop, std::string state_directory,
               std::function<void(ScriptEnded)> on_end)
      : loop_(loop), state_directory_(std::move(state_directory)), on_end_(std::move(on_end)) {}
  // Kills those that run. The next leader runs them again.
  ~ScriptRunner();

  void take(std::shared_ptr<const ClusterConfig> cluster, RunScript order);

 private:
  EventLoop& loop_;
  std::string state_directory_;  // where the scripts' commands find the cluster
  std::function<void(ScriptEnded)> on_end_;
  // Those that wait or run, and whether each is called off.
  std::map<std::pair<AttemptId, ControllerScript>, std::shared_ptr<std::atomic<bool>>> open_;
  std::optional<Workers> workers_;  // from the first script on
};

}  // namespace bulkhead::control::inline server
