// What an agent and its keepers say to each other, and what a keeper writes to the spool.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/result.h"
#include "wire/client_messages.h"
#include "wire/node_messages.h"

namespace bulkhead::inline wire {

// Gives a keeper its job. The attempt's locked spool entry comes with it.
struct KeeperStart {
  Launch launch;
  Welcome site;
  std::vector<uint32_t> groups;
  std::vector<uint32_t> host_cpus;  // the host's number for each of the node's; empty: do not bind
  uint64_t jobs_cap_bytes = 0;
  std::string state_directory;
  bool stay = false;   // afterwards, offer to keep another job
  bool drain = false;  // afterwards, reclaim the job's page cache
  NodeDevices devices;
  std::vector<HostCpu> threads;  // that the job may run on
  bool has_own_threads = false;  // those are beside its CPUs, even where it is not confined to them
  std::vector<GpuPlace> gpus;    // of the node, for a job that has some
};

// srun's descriptors come with it.
struct AttachFor {
  uint64_t client = 0;
  UserId uid = 0;
  AttachStep request;
  int32_t pid = 0;
};

struct MeterFor {
  uint64_t client = 0;
  UserId uid = 0;
  ReadMeter request;
};

struct VisitFor {
  uint64_t client = 0;
  UserId uid = 0;
  Visit request;
};

// The PAM module's socket comes with it: see wire/login_protocol.h.
struct AdoptFor {
  UserId uid = 0;
};

// From a keeper: its job stalls because this one takes the node's memory. To a keeper: give way.
struct Evict {
  AttemptId attempt;
};

struct ToKeeper {
  std::variant<Order, AttachFor, MeterFor, Evict, KeeperStart, VisitFor, AdoptFor, NodeQuestion>
      body;
};

// A keeper that lost its agent opens a new connection with this.
struct KeeperHello {
  AttemptId attempt;
};

// What processes that cannot be killed still hold, for as long as the keeper stays connected.
struct Lingering {
  NodeShare held;
};

// Its job is over and spooled, and it waits for another KeeperStart.
struct KeeperIdle {};

// A job's file could not be written in this directory.
struct NoRoom {
  std::string directory;
  uint64_t bytes = 0;
  std::string message;
};

inline bool is_disk_fault(const Error& error) {
  const int code = error.system_code;
  return code == ENOSPC || code == EDQUOT || code == EROFS || code == EIO;
}

inline NoRoom no_room_in(const std::string& directory, uint64_t bytes, const Error& error) {
  return {directory, bytes,
          format("{} in {}, so no job can start", strerror(error.system_code), directory)};
}

struct FromKeeper {
  std::variant<KeeperHello, ClientReply, StepEnded, AttemptEnded, Evict, Lingering, KeeperIdle,
               UseSample, NodeAnswer, NoRoom>
      body;
};

// What an attempt has made on its node: enough to clear up after a keeper that was killed.
struct Footprint {
  std::vector<std::string> cgroups;
  std::vector<std::string> files;
  std::optional<UserId> owner;
  int32_t keeper_pid = 0;
};

struct LoginAdmitted {};

// A spool entry is a sequence of these, each in a frame.
struct SpoolRecord {
  std::variant<Footprint, AttemptEnded, StepEnded, LoginAdmitted> body;
};

// From a step's first process to its keeper, in frames on a pipe.
struct StepReport {
  std::string launch_error;
  std::optional<int32_t> wait_status;  // the worst of the tasks'
  bool cancelled = false;
  std::optional<Leftover> strays;
};

}  // namespace bulkhead::inline wire
