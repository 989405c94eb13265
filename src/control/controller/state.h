// Everything that the controller holds. It follows the live jobs: ended ones are in the store.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <map>
#include <set>
#include <string>

#include "control/controller/backlog.h"
#include "control/controller/events.h"
#include "control/controller/indexes.h"
#include "control/controller/spec_pool.h"
#include "control/sched/scheduler.h"
#include "model/lists.h"

namespace bulkhead::control::inline controller {

struct NodeStatus {
  NodeRecord record;
  ConnectionId connection = 0;  // 0 until its agent has registered
  bool leaving = false;
  UnixTime last_busy_time = 0;
  Boxed<NodeReadings> readings;
  std::vector<AttemptId> stale;  // given up on while it was away; it takes no job until they end
  std::string hardware_fault;
  Boxed<NodeEpisode> episode;  // that goes on, as of the last batch
};

// What look_after_reservations() keeps from one look to the next.
struct ReservationCare {
  uint64_t layout_seen = 0;
  uint64_t activity_seen = 0;
  std::vector<std::string> awaiting_nodes;
  std::map<std::string, UnixTime, std::less<>> last_used;  // of those with PURGE_COMP
  UnixTime next_purge = kEndOfTime;
};

struct Waiter {
  Caller caller;
  std::variant<AwaitJob, CreateStep, CreateHetStep> request;
  std::string user_name;  // the caller's, on which a coordinator's or an operator's rights rest
};

// A request that goes into the audit trail if it is carried out.
struct ExpectedChange {
  Transaction transaction;
  std::vector<std::string> subjects;  // jobs or nodes, named as in the reply's exceptions
  bool are_nodes = false;
};

struct State final : WaitingJobs {
  State(ClusterConfig cluster, UserId administrator, const std::vector<AccountEntry>& stored,
        UnixTime time);
  ~State() override;

  // Takes the jobs and their indexes, but not what started jobs hold.
  void take_jobs_of(State& other);

  ClusterConfig config;  // with what scontrol has changed
  UserId admin;
  UnixTime now;
  JobId next_job_id = 1;

  // A waiting job's figures and texts are blank in its spec here: request_of() and specs.whole()
  // have them.
  std::map<JobId, Job> jobs;
  SpecPool specs;
  std::map<JobId, std::map<StepId, Step>> running_steps;
  std::vector<NodeStatus> nodes;                    // beside config.nodes
  std::map<std::string, ConnectionId> login_hosts;  // those with an agent
  std::map<std::string, UnixTime> silent_hosts;     // without one, and when they are given up on
  UnixTime next_silence_check = kEndOfTime;
  UnixTime next_node_resume = kEndOfTime;
  ReservationCare reservation_care;
  Accounts accounts;
  Inventory inventory;
  Bookings bookings;
  Predictor predictor;
  SiteView site{config, inventory, bookings, accounts, predictor};

  // Derived from the jobs.
  Scheduler scheduler{site, *this};
  std::map<JobId, LiveArray> arrays;
  absl::btree_set<Dependent> dependents;
  std::map<std::string, JobIds> submitted_from;  // by host: jobs that end with their srun or salloc
  absl::btree_multiset<Namesake> namesakes;
  absl::btree_multiset<Namesake> started_namesakes;
  absl::btree_set<std::pair<Namesake, JobId>> singletons;
  absl::btree_set<std::pair<UnixTime, JobId>> alarms;
  absl::btree_map<JobId, UnixTime> alarm_times;
  JobIds yielding;       // suspended until their CPUs are free
  JobIds failed_arrays;  // live ones that want mail, of which a task has failed
  Backlog backlog;

  // Clients whose reply is still to come.
  std::map<JobId, std::vector<Waiter>> waiters;
  std::map<ClientId, JobId> waiting_clients;
  std::map<ClientId, ExpectedChange> expected_changes;
  std::vector<Asked> awaiting_forecast;
  std::map<JobId, std::vector<std::string>> notices;  // that their salloc has yet to take
  Forecast* fresh_forecast = nullptr;                 // while those are answered

  Diagnostics counts;
  uint64_t passes_at_reset = 0;
  uint64_t pass_steps_at_reset = 0;
  JobIds changed_jobs;  // live ones, copied into the batch when it closes
  std::set<std::pair<JobId, StepId>> changed_steps;  // likewise
  // Of running steps, once needed. After a restart, each of their nodes is sent it again.
  std::map<std::pair<JobId, StepId>, Step> step_outlines;
  Batch batch;

  bool is_admin(UserId uid) const { return uid == 0 || uid == admin; }
  // To act as the job's owner. See rights.h for managing it.
  bool may_change(const Caller& caller, const Job& job) const {
    return caller.uid == job.spec->uid || is_admin(caller.uid);
  }
  Job* find_job(JobId id) { return find_in(jobs, id); }
  const Job& job(JobId id) const override { return jobs.at(id); }
  const JobSpec& request_of(const Job& job) const override { return specs.request_of(job); }
  uint32_t priority_of(const Job& job) const;
  // The live records that a selector names.
  std::vector<JobId> select(const JobSelector& selector) const;
  // Applies every list of the filter but `jobs`.
  bool passes(const JobFilter& filter, const Job& job) const;
  // Why a job that is not live cannot be acted on.
  Refusal absence_of(JobId id) const;
  // Null if there is none yet. The request is then taken over, and handled again when there is.
  Forecast* forecast_for(Asked& asked);

  void reply(ClientId to, Reply reply);
  // Replies to a request that is not refused.
  Decision<> answer(const Asked& asked, Reply reply);
  // 0 if the node's agent is away. What it misses is sent again when it registers.
  ConnectionId connection_of(const std::string& node) const;
  void order(const std::string& node, const Order& order);
  // To every node that has not reported the attempt's end.
  void order_all(const Job& job, const decltype(Order::body)& body);
  void send_allocation(const Job& job);
};

}  // namespace bulkhead::control::inline controller
