// The job's namespaces, which the watcher holds from outside.
#pragma once

#include <sys/types.h>

#include <vector>

#include "base/fd.h"
#include "node/contain/namespaces.h"

namespace bulkhead::slurm_plugin {

class JobSpace {
 public:
  // The mounts start as a copy of the task's, so that those of job_container/tmpfs stay.
  static Result<JobSpace> make(pid_t task);

  const node::Isolation& isolation() const { return isolation_; }
  std::vector<int> descriptors() const { return {ipc_.get(), mounts_.get()}; }
  // Whether the task would lose no mount by entering.
  bool suits(pid_t task) const;
  std::vector<pid_t> processes() const;
  Result<std::vector<Leftover>> sweep() const;

 private:
  Fd origin_;  // held, so that no other namespace gets its number
  Fd ipc_;
  Fd mounts_;
  node::Isolation isolation_;
};

// Without a namespace nothing says whose an object is. These are the user's on the host that have
// been made or changed since then.
std::vector<Leftover> guess_leftovers(uint32_t uid, int64_t since);

}  // namespace bulkhead::slurm_plugin
