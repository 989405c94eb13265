// What associations and QOS have used and are using: the figures that limits and fair share read.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "control/accounts/tally.h"
#include "control/accounts/tree.h"
#include "model/tres.h"

namespace bulkhead::control::inline accounts {

// The branch that a job in the partition belongs to.
size_t branch_of(const Registry& registry, const AccountTree& tree, const JobSpec& spec,
                 std::string_view partition);

class UsageBook {
 public:
  // It keeps the references. Call ensure_counted() before reading a tally.
  UsageBook(const ClusterConfig& config, const Registry& registry, const AccountTree& tree,
            UnixTime now)
      : config_(config), registry_(registry), tree_(tree), opened_at_(now) {}

  void restore(const RecordedUsage& usage);
  // Nothing reads usage on a cluster with no accounts, no enforcement and no priorities.
  bool keeps_usage() const;

  void count_live(const JobSpec& spec, int64_t jobs);
  void start(const Job& job, const Partition& partition, Tres tres, UnixTime now);
  void stop(JobId job, UnixTime now);
  void charge_running(UnixTime now);
  void correct(const Job& job, const Partition& partition, Tres tres, int64_t seconds,
               UnixTime now);
  void charge_past(const Job& job, const Partition& partition, Tres tres, UnixTime now);
  void shift_clock(int64_t seconds);
  // The tallies are no longer kept up, until somebody needs them.
  void lose_count() { is_counted_ = false; }
  bool is_counted() const { return is_counted_; }
  void ensure_counted(UnixTime now) {
    if (!is_counted_) recount(now);
  }
  // After each change of the registry.
  void follow_tree(bool counts_nodes);
  // The association with this id is about to leave its branch.
  void vacate(size_t branch, uint32_t id);
  void reset(bool of_qos, uint32_t id);
  // Its usage decays and is stored again, as before a change in how it decays.
  void bring_up_to_date(const Qos& qos, UnixTime now);

  std::vector<AccountChange> take_changes();

  const Tally& of_branch(size_t branch) const { return branches_[branch]; }
  const QosTallies& of_qos(const std::string& name) const { return qos_.at(name); }
  // Each running job that has an association, and its branch.
  std::vector<std::pair<JobId, size_t>> running_jobs() const;
  bool has_running_jobs() const { return !running_.empty(); }
  bool has_live_jobs() const { return !live_.empty(); }
  bool has_running_jobs_of(const std::string& user) const { return running_of_.contains(user); }
  bool has_jobs_of(const std::string& user) const;
  // Until then, a job that starts is one that ran through a restart.
  bool is_past_opening(UnixTime now) const { return now > opened_at_; }
  bool has_usage() const { return !records_.empty(); }
  size_t memory_bytes() const;

 private:
  // Live jobs that count against the same limits.
  struct LiveGroup {
    JobSpec identity;
    Names qos;  // the jobs' own, and their partitions'
    int64_t jobs = 0;
  };
  struct RunningJob {
    std::shared_ptr<const JobSpec> spec;
    std::string partition;
    Names qos;
    Tres tres;
    UnixTime charged_until = 0;
    double deadline = 0;
    bool is_suspended = false;
    Names nodes;  // only where limits are enforced
  };
  struct Record {
    UnixTime time = 0;
    double wall_seconds = 0;
    ByTres tres_seconds;
    bool has_owner = false;  // only within recount()
  };
  using RecordKey = std::pair<bool, uint32_t>;  // whether of a QOS, and the id
  struct RecordHash {
    size_t operator()(RecordKey key) const { return size_t{key.second} << 1 | (key.first ? 1 : 0); }
  };
  using Identity = std::tuple<std::string, std::string, std::string, std::string>;

  // Applies decay, forgets what has been deleted, and adds the tallies up afresh.
  void recount(UnixTime now);
  template <class Visit>
  void for_each_tally(const JobSpec& spec, std::string_view partition, const Names& qos,
                      Visit visit);
  void count(const LiveGroup& group, int64_t jobs);
  void count(const RunningJob& job, int sign);
  void charge(RunningJob& job, UnixTime now);
  // Usage that decays takes only the part `kept`.
  void book(const RunningJob& job, int64_t wall_seconds, UnixTime now, double kept = 1);
  double usage_factor(const JobSpec& spec) const;
  void age(Record& record, UnixTime now, bool decays);

  const ClusterConfig& config_;
  const Registry& registry_;
  const AccountTree& tree_;
  UnixTime opened_at_;
  bool is_counted_ = false;
  bool counts_nodes_ = false;
  bool counts_jobs_ = false;                   // keeps_usage(), as the tallies have it
  std::pair<UnixTime, UnixTime> known_reset_;  // a time, and the last reset before it
  std::map<Identity, LiveGroup, std::less<>> live_;
  std::map<JobId, RunningJob> running_;
  std::unordered_map<std::string, int64_t> running_of_;  // by user
  std::unordered_map<RecordKey, Record, RecordHash> records_;
  std::set<RecordKey> unstored_;
  std::vector<Tally> branches_;
  ByName<QosTallies> qos_;
};

}  // namespace bulkhead::control::inline accounts
