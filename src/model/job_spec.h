#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/ids.h"
#include "model/resources.h"

namespace bulkhead {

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
};

struct SoftLimit {
  uint32_t resource = 0;  // RLIMIT_*
  uint64_t value = 0;
};

// What a task takes over from the command that asked for it, besides the environment.
struct ProcessSettings {
  uint32_t umask = 022;
  std::vector<SoftLimit> limits;
};

// File name patterns, relative to the working directory. Empty is the command's default.
struct Streams {
  std::string input;
  std::string output;
  std::string error;
  bool append = false;
};

// --retry-mem: after a kill at the job's own limit, run again with more.
struct MemoryRetry {
  uint32_t percent = 0;  // of the last request: 200 doubles it
  uint32_t tries_left = 0;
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
  std::optional<bool> requeue;  // the controller fills in the site's default
  bool kill_on_invalid_dependency = false;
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
};

}  // namespace bulkhead
