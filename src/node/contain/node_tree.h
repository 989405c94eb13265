// The cgroups that one node's jobs live in, below the cgroup that we were started in:
//   NAME/system   keepers
//   NAME/jobs     capped at what the system can spare
#pragma once

#include <optional>
#include <string>

#include "node/contain/cgroup.h"

namespace bulkhead::node::inline contain {

struct NodeTree {
  Cgroup root;
  Cgroup system;
  Cgroup jobs;  // of version kNone if we may not make cgroups

  // Finds out by trying. On v1, only one of the two ways to limit CPUs gets a hierarchy.
  static NodeTree make(const std::string& name, bool binds_cpus);
  // For one job whose keeper stays where it is: `root` and `jobs` are one, and there is no
  // `system`.
  static NodeTree make_flat(const std::string& name, bool binds_cpus);
};

// systemd cannot restart a service while processes remain in cgroups below its own. So keepers and
// jobs live in a unit apart from the agent's: see packaging/systemd.
inline constexpr std::string_view kJobsUnit = "bulkhead-jobs.service";
// The cgroup to build below, if `own` is that of one of our units and the jobs' unit is running.
std::optional<Cgroup> cgroup_of_jobs_unit(const Cgroup& own);

// On v2 a cgroup passes controllers on only while it holds no process itself. If the caller is
// alone in its cgroup, this moves it into a leaf. It never moves another process. Returns the
// cgroup to build below.
Cgroup claim_own_cgroup();

// Whether claim_own_cgroup gives no memory limits here, but a delegated systemd scope would.
bool needs_systemd_scope();

// Kills what is in the cgroups and removes them. False if something is left after some seconds.
bool destroy_cgroups(const std::vector<std::string>& paths);

}  // namespace bulkhead::node::inline contain
