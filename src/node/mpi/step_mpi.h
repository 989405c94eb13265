// What a step's helper offers its tasks for MPI. Until a task speaks, that is only a socket for
// each and a port on the loopback interface, so a step without MPI pays next to nothing.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "base/environment.h"
#include "base/poll_set.h"
#include "node/mpi/pmi_server.h"
#include "wire/channel.h"

namespace bulkhead::node::inline mpi {

// One task's way to the servers.
struct MpiAccess {
  Fd pmi;
  Environment variables;

  // In the task's process, once it has closed the descriptors that it does not need.
  void adopt(Environment& environment) const;
};

class StepMpi {
 public:
  // The tasks' environment says where libpmix is, and how it is tuned.
  StepMpi(const MpiSettings& settings, const MpiWorld& world, const Environment& environment,
          MpiSender to_srun);

  Result<> open();
  // For each of the node's tasks, in order.
  Result<MpiAccess> admit();

  // Without `may_listen` it only writes, and has nothing new for srun. Returns when it wants to be
  // called again.
  Instant watch(PollSet& set, bool may_listen);
  void hear(const MpiExchange& from_srun);
  // Takes in what a task said before it exited, so that srun hears of it first.
  void catch_up(uint32_t local);
  void note_exit(pid_t child);

  // When the tasks are gone: asks the PMIx server to clear up after them, and to exit.
  void close();
  bool has_server() const { return server_ != 0; }
  void remove_files() const;

 private:
  Instant break_deadlock();
  bool read_from(uint32_t local);
  void write_to(uint32_t local);
  void start_server();
  Result<> spawn_server();
  void hear_server();

  const MpiSettings& settings_;
  const MpiWorld& world_;
  const Environment& environment_;
  const MpiSender to_srun_;
  const uint32_t size_;
  std::vector<Fd> sockets_;      // of each task
  std::vector<pid_t> speakers_;  // the process that last wrote to each
  std::optional<PmiServer> pmi_;
  Instant finalizing_since_ = kNever;
  Instant next_look_;
  Fd listener_;  // until the PMIx server takes it over
  uint16_t port_ = 0;
  std::optional<Channel> pmix_;
  pid_t server_ = 0;
  bool had_server_ = false;
};

}  // namespace bulkhead::node::inline mpi
