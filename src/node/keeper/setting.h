// Everything that is fixed for a keeper's lifetime, and what follows from it.
#pragma once

#include <string>
#include <vector>

#include "base/environment.h"
#include "node/contain/compartment.h"
#include "wire/keeper_messages.h"

namespace bulkhead::node::inline keeper {

// What all keepers on a node have in common.
struct NodeFacts {
  Cgroup all_jobs;
  HostSettings host;
  uint64_t host_memory = 0;
  size_t host_cpus = 0;
  uint64_t processes_for_jobs = 0;
  std::string tmp_base;  // on a disk, if the host has such a place
  std::string program_directory;

  Instant expiry;

  static NodeFacts read(Cgroup all_jobs);
  void refresh_if_stale();
  // The PATH of a process that was given none.
  std::string default_path() const;
};

struct JobSetting {
  JobSetting(KeeperStart message, const NodeFacts& node_facts, bool in_foreground);

  KeeperStart start;
  const NodeFacts& facts;
  // `bulkhead run`: the spec's arguments are the command, and it keeps the caller's terminal,
  // streams and limits.
  bool foreground;
  // In the foreground: the process that the caller sees, and its group if the keeper has left that.
  pid_t stand_in = 0;
  pid_t callers_group = 0;
  size_t node_index = 0;
  std::string launched_nodes;  // beside shares(); empty unless the job has shrunk since
  std::string tmp_directory;
  std::string script_path;  // empty where no script runs
  CompartmentPlan plan;
  // Known once the compartment is built.
  Isolation isolation;
  bool fences_devices = false;

  const Job& job() const { return start.launch.job; }
  const JobSpec& spec() const { return *job().spec; }
  const ContainmentPolicy& policy() const { return start.site.policy; }
  bool serves(UserId uid) const { return uid == spec().uid || uid == 0; }
  bool has_batch_step() const {
    const std::string& host = job().run->batch_host;
    return spec().kind == JobKind::kBatch &&
           (host.empty() ? node_index == 0 : share().node == host);
  }
  std::string tmp_as_seen() const { return isolation.tmp ? "/tmp" : tmp_directory; }

  // What the job was granted. The keeper reads it nowhere else.
  const std::vector<NodeShare>& shares() const { return shares_of(job()); }
  const NodeShare& share() const { return shares()[node_index]; }
  uint32_t time_limit_minutes() const { return time_limit_of(job()); }
  bool has_host_ipc() const { return job().run->allocation.host_ipc; }
  // Unless it has had that version. `revised` has only this node's share.
  void take(Allocation revised);

  // The host's numbers for some of the node's CPUs. Empty if jobs are not bound.
  std::vector<uint32_t> host_cpus(const std::vector<uint32_t>& cpus) const;
  // Nothing where memory is not constrained.
  std::optional<uint64_t> limit_for(uint64_t memory_mb) const;
  // `inherited`, with what every process of the job is told on this node.
  Environment job_environment(Environment inherited) const;
};

}  // namespace bulkhead::node::inline keeper
