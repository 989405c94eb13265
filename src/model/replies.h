#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/cluster.h"
#include "model/job.h"
#include "model/packed_spec.h"
#include "model/refusal.h"
#include "model/requests.h"

namespace bulkhead::inline model {

// When and where the scheduler's plan has a waiting job start.
struct Estimate {
  UnixTime start_time = 0;
  std::string partition;
  std::string node_list;  // folded
  uint32_t cpus = 0;
};

struct Submitted {
  JobId job = 0;
  std::string cluster;
  std::optional<Job> started;            // for srun and salloc, if it started at once
  std::string advice;                    // why the job cannot start as the cluster is configured
  std::optional<Estimate> estimate;      // for test_only; none if no start can be foreseen
  std::vector<std::string> messages;     // from job_submit.lua, for the error stream
  RefusalMessage obstacle;               // for srun and salloc: a hold, or a partition that is down
  std::string interactive_step_options;  // for salloc; empty: its shell runs where it does
};

// Each is from 0 to 1, unless PriorityFlags says not to normalise it.
struct PriorityFactors {
  std::string partition;
  uint32_t priority = 0;  // there
  double age = 0;
  double association = 0;
  double fair_share = 0;
  double size = 0;
  double partition_factor = 0;
  double qos = 0;
  std::vector<TresWeight> tres;  // beside PriorityPolicy::tres_weights
};

struct JobView {
  Job job;
  std::string wait_reason;  // Slurm's word for why a pending job waits; empty in history
  uint32_t priority = 0;
  std::vector<Step> steps;  // the batch step first
  std::optional<Estimate> estimate;
  std::vector<PriorityFactors> factors;  // one for each partition of a waiting job
  Boxed<UseSample> sample;               // once a running job's nodes have sent one
  uint32_t likely_nodes = 0;  // of a waiting job, if its tasks need more nodes than it names
  // How the nodes number its GPUs, share after share. Empty: as NodeShare::gpus does.
  std::vector<uint32_t> gpu_numbers;
  // Of a job that comes packed, in place of its spec. Else `own_part` is empty.
  uint64_t pattern = 0;
  std::string own_part;
};

struct JobPage {
  std::string cluster;
  UnixTime now = 0;
  std::vector<JobView> jobs;
  std::optional<Cursor> next;
  // For ListJobs, on the last page: the selected ids that no live or recently ended job has.
  std::vector<JobId> unknown;
  bool has_hidden_partitions = false;  // the cluster has, or some that are for certain groups
  std::vector<SpecPattern> patterns;   // that its packed jobs need, and the command lacks
};

struct Unchanged {
  std::string subject;  // the job, step or node, as displayed
  Refusal refusal;
};

struct Changed {
  std::vector<Unchanged> exceptions;
};

enum class DownCause : uint8_t { kAdministrator, kSilence, kReboot };

// What a node's reason is about, and so what ends its drain.
enum class DrainKind : uint8_t {
  kNone,
  kLaunchFault,  // it drained itself, and returns when the fault is over
  kAbsence,      // it fell silent or rebooted, and ReturnToService may bring it back
  kLasting,      // until an administrator resumes it
};

// A time for which a node was down or drained.
struct Outage {
  UnixTime start = 0;
  UnixTime end = 0;  // 0: it goes on
};

// What the controller keeps about a node across restarts.
struct NodeRecord {
  std::string name;
  std::string incarnation;  // changes when the node reboots or loses its spool
  bool drained = false;
  std::string reason;
  UserId reason_uid = 0;
  UnixTime reason_time = 0;
  bool down = false;  // drained too
  std::string comment;
  DownCause down_cause = DownCause::kAdministrator;
  DrainKind drain_kind = DrainKind::kNone;
  std::vector<Outage> outages;  // the latest, oldest first
  UnixTime known_until = 0;     // the store went back to then, and the node has not spoken since
  // The loss of kernel memory that last drained it, while that loss lasts.
  uint64_t drained_for_lost_bytes = 0;
  bool drained_while_down = false;  // the drain is one of its own, and outlasts being down
  bool fails = false;               // the drain is shown as FAIL
  UnixTime resume_time = 0;         // 0: it does not resume by itself
  UnixTime episode_start = 0;  // since when it is out in this way and for this reason; 0: unknown
};

// Of one kind of GPU on a node.
struct GpuDetail {
  std::vector<uint32_t> taken;    // by their numbers on the bus
  std::vector<uint32_t> sockets;  // that they are near
};

struct NodeView {
  NodeSpec spec;
  NodeRecord record;
  bool responding = false;
  uint32_t allocated_cpus = 0;
  uint64_t allocated_memory_mb = 0;
  uint64_t withheld_memory_mb = 0;  // lost to the kernel, or held by unkillable processes
  std::vector<Counted> allocated_gres;
  std::optional<NodeReadings> readings;
  UnixTime last_busy_time = 0;
  bool is_completing = false;          // a job's end is decided, and the node is still clearing up
  std::vector<GpuDetail> gpu_details;  // beside spec.gres; empty on a node without GPUs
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
  std::vector<Reservation> reservations;
  PriorityPolicy priority;
  PreemptPolicy preemption;
  UnixTime now = 0;
  // The server fills in the rest.
  std::string leader;  // the controller that answers; empty on one machine
  std::vector<std::string> standbys;
  UnixTime controller_start = 0;
  std::optional<LogLevel> log_level;
  JobId next_job = 0;  // from the controller
};

struct Awaited {
  Job job;                           // of an array, the task with the highest status
  std::vector<std::string> notices;  // if there are any, the wait is not over
};

struct StepGranted {
  Step step;
  bool kill_on_bad_exit = false;  // the site's default
  Job job;
  SiteScripts scripts;  // for SrunProlog and SrunEpilog
  std::string default_mpi;
  uint32_t wait_seconds = 0;  // WaitTime
  uint32_t kill_wait_seconds = 0;
};

struct HetStepGranted {
  std::vector<StepGranted> parts;
};

struct Script {
  std::string text;
};

struct StepProcess {
  int32_t pid = 0;
  // Of the process that a task began as.
  std::optional<uint32_t> local_task;
  std::optional<uint32_t> task;
};

// From a keeper.
struct Metered {
  Usage usage;
  std::vector<StepProcess> processes;  // if they were asked for
};

struct ReservationChanged {
  std::string name;
};

struct Explanation {
  std::string text;  // a sentence or two
};

struct Figure {
  std::string name;
  uint64_t value = 0;
};

// Of one kind or of one user.
struct RequestTally {
  std::string kind;
  UserId uid = 0;
  uint64_t count = 0;
  uint64_t total_us = 0;  // until the reply, of those that do not wait for a job
};

// What has happened to the jobs on one node.
struct NodeCounts {
  static constexpr std::string_view kByGuard = "guard";

  std::string node;  // empty: `endings` has all of the cluster's ended attempts
  // Steps killed for memory, by their Cause's word. kByGuard counts some of those again.
  std::vector<Figure> endings;
  std::vector<Figure> leftovers;  // by their LeftoverKind's word
  std::vector<Figure> leftover_bytes;
};

// The counts are since `since`.
struct Diagnostics {
  UnixTime now = 0;
  UnixTime since = 0;
  uint64_t jobs_submitted = 0;
  uint64_t jobs_started = 0;
  uint64_t jobs_completed = 0;
  uint64_t jobs_cancelled = 0;
  uint64_t jobs_failed = 0;
  uint64_t jobs_backfilled = 0;
  uint64_t jobs_preempted = 0;
  uint64_t jobs_pending = 0;         // now
  uint64_t jobs_running = 0;         // now
  uint64_t passes = 0;               // of the scheduler
  uint64_t shapes = 0;               // now: the groups of like jobs that a pass looks at
  std::vector<Figure> memory_bytes;  // by part, estimated from counts
  // The server fills in the rest.
  uint64_t resident_bytes = 0;
  uint64_t slices = 0;  // closed batches, each with at most one slice of scheduling
  uint64_t last_slice_us = 0;
  uint64_t longest_slice_us = 0;
  uint64_t total_slice_us = 0;
  uint64_t commits = 0;
  uint64_t total_commit_us = 0;
  std::vector<Figure> requests;  // counts by kind
  std::vector<NodeCounts> by_node;
  std::vector<RequestTally> requests_by_kind;
  std::vector<RequestTally> requests_by_user;
  uint64_t congested_agents = 0;  // now: those whose connection has not taken all that is for them
  // From the controller.
  bool hides_users = false;
  uint64_t jobs_backfilled_earlier = 0;  // between its start and `since`
  uint64_t pass_steps = 0;               // the waiting jobs that the passes have tried
};

using Reply = std::variant<Refusal, Submitted, JobPage, Changed, ClusterView, Awaited, StepGranted,
                           Script, Metered, ReservationChanged, Explanation, Diagnostics,
                           AccountsReply, Purged, IssuedToken, CallerView, UseTimeline, LedgerView,
                           EventPage, HetStepGranted, TrailPage>;

}  // namespace bulkhead::inline model
