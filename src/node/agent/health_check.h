// Runs the site's HealthCheckProgram. What it finds, it acts on itself, with scontrol.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "base/clock.h"
#include "io/event_loop.h"
#include "model/node_life.h"

namespace bulkhead::node::inline agent {

class HealthCheck {
 public:
  struct Hooks {
    std::function<bool()> has_jobs;
    Callback on_first_result;
  };

  HealthCheck(EventLoop& loop, std::string node, std::string state_directory, Hooks hooks);
  ~HealthCheck();

  // The first call starts a check at once.
  void configure(const NodeLife& life);
  // A node that has just started takes no job until it has been checked.
  bool awaits_first_result() const { return is_first_ && program_ != 0; }

 private:
  void plan_next(std::chrono::seconds delay);
  void start();
  void look_for_end();

  std::string node_;
  std::string state_directory_;
  Hooks hooks_;
  NodeLife life_;
  bool is_configured_ = false;
  bool is_first_ = true;
  pid_t program_ = 0;
  Instant deadline_;
  Timer next_;
  Timer watch_;
};

}  // namespace bulkhead::node::inline agent
