// What `bulkhead top` shows of a cluster, boiled down from the controller's listings.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "api/session/session.h"
#include "api/views/job_row.h"
#include "base/result.h"
#include "model/replies.h"

namespace bulkhead::front::inline top {

struct Allotment {
  uint64_t used = 0;
  uint64_t total = 0;

  std::optional<double> share() const;
};

struct NodeStanding {
  std::string name;
  std::string state;  // as sinfo writes it
  std::string reason;
  bool takes_jobs = true;
  Allotment cpus;
  Allotment memory_bytes;
  Allotment gpus;
  std::optional<double> load;
  std::optional<uint64_t> lost_bytes;
};

// A job that holds nodes. A share is of its limit, and absent if that or the use is unknown.
struct RunningLine {
  std::string job;
  UserId uid = 0;
  std::string user;
  std::string name;
  std::string nodes;
  JobState state = JobState::kRunning;
  int64_t seconds = 0;
  std::optional<uint64_t> memory_bytes;
  std::optional<double> memory_share;
  std::optional<double> time_share;
  std::optional<double> stall_share;
  std::optional<double> cpu_share;
};

// One user's jobs that wait in a partition for one reason.
struct WaitingLine {
  std::string reason;
  UserId uid = 0;
  std::string user;
  std::string partition;
  uint64_t count = 0;
  UnixTime earliest_submit = 0;
  // Of the one with the highest priority.
  std::string job;
  std::string name;
  uint32_t priority = 0;
};

struct Overview {
  std::string cluster;
  UnixTime now = 0;
  std::vector<NodeStanding> nodes;  // those that take no jobs first
  std::vector<RunningLine> running;
  std::map<std::tuple<std::string, UserId, std::string>, WaitingLine> waiting;

  void add_nodes(ClusterView view);
  void add_job(const api::JobRow& row);
};

// It holds one page of the queue at a time.
Result<Overview> fetch_overview(api::Session& session);

}  // namespace bulkhead::front::inline top
