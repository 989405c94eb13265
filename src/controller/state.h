// Everything that the controller holds. It follows the live jobs: ended ones are in the store.
#pragma once

#include <absl/container/btree_map.h>

#include <map>
#include <set>
#include <string>
#include <tl/expected.hpp>

#include "controller/events.h"
#include "sched/inventory.h"
#include "sched/queue.h"

namespace bulkhead {

using JobIds = absl::btree_set<JobId>;

struct LiveArray {
  JobIds waiting;
  JobIds started;
  // The same records, to find a task by: those of one task, and the few of several.
  absl::btree_map<uint32_t, JobId> by_task;
  JobIds of_several;
};

// A user's live jobs of one name, for --dependency=singleton.
struct Namesakes {
  JobIds all;
  JobIds singletons;
};

struct NodeStatus {
  NodeRecord record;
  ConnectionId connection = 0;  // 0 until its agent has registered
  bool leaving = false;
};

struct Waiter {
  Caller caller;
  std::variant<AwaitJob, CreateStep> request;
};

// A job or an array, or one task of an array.
using DependencyTarget = std::pair<JobId, std::optional<uint32_t>>;

struct State {
  State(const ClusterConfig& cluster, UserId administrator)
      : config(cluster), admin(administrator), inventory(cluster) {}

  const ClusterConfig& config;
  UserId admin;
  UnixTime now = 0;
  JobId next_job_id = 1;

  std::map<JobId, Job> jobs;
  std::map<JobId, std::map<StepId, Step>> running_steps;
  std::vector<NodeStatus> nodes;  // beside config.nodes

  // Derived from the jobs.
  Inventory inventory;
  Queue queue;
  bool queue_needs_pass = false;
  std::map<JobId, LiveArray> arrays;
  std::map<DependencyTarget, JobIds> dependents;
  std::map<std::pair<UserId, std::string>, Namesakes> namesakes;
  std::set<std::pair<UnixTime, JobId>> begin_times;
  std::vector<JobId> doomed;  // their dependencies failed; cancelled before the batch closes

  // Clients whose reply is still to come.
  std::map<JobId, std::vector<Waiter>> waiters;
  std::map<ClientId, JobId> waiting_clients;

  JobIds changed_jobs;  // live ones, copied into the batch when it closes
  Batch batch;

  bool is_admin(UserId uid) const { return uid == 0 || uid == admin; }
  bool may_change(const Caller& caller, const Job& job) const {
    return caller.uid == job.spec->uid || is_admin(caller.uid);
  }
  Job* find_job(JobId id);
  // The live records that a selector names.
  std::vector<JobId> select(const JobSelector& selector) const;
  // Why a job that is not live cannot be acted on.
  Refusal absence_of(JobId id) const;

  void reply(ClientId to, Reply reply);
  // 0 if the node's agent is away. What it misses is sent again when it registers.
  ConnectionId connection_of(const std::string& node) const;
  void order(const std::string& node, const Order& order);
  // To every node that has not reported the attempt's end.
  void order_all(const Job& job, const decltype(Order::body)& body);
};

}  // namespace bulkhead
