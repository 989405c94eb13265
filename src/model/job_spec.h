#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/ids.h"
#include "model/launch_settings.h"
#include "model/resources.h"

namespace bulkhead::inline model {

// The numbers of every enum in this folder are stored and sent: add to the end only.
enum class JobKind : uint8_t {
  kBatch,       // sbatch
  kAllocation,  // salloc
  kSingleStep,  // srun outside a job: ends with its first step
};

// --signal: sent some time before the limit.
struct WarningSignal {
  int32_t signal = 0;  // 0: none
  uint32_t seconds_before = 60;
  bool batch_only = false;
  bool operator==(const WarningSignal&) const = default;
};

struct SoftLimit {
  uint32_t resource = 0;  // RLIMIT_*
  uint64_t value = 0;
  bool operator==(const SoftLimit&) const = default;
};

// What a task takes over from the command that asked for it, besides the environment.
struct ProcessSettings {
  uint32_t umask = 022;
  std::vector<SoftLimit> limits;
  bool operator==(const ProcessSettings&) const = default;
};

// File name patterns, relative to the working directory. Empty is the command's default.
struct Streams {
  std::string input;
  std::string output;
  std::string error;
  bool append = false;
  bool operator==(const Streams&) const = default;
};

// --retry-mem: after a kill at the job's own limit, run again with more.
struct MemoryRetry {
  uint32_t percent = 0;  // of the last request: 200 doubles it
  uint32_t tries_left = 0;
  bool operator==(const MemoryRetry&) const = default;
};

// The bits of Mail::events.
enum MailEvent : uint32_t {
  kMailBegin = 1U << 0,
  kMailEnd = 1U << 1,
  kMailFail = 1U << 2,
  kMailRequeue = 1U << 3,
  kMailTimeLimit = 1U << 4,
  kMailTimeLimit90 = 1U << 5,
  kMailTimeLimit80 = 1U << 6,
  kMailTimeLimit50 = 1U << 7,
  kMailStageOut = 1U << 8,  // of burst buffers, so it never comes; part of ALL
  kMailInvalidDependency = 1U << 9,
  kMailArrayTasks = 1U << 10,  // for each task, not for the array
};

struct Mail {
  uint32_t events = 0;
  std::string user;  // empty: the job's owner
  bool operator==(const Mail&) const = default;
};

// A heterogeneous job is several jobs with consecutive ids, which start and end together.
struct HetJob {
  JobId leader = 0;  // its first component; 0: the job is an ordinary one
  uint16_t components = 0;
  bool is_batch = false;  // only the leader runs the script, and the others are plain allocations
  bool operator==(const HetJob&) const = default;
};

// A job as submitted. The tasks of an array share one.
struct JobSpec {
  JobKind kind = JobKind::kBatch;
  // Set by the controller from the socket's credentials, whatever the client sent.
  UserId uid = 0;
  GroupId gid = 0;
  std::string user;

  std::string name;
  std::string partition;  // one name, or several with commas
  std::string account;
  std::string qos;
  std::string wckey;
  std::string comment;
  Resources resources;

  std::optional<uint32_t> time_limit_minutes;  // the controller fills in the partition's
  UnixTime begin_time = 0;
  int32_t nice = 0;
  std::optional<bool> requeue;                     // the controller fills in the site's default
  std::optional<bool> kill_on_invalid_dependency;  // likewise
  WarningSignal warning;

  std::string work_dir;
  std::string submit_dir;
  std::string submit_host;
  std::string submit_line;
  std::string command;  // the script's absolute path; empty for --wrap and stdin
  std::vector<std::string> arguments;
  Streams streams;
  ProcessSettings process;

  bool host_ipc = false;     // shares the node's IPC namespace and /dev/shm
  int32_t guard_signal = 0;  // sent before the guard kills
  MemoryRetry memory_retry;
  std::vector<std::string> notes;  // advice that sbatch may not print into a pipe

  // The store keeps equal scripts and environments once, under these.
  std::string script_digest;
  std::string environment_digest;

  std::string reservation;
  UnixTime deadline = 0;        // it is removed unless it can end by then; 0: none
  uint32_t least_minutes = 0;   // --time-min: backfill may cut the time limit to this
  uint32_t fixed_priority = 0;  // set by an operator; 0: computed
  std::string admin_comment;
  Mail mail;
  LaunchSettings launch;
  std::string quoted_submit_line;  // as a shell would need it; empty if submit_line is that
  int32_t site_factor = 0;         // an operator adds it to the priority
  std::string qos_choices;  // --qos=a,b. `qos` is then the first to try, or the one it started in
  HetJob het;               // set by the controller
  // Likewise: it gave no time limit and got no DefaultTime, so each partition gives it its own.
  bool takes_partition_time = false;

  bool operator==(const JobSpec&) const = default;
};

// In minutes.
inline uint32_t time_limit_of(const JobSpec& spec) {
  return spec.time_limit_minutes.value_or(kNoTimeLimit);
}

}  // namespace bulkhead::inline model
