// bulkhead-anchor: the main process of the jobs' unit. systemd keeps the unit's cgroup for as long
// as this runs, and agents build their trees in it.
#include <csignal>
#include <cstdio>
#include <string>

#include "base/files.h"
#include "base/service_manager.h"
#include "base/signals.h"
#include "node/contain/node_tree.h"

namespace bulkhead::node::inline anchor {
namespace {

void await_stop() {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  sigprocmask(SIG_BLOCK, &stop, nullptr);
  tell_service_manager_ready();
  int number = 0;
  sigwait(&stop, &number);
}

// Keepers go first. One that saw its job killed would record a failure of the job's own, where a
// lost keeper is a failure of the node, and the job is requeued.
void end_jobs(const Cgroup& unit) {
  for (const std::string& directory : unit.paths()) {
    if (base_name(directory) != kJobsUnit) continue;
    for (const std::string& name : list_directory(directory)) {
      const std::string tree = resolve_path(directory, name);
      if (!exists(tree + "/system")) continue;
      destroy_cgroups({tree + "/system"});
      destroy_cgroups({tree});
    }
  }
}

}  // namespace
}  // namespace bulkhead::node::inline anchor

int main(int argc, char**) {
  if (argc > 1) {
    fputs("This program is started by systemd, as bulkhead-jobs.service.\n", stderr);
    return 2;
  }
  // Meant for the daemons' logs. The end of this process would be the end of every job.
  bulkhead::block_signals({SIGHUP, SIGUSR2});
  bulkhead::meet_service_manager();
  const bulkhead::node::Cgroup unit = bulkhead::node::claim_own_cgroup();
  bulkhead::node::await_stop();
  bulkhead::node::end_jobs(unit);
  return 0;
}
