// JobCompType: a line in a file, or a run of a script, for each attempt that has ended. The work is
// done in order, and off the event loop.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "io/event_loop.h"
#include "model/changes.h"

namespace bulkhead::control::inline server {

class CompletionLog {
 public:
  // Gives the jobs that wait a few seconds.
  ~CompletionLog();

  // What cannot be done is logged.
  void record(const std::shared_ptr<const ClusterConfig>& cluster, const Changes& committed);

 private:
  void deliver(const ClusterConfig& cluster, const std::vector<Job>& jobs);

  std::atomic<size_t> waiting_ = 0;
  std::atomic<bool> is_stopping_ = false;
  Workers worker_{1};
};

}  // namespace bulkhead::control::inline server
