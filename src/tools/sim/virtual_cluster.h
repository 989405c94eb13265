// The real controller, with nodes that never fail and a clock that jumps from event to event.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "control/controller/controller.h"

namespace bulkhead::tools::inline sim {

inline constexpr UserId kSimulatedAdmin = 0;
inline constexpr UnixTime kSimulatedEpoch = 1'700'000'000;

// As the server would pass it on. `number` comes back with the reply.
control::Asked by_admin(Request request, uint64_t number = 0);
// Of a batch job, by the user in `spec`.
control::Asked simulated_submission(uint64_t number, JobSpec spec);

class VirtualCluster {
 public:
  struct Hooks {
    // How long a job that is starting would run if nothing stopped it.
    std::function<int64_t(const Job&)> run_seconds;
    std::function<void(const Changes&)> commit;
    std::function<void(uint64_t number, Reply&)> reply;
  };

  // The configuration must outlive the cluster.
  VirtualCluster(const ClusterConfig& config, Hooks hooks);

  UnixTime now() const { return now_; }
  size_t live_jobs() const { return controller_->live_jobs(); }
  size_t running_jobs() const { return running_.size(); }
  // In real time: the longest that a request would have waited for one batch to close.
  std::chrono::nanoseconds longest_slice() const { return longest_slice_; }

  void apply(control::Asked asked) { controller_->apply(std::move(asked), now_); }
  // Closes batches until the scheduler has nothing more to do.
  void settle();
  // Asks as the administrator, and settles.
  Reply ask(Request request);
  // The next end of a job or timer of the controller.
  std::optional<UnixTime> next_event() const;
  // Reports what ends by `time`, which must not be past next_event(). It does not settle.
  void advance_to(UnixTime time);

  // For a restart: the nodes run on, and register with the next controller.
  void stop_controller() { controller_.reset(); }
  void start_controller(Snapshot snapshot);

 private:
  struct Attempt {
    std::vector<control::ConnectionId> nodes;
    UnixTime finish_time = 0;   // if nothing stops it
    UnixTime deadline = 0;      // 0: none
    int64_t over_seconds = 0;   // OverTimeLimit
    UnixTime suspend_time = 0;  // 0: it is not suspended
    std::optional<Outcome> ordered_end;
    UnixTime end_time = 0;  // its place in ends_
  };

  void launch(const control::SendLaunch& order);
  void obey(const Order& order);
  void plan_end(AttemptId id, Attempt& attempt);
  void report(control::ConnectionId from, decltype(control::Reported::report) body);

  const ClusterConfig& config_;
  Hooks hooks_;
  UnixTime now_ = kSimulatedEpoch;
  std::optional<control::Controller> controller_;
  std::map<AttemptId, Attempt> running_;
  std::set<std::pair<UnixTime, AttemptId>> ends_;
  Reply own_reply_;
  std::chrono::nanoseconds longest_slice_{0};
};

}  // namespace bulkhead::tools::inline sim
