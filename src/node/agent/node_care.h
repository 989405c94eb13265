// Looks after the node itself: the cap on all jobs, dead cgroups, and the ledger.
#pragma once

#include "io/event_loop.h"
#include "model/hardware.h"
#include "model/observation.h"
#include "node/contain/node_tree.h"
#include "node/contain/reserve.h"
#include "node/ledger/ledger.h"
#include "wire/node_messages.h"

namespace bulkhead::node::inline agent {

class NodeCare {
 public:
  NodeCare(EventLoop& loop, const NodeTree& tree, std::string ledger_path, Callback on_loss);

  void configure(const Welcome& site);
  // Returns the cap on all jobs.
  uint64_t job_starts(const Job& job);
  void job_ended(AttemptId attempt);
  // Ends the ledger's jobs that ended while no agent ran.
  void keep_only(const std::vector<AttemptId>& running);
  void shut_down();

  // v1 can reclaim only all of a cgroup, so on a busy node each job must give back its own.
  bool wants_jobs_drained() const;
  NodeReadings readings(UnixTime agent_start_time) const;
  LedgerView view_ledger() const;
  uint64_t lost_mb() const { return lost_mb_; }
  const std::string& drain_reason() const { return drain_reason_; }

 private:
  void tick();
  void sample();
  void save();
  void free_dead_cgroups();

  EventLoop& loop_;
  NodeTree tree_;
  std::string ledger_path_;
  Callback on_loss_;
  std::optional<Reserve> reserve_;
  uint64_t drain_bytes_ = 0;

  Ledger ledger_;
  Instant last_sample_;
  Instant last_activity_;
  Instant last_save_;
  size_t points_saved_ = 0;
  uint64_t lost_mb_ = 0;
  std::string drain_reason_;

  uint64_t dying_ = 0;
  Instant dying_counted_;
  uint64_t ended_since_sweep_ = 0;
  bool sweeping_ = false;
  bool is_resting_ = false;
  Timer timer_{loop_};
  Workers sweeper_{1};
  Workers saver_{1};
};

}  // namespace bulkhead::node::inline agent
