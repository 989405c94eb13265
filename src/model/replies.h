#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/cluster.h"
#include "model/job.h"
#include "model/requests.h"

namespace bulkhead {

enum class RefusalKind : uint8_t {
  kInvalid,
  kUnavailable,  // nothing was done, and it is worth asking again
  kInterrupted,  // the connection broke, and the request may have been carried out
  kUnknownJob,
  kAlreadyEnded,
  kDenied,
  kBusy,
};

inline constexpr const char* kNoContact = "Unable to contact slurm controller (connect failure)";

struct Refusal {
  RefusalKind kind = RefusalKind::kInvalid;
  std::string message;  // in Slurm's words, where it has some
  std::string detail;   // what Slurm's words leave out, if anything
};

struct Submitted {
  JobId job = 0;
  std::string cluster;
  std::optional<Job> started;  // for srun and salloc, if it started at once
  std::string advice;          // why the job cannot start as the cluster is configured
};

struct JobView {
  Job job;
  std::string wait_reason;  // Slurm's word for why a pending job waits; empty in history
  uint32_t priority = 0;
  std::vector<Step> steps;  // the batch step first
};

struct JobPage {
  std::string cluster;
  UnixTime now = 0;
  std::vector<JobView> jobs;
  std::optional<Cursor> next;
  // For ListJobs, on the last page: the selected ids that no live or recently ended job has.
  std::vector<JobId> unknown;
};

struct Unchanged {
  std::string subject;  // the job, step or node, as displayed
  Refusal refusal;
};

struct Changed {
  std::vector<Unchanged> exceptions;
};

// What the controller keeps about a node across restarts.
struct NodeRecord {
  std::string name;
  std::string incarnation;  // changes when the node reboots or loses its spool
  bool drained = false;
  std::string reason;
  UserId reason_uid = 0;
  UnixTime reason_time = 0;
};

struct NodeView {
  NodeSpec spec;
  NodeRecord record;
  bool responding = false;
  uint32_t allocated_cpus = 0;
  uint64_t allocated_memory_mb = 0;
  uint64_t withheld_memory_mb = 0;  // lost to the kernel, or held by unkillable processes
  std::vector<Counted> allocated_gres;
};

struct LicenseView {
  std::string name;
  uint64_t total = 0;
  uint64_t used = 0;
};

struct ClusterView {
  std::string name;
  std::vector<NodeView> nodes;
  std::vector<Partition> partitions;
  std::vector<LicenseView> licenses;
  std::vector<Setting> settings;
};

struct Awaited {
  Job job;  // of an array, the task with the highest status
};

struct StepGranted {
  Step step;
  bool kill_on_bad_exit = false;  // the site's default
  Job job;
};

struct Script {
  std::string text;
};

// From a keeper.
struct Metered {
  Usage usage;
};

using Reply = std::variant<Refusal, Submitted, JobPage, Changed, ClusterView, Awaited, StepGranted,
                           Script, Metered>;

}  // namespace bulkhead
