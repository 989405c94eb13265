#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/allocation.h"
#include "model/boxed.h"
#include "model/dependency.h"
#include "model/findings.h"
#include "model/ids.h"
#include "model/index_set.h"
#include "model/job_spec.h"
#include "model/outcome.h"
#include "model/resources.h"

namespace bulkhead::inline model {

enum class Hold : uint8_t {
  kNone,
  kByUser,
  kByAdmin,
  kAfterFailedLaunch,
  kReservationGone,
  kSpecialExit,
  kRequeuedTooOften
};

// An array is one record until its tasks start. Each task then gets a record and an id of its
// own, except the last, which takes over the array's.
struct ArrayPart {
  JobId id = 0;
  IndexSet tasks;         // those that this record stands for
  uint32_t throttle = 0;  // 0: none
  // Of the whole array as submitted.
  uint32_t count = 0;
  uint32_t min = 0;
  uint32_t max = 0;
  uint32_t stride = 1;
};

// A running job gave nodes back.
struct Resize {
  UnixTime time = 0;
  uint32_t nodes = 0;  // how many of Run::returned, after those of earlier resizes
  // Until then.
  uint64_t billing = 0;
  int64_t suspended_seconds = 0;
};

struct Companion {
  JobId id = 0;
  std::shared_ptr<const JobSpec> spec;
};

// What the leader of a heterogeneous job knows of the other components.
struct HetRun {
  std::vector<std::string> variables;  // NAME_HET_GROUP_N=VALUE, until it has ended
  std::vector<Companion> ended;        // a requeue brings them back
};

// An attempt that has been given its nodes.
struct Run {
  UnixTime start_time = 0;
  Allocation allocation;
  StepId next_step = 0;
  uint32_t highest_step_exit = 0;
  // Reported by the nodes.
  Usage usage;
  std::optional<uint64_t> memory_limit_bytes;  // in force; the node's reserve can lower it
  std::vector<Leftover> leftovers;
  std::vector<std::string> guarantees;
  std::vector<std::string> warnings;

  // Of a step; one at the job's own limit, if there was any.
  std::optional<Outcome> step_memory_kill;
  UnixTime suspend_time = 0;      // of the suspension in force; 0: none
  int64_t suspended_seconds = 0;  // of those that are over
  // The job that preempted it. 0: an operator suspended it. Its own id: it waits to resume.
  JobId suspended_for = 0;
  UnixTime preempt_time = 0;  // when it was chosen to give way
  uint32_t priority = 0;      // at its start
  bool backfilled = false;
  // Only in stored records whose allocation has no version, until decoding has moved them.
  std::optional<uint32_t> asked_minutes;
  bool was_granted_host_ipc = false;
  Boxed<Findings> findings;    // an ended job keeps them only while a node is unheard
  bool awaits_launch = false;  // its nodes are held, and have not been told to start it
  // Shares that have left the allocation. Each stays taken until its node has cleared up.
  std::vector<NodeShare> returned;
  std::vector<Resize> resizes;
  // PrologSlurmctld or EpilogSlurmctld has yet to end.
  bool awaits_prolog = false;
  bool awaits_epilog = false;
  bool requeue_follows = false;  // it was asked for during that epilog
  Boxed<HetRun> het;
  std::string failed_node;      // the first that it lost
  uint32_t next_step_node = 0;  // steps take the job's nodes in turn
  bool had_interactive_step = false;
  std::string batch_host;         // --batch; empty: the first node
  uint32_t keeper_abilities = 0;  // that all of its nodes had at its launch
};

// The srun or salloc whose death ends the job.
struct Submitter {
  std::string node;
  int32_t pid = 0;
  int64_t host_uptime = 0;  // at the submission; a later process has only the same pid. 0: unknown
};

struct Job {
  JobId id = 0;
  uint32_t attempt = 0;
  JobState state = JobState::kPending;
  Hold hold = Hold::kNone;
  uint16_t node_failures = 0;   // and other automatic requeues, for MaxBatchRequeue
  uint8_t failed_launches = 0;  // in a row
  bool is_unlisted = false;     // tasks that were cancelled out of a waiting array
  UnixTime submit_time = 0;
  UnixTime eligible_time = 0;
  UnixTime end_time = 0;
  std::shared_ptr<const JobSpec> spec;
  Boxed<ArrayPart> array;
  Boxed<Dependencies> dependencies;
  Boxed<Submitter> submitter;
  Boxed<Run> run;
  Boxed<Outcome> outcome;  // in kCompleting what its nodes are told, and then how it ended
};

inline AttemptId attempt_of(const Job& job) { return {job.id, job.attempt}; }
// The index of a record that stands for one task of an array.
std::optional<uint32_t> array_task(const Job& job);
// "12", "12_3" or "12_[4-9%2]"
std::string display_id(const Job& job);
// Where it runs, or where it may.
const std::string& partition_of(const Job& job);
// Of a job that has been given nodes.
inline std::vector<NodeShare>& shares_of(Job& job) { return job.run->allocation.shares; }
inline const std::vector<NodeShare>& shares_of(const Job& job) {
  return job.run->allocation.shares;
}
// The reservation that it runs in, or those that it asks for.
const std::string& reservation_of(const Job& job);
// As Slurm lists it: what it asked for, or else the magnetic one that took it.
const std::string& listed_reservation_of(const Job& job);
// Its state, or Slurm's finer word for it.
JobState listed_state_of(const Job& job);
// Of the node that runs its script.
const NodeShare& batch_share_of(const Job& job);
// In minutes: the one in force, or while it waits the one that it asks for.
uint32_t time_limit_of(const Job& job);
// The memory that a job asks for on each node. Under --mem-per-gpu that depends on its GPUs there:
// it is the least on any of its nodes, or before it starts, an even part on the fewest nodes.
std::optional<uint64_t> memory_per_node_of(const Job& job);
// How many jobs the record stands for.
inline uint32_t tasks_in(const Job& job) { return job.array ? job.array->tasks.size() : 1; }
// The array's id, or else the job's.
inline JobId order_of(const Job& job) { return job.array ? job.array->id : job.id; }
// How long it has run by `now`, or ran. Time spent suspended does not count.
int64_t elapsed_seconds(const Job& job, UnixTime now);
// When its time limit ends it. 0 if it has not started, is suspended or has no limit.
UnixTime deadline_of(const Job& job);

struct Step {
  AttemptId attempt;
  StepId id = 0;
  std::string name;
  std::string submit_line;
  std::string key;  // the client's, so that a retried request makes one step
  std::vector<NodeShare> shares;
  uint32_t cpus_per_task = 1;
  bool overlaps = false;  // takes no CPUs or memory from other steps
  uint32_t time_limit_minutes = kNoTimeLimit;
  UnixTime start_time = 0;
  UnixTime end_time = 0;           // 0 while it runs
  std::optional<Outcome> outcome;  // the worst of the nodes that have reported
  Usage usage;
  StepLayout layout;
  Boxed<Findings> findings;  // until all of its nodes have reported
  // Where one srun has started several steps, each a part of one program.
  uint32_t first_task = 0;
  std::optional<uint32_t> het_offset;  // if they are in one job, where they have consecutive ids
  // Other steps may have these too.
  bool shares_cpus = false;
  bool shares_memory = false;
  // False from an older controller, where a share without GPUs stands for all of the job's.
  bool lists_gpus = false;
  uint32_t cpus_per_gpu = 0;
  KeptOptions kept;
};

// "batch", "interactive" or "0"
std::string step_name(StepId step);

}  // namespace bulkhead::inline model
