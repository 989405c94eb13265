// The cluster's state machine. It makes no system call: time and facts come in with each event.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/result.h"
#include "control/controller/events.h"

namespace bulkhead::control::inline controller {

struct State;

class Controller {
 public:
  // `admin` started the cluster and, like root, may do anything in it.
  Controller(const ClusterConfig& config, UserId admin, Snapshot snapshot, UnixTime now);
  ~Controller();
  // Like a restart, right after the commit of the last batch, but it keeps the jobs that it has.
  void reconfigure(const ClusterConfig& config, UserId admin, Snapshot snapshot);

  void apply(Event event, UnixTime now);
  // For a change that the server makes itself.
  void record(const Asked& asked, Transaction transaction, UnixTime now);
  // The clock was set forward by this much, or back. It comes before any event at the new time.
  void shift_clock(int64_t seconds);
  // Runs a slice of the scheduler if `may_start_jobs`, and hands over what has built up since the
  // last call.
  Batch close_batch(UnixTime now, bool may_start_jobs);

  // A pass of the scheduler goes in slices, one for each batch. Close another batch if this is so.
  bool has_more_to_schedule() const;
  // So do large requests and what follows from them, also while no job may start: see backlog.h.
  bool has_backlog() const;
  // Does the rest of all unfinished requests in the open batch, which is to be the last.
  void finish_requests();
  // Call it before the first event. `find_ended` reads a job's or an array's ended records.
  Result<> recover_backlog(const std::function<Result<std::vector<EndedJob>>(JobId)>& find_ended);
  // Whether every job or task that it names is live.
  bool is_wholly_live(const JobSelector& selector) const;
  // For the requests that the server answers itself.
  bool is_administrator(UserId uid, const std::string& user_name) const;
  Sight sight_of(const Asked& asked) const;
  // Null if it is not live. Its commit may still be to come, and a waiting job's own part is blank.
  const Job* find_live_job(JobId id) const;
  void for_each_live_job(const std::function<void(const Job&)>& visit) const;
  void for_each_node(const std::function<void(const NodeRecord&)>& visit) const;
  // Fails if running jobs stand in the way of this configuration.
  Result<> check_may_change_to(const ClusterConfig& next) const;
  // For job_submit.lua.
  const std::vector<Partition>& partitions() const;
  std::string default_account(const std::string& user) const;
  size_t live_jobs() const;
  size_t busy_jobs() const;
  bool has_queued_jobs() const;
  // Whether some node that would take jobs has yet to register.
  bool misses_nodes() const;
  // When to send TimePassed.
  std::optional<UnixTime> next_wakeup() const;
  // The records that the next batch holds so far, of jobs that are no longer live.
  const Changes& open_changes() const;
  // For tests of the invariants.
  const State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
  bool may_start_jobs_ = true;
};

}  // namespace bulkhead::control::inline controller
