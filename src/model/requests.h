// What the commands ask of the controller. Each request gets exactly one reply.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/accounts.h"
#include "model/cluster.h"
#include "model/job_filter.h"
#include "model/job_spec.h"
#include "model/observation.h"
#include "model/reservation.h"
#include "model/trail.h"

namespace bulkhead::inline model {

inline constexpr size_t kLargestScript = size_t{4} << 20;
inline constexpr size_t kLargestEnvironment = size_t{4} << 20;

// Reply: Submitted.
struct Submit {
  std::string key;  // the same in every retry, so that they make one job
  JobSpec spec;
  std::string array;       // as typed: "1-100:2%5"
  std::string dependency;  // as typed
  bool hold = false;
  bool outlives_submitter = false;  // salloc --no-shell
  std::string script;
  std::vector<std::string> environment;
  bool test_only = false;  // nothing is kept, and the reply has an estimate
};

// All of the components become jobs, or none. The first has the key, the script and the
// environment, and says whether it is a test. Reply: Submitted, about the first.
struct SubmitHetJob {
  std::vector<Submit> components;
};

// Where a listing goes on. The client passes it back unchanged.
struct Cursor {
  bool in_history = false;
  AttemptId after;
  std::optional<StepId> next_step;  // set: only the steps of `after` from this one on
};

// The queue. Reply: JobPage, in order of id, live jobs first. A job that ends during the listing
// can come twice, and the later record is the newer. A selected array is narrowed to the selected
// tasks, and steps are not filtered.
struct ListJobs {
  JobFilter filter;
  bool with_recently_ended = false;  // within MinJobAge
  bool with_steps = false;           // those that are running
  std::optional<Cursor> cursor;
  bool with_estimates = false;  // plans the queue first, which costs more than listing it
  bool with_priority_factors = false;
  bool with_samples = false;
  // If it is the controller's kPackingVersion, waiting jobs may come packed.
  uint32_t packing = 0;
  std::vector<uint64_t> known_patterns;  // ascending; they do not come again
};

// The accounting records, of live jobs too. Reply: JobPage, in order of id and attempt.
struct ListHistory {
  JobFilter filter;
  // The job existed at some time in this span. With filter.states, it was in such a state then.
  std::optional<UnixTime> since;
  std::optional<UnixTime> until;
  bool with_steps = false;
  bool with_earlier_attempts = false;
  std::optional<Cursor> cursor;
};

enum class SignalScope : uint8_t { kSteps, kBatchScript, kEverything };

// Reply: Changed. Without job ids in the filter, other users' jobs are passed over silently.
struct SignalJobs {
  JobFilter filter;
  std::optional<int32_t> signal;  // none: cancel
  SignalScope scope = SignalScope::kSteps;
  JobId from_job = 0;  // whose script or task asks
};

enum class JobAction : uint8_t {
  kUpdate,
  kHold,
  kUserHold,
  kRelease,
  kRequeue,
  kRequeueHeld,
  kSuspend,
  kResume,
  kTop,
  kLimitSteps  // the edits of the time limit are for the selected steps, or for all
};

struct JobEdits {
  std::optional<std::string> name;
  std::optional<std::string> comment;
  std::optional<std::string> partition;
  std::optional<std::string> dependency;
  std::optional<uint32_t> time_limit_minutes;
  std::optional<int32_t> added_minutes;
  std::optional<UnixTime> begin_time;
  std::optional<int32_t> nice;
  std::optional<uint32_t> array_throttle;
  std::optional<bool> requeue;
  std::optional<std::string> account;
  std::optional<std::string> qos;
  std::optional<std::string> reservation;
  std::optional<std::string> wckey;
  std::optional<std::string> admin_comment;
  std::optional<std::string> work_dir;
  std::optional<uint32_t> priority;  // 0 holds the job
  std::optional<uint32_t> least_minutes;
  std::optional<UnixTime> deadline;
  // These replace the job's: the command reads them, changes a field and sends them back.
  std::optional<Resources> resources;
  std::optional<Streams> streams;
  std::optional<Mail> mail;
  std::optional<int32_t> site_factor;
  // A running job gives its other nodes back.
  std::optional<uint32_t> kept_node_count;
  std::vector<std::string> kept_nodes;
};

// Reply: Changed.
struct ChangeJobs {
  std::vector<JobSelector> jobs;
  JobAction action = JobAction::kUpdate;
  JobEdits edits;
  JobId from_job = 0;  // whose script or task asks
  // Of a requeue.
  bool as_special_exit = false;
  bool spares_completed = false;
};

// Drains or resumes, unless `keeps_state` is set. Reply: Changed.
struct ChangeNodes {
  std::vector<std::string> nodes;
  bool drain = false;
  std::string reason;
  bool down = false;  // with `drain`: its jobs end as NODE_FAIL
  bool keeps_state = false;
  std::optional<std::string> comment;
  // These last until the configuration is read again.
  std::optional<std::string> features;  // with commas
  std::optional<uint32_t> weight;
  std::vector<Counted> gres;               // new counts, likewise
  bool fails = false;                      // with `drain`: it is shown as FAIL
  bool only_undrains = false;              // without `drain`: a node that is down stays down
  std::optional<uint32_t> resume_seconds;  // ResumeAfter; 0: it does not resume by itself
};

// Reply: ClusterView.
struct ShowCluster {
  bool without_nodes = false;  // the partitions' lists of them too
  bool with_outages = false;
  // If there are any, the other nodes are left out, of the partitions too. An earlier release sends
  // them all the same.
  std::vector<std::string> nodes;
  bool without_settings = false;
};

// Reply: Awaited, when the job has started or, with `until_end`, when it and its array have ended.
struct AwaitJob {
  JobId job = 0;
  bool until_end = false;
  bool takes_notices = false;  // those of NotifyJob end the wait too
};

// The generic resources of a step. Of the counts for one name, only the first here holds.
struct StepGres {
  std::vector<Counted> per_node;
  std::vector<Counted> per_task;
  std::vector<Counted> total;
};

// Reply: StepGranted. While other steps hold what it needs, the reply waits if `wait` is set and
// is a Refusal with kBusy if not.
struct CreateStep {
  std::string key;
  JobId job = 0;
  std::string name;
  std::string submit_line;
  Resources resources;
  uint32_t time_limit_minutes = kNoTimeLimit;
  bool exact = false;  // only the CPUs that its tasks need
  bool overlap = false;
  bool wait = false;
  StepLayout layout;
  std::string from_node;         // if the job's own script or one of its tasks asks
  std::optional<StepGres> gres;  // none: as in `resources`, or else as its job asked
  bool takes_all = false;    // of what the job holds on the step's nodes, as mpirun's daemons do
  bool is_relative = false;  // starts at layout.first_node, whichever node has its turn
  KeptOptions kept;
  bool is_interactive = false;  // asks for kInteractiveStep
};

// The steps of one srun, which are granted together and on nodes of their own. Each names the same
// job. Reply: HetStepGranted, or as for the first of them alone.
struct CreateHetStep {
  std::vector<CreateStep> parts;
  std::vector<uint32_t> groups;  // ascending: each one's component, if the job is heterogeneous
};

// salloc gives its allocation back. Reply: Changed.
struct ReleaseJob {
  JobId job = 0;
  uint32_t exit_code = 0;
  uint32_t signal = 0;
  std::string launch_error;  // why srun could not start the job's step
};

// The job's own srun could not reach a node, or lost it while tasks ran there. Reply: Changed.
struct LoseNode {
  AttemptId attempt;
  std::string node;
};

// For the error output of a running job's script, srun or salloc. Reply: Changed.
struct NotifyJob {
  JobSelector job;
  std::string text;
};

// Reply: Script.
struct ReadScript {
  JobId job = 0;
  bool environment = false;  // packed, in place of the script
};

enum class Edit : uint8_t { kCreate, kReplace, kDelete };

// Lasts until the configuration is read again. Reply: Changed.
struct ChangePartition {
  Edit edit = Edit::kReplace;
  Partition partition;
};

// Reply: ReservationChanged.
struct ChangeReservation {
  Edit edit = Edit::kReplace;
  Reservation reservation;
  bool skips = false;  // a repeating one moves on to its next time, and nothing else changes
};

// Why a live job waits, or what it is doing. Reply: Explanation.
struct ExplainJob {
  JobSelector job;
};

// Reply: Diagnostics.
struct ShowDiagnostics {
  bool reset = false;
};

// Changes the records of jobs, ended ones too. Reply: Changed.
struct AmendJobs {
  std::vector<JobSelector> jobs;
  std::optional<std::string> comment;
  std::optional<std::string> admin_comment;
  std::optional<std::string> wckey;
  Amendment amendment;  // only for those that have ended
};

using Request =
    std::variant<Submit, ListJobs, ListHistory, SignalJobs, ChangeJobs, ChangeNodes, ShowCluster,
                 AwaitJob, CreateStep, ReleaseJob, ReadScript, ChangePartition, ChangeReservation,
                 ExplainJob, ShowDiagnostics, AccountsRequest, UpkeepRequest, Observation, LoseNode,
                 SubmitHetJob, CreateHetStep, ListTrail, AmendJobs, NotifyJob>;

}  // namespace bulkhead::inline model
