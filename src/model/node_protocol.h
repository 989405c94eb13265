// What nodes report to the controller, and what it orders them to do. All of it can be repeated
// without harm, which is how both sides recover from a lost connection.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/hardware.h"
#include "model/job.h"
#include "model/requests.h"

namespace bulkhead::inline model {

// The bits of Register::abilities. An agent passes over the fields that its release does not know,
// so a job that depends on one goes only to nodes that have the bit.
enum Ability : uint32_t {
  kReadsAllocation = 1U << 0,  // takes the time limit and the isolation from there, not the spec
  kBendsTimeLimits = 1U << 1,  // follows OverTimeLimit, and changes to the time limit of a step
  kJoinsSteps = 1U << 2,       // knows heterogeneous jobs, and steps that share an MPI world
  kTakesNotices = 1U << 3,     // knows NotifyAttempt
  kRunsInteractiveSteps = 1U << 4,
  kReadsBatchHost = 1U << 5,
  // Gives a step no GPU if it has none, and knows what AttachStep has after `het_variables`.
  kFollowsStepOptions = 1U << 6,
  kListsProcesses = 1U << 7,  // knows ReadMeter::with_processes
  kReadsStepOutlines = 1U << 8,
};
inline constexpr uint32_t kAllAbilities =
    kReadsAllocation | kJoinsSteps | kBendsTimeLimits | kTakesNotices | kRunsInteractiveSteps |
    kReadsBatchHost | kFollowsStepOptions | kListsProcesses | kReadsStepOutlines;

// A job keeps its keepers when their agents are upgraded, so ask this about one that runs.
inline bool keepers_have(const Job& job, Ability ability) {
  return job.run && (job.run->keeper_abilities & ability) != 0;
}

struct Register {
  std::string incarnation;
  std::vector<AttemptId> attempts;   // all that the node has heard of and not yet been rid of
  std::optional<Hardware> hardware;  // none for the nodes of "bulkhead up"
  uint32_t abilities = kAllAbilities;
  std::vector<GpuPlace> gpus;  // NodeShare::gpus counts along them
};

// A StepEnded for this step has the outcome of the whole job. A node sends it before an Epilog, so
// that nothing which happens meanwhile changes how a finished job is recorded.
inline constexpr StepId kWholeJob = 0xFFFFFFFA;

struct StepEnded {
  AttemptId attempt;
  StepId step = 0;
  UnixTime end_time = 0;
  Outcome outcome;
  Usage usage;
  std::optional<Duration> duration;
  std::optional<Outcome> cut_by;  // the end of its job, if that came before the step's own
};

// The exit record: nothing of the attempt is left on the node, apart from what `warnings` names.
struct AttemptEnded {
  AttemptId attempt;
  UnixTime end_time = 0;
  Outcome outcome;
  std::vector<StepEnded> steps;  // the batch step, and others not yet acknowledged
  Usage usage;
  std::optional<uint64_t> memory_limit_bytes;
  std::vector<Leftover> leftovers;
  std::vector<std::string> guarantees;
  std::vector<std::string> warnings;
  std::string drain_reason;             // a Prolog or an Epilog failed
  std::optional<UseTimeline> timeline;  // none for a job of under a second
  std::optional<Duration> duration;     // none if the keeper was lost
  bool never_began = false;
  bool had_logins = false;  // which may have done the job's work, as under an mpirun that uses ssh
};

// How salloc's command ended. salloc leaves it with its agent, in case the controller is away.
struct SallocEnd {
  JobId job = 0;
  uint32_t exit_code = 0;
  uint32_t signal = 0;
};

struct SubmitterGone {
  JobId job = 0;
  uint32_t seconds_ago = 0;
  std::optional<SallocEnd> salloc_end;
};

// What the node cannot offer to jobs at present.
struct NodeHealth {
  NodeShare withheld;
  std::string drain_reason;  // empty: the node sees no reason to be drained
  bool leaving = false;      // the agent is shutting down, or its first health check runs
  std::optional<NodeReadings> readings;
  std::string launch_fault;  // why no job can start, for as long as that lasts
};

// Ends the attempt on this node, with this outcome unless it has ended already.
struct EndAttempt {
  Outcome outcome;
};

struct SignalAttempt {
  std::optional<int32_t> signal;  // none: cancel the step
  SignalScope scope = SignalScope::kSteps;
  std::optional<StepId> step;
  UserId sender = 0;
  bool preempts = false;  // whatever it reaches is cut short, however that then ends
};

struct GrantStep {
  Step step;
};

// What the job has now. A keeper of an earlier release reads only the first two.
struct SetAllocation {
  UnixTime deadline = 0;                  // 0: none
  std::optional<uint32_t> limit_minutes;  // the node counts this by its own steady clock
  // None while it is the one that was launched. It has only the receiver's share, so that a wide
  // job's orders do not grow with the square of its nodes.
  std::optional<Allocation> revised;
};

inline SetAllocation allocation_order(const Job& job, const NodeShare& share) {
  SetAllocation order{deadline_of(job), time_limit_of(job)};
  if (const Allocation& all = job.run->allocation; all.version != kFirstAllocationVersion) {
    order.revised = {all.partition,          {share},      all.node_list, all.billing,
                     all.time_limit_minutes, all.host_ipc, all.version};
    order.revised->over_minutes = all.over_minutes;
    order.revised->reservation = all.reservation;
  }
  return order;
}

// Stops the attempt's processes, or lets them go on. Step time limits stand still meanwhile.
struct SuspendAttempt {
  bool suspended = true;
};

// See NotifyJob.
struct NotifyAttempt {
  std::string text;
};

// The report is committed, and the node may forget it.
struct Acknowledge {
  std::optional<StepId> step;  // none: the exit record
};

struct Order {
  AttemptId attempt;
  std::variant<EndAttempt, SignalAttempt, GrantStep, SetAllocation, Acknowledge, SuspendAttempt,
               NotifyAttempt>
      body;
};

struct WatchSubmitter {
  JobId job = 0;
  int32_t pid = 0;
  UnixTime submit_time = 0;  // for agents of the last release
  int64_t host_uptime = 0;   // as in Submitter
};

}  // namespace bulkhead::inline model
