#include "node/contain/node_tree.h"

#include <unistd.h>

#include <thread>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "node/contain/cgroup_limits.h"
#include "node/contain/host.h"
#include "node/contain/processes.h"

namespace bulkhead::node::inline contain {
namespace {

constexpr std::string_view kLeaf = "bulkhead-daemons";
constexpr uint64_t kKeptForKeepers = 64 * kMebibyte;

Cgroup make_root(const std::string& name, Controllers others) {
  Cgroup root = claim_own_cgroup().only(kMemory | kPids | kCpuTime | others).child(name);
  root.make_where_allowed();
  return root;
}

}  // namespace

std::optional<Cgroup> cgroup_of_jobs_unit(const Cgroup& own) {
  std::vector<std::string> paths = own.paths();
  bool is_in_unit = false;
  // On v1, the hierarchies that systemd does not manage stay as they are.
  for (std::string& path : paths) {
    if (!path.ends_with("/bulkhead.slice/bulkhead-agent.service") &&
        !path.ends_with("/bulkhead.slice/bulkhead.service"))
      continue;
    path = resolve_path(parent_of(path), kJobsUnit);
    if (!exists(path)) return std::nullopt;
    is_in_unit = true;
  }
  if (!is_in_unit) return std::nullopt;
  return Cgroup::from_paths(paths).delegate(kAllControllers);
}

Cgroup claim_own_cgroup() {
  Cgroup own = Cgroup::own();
  if (const auto apart = cgroup_of_jobs_unit(own)) return *apart;
  if (own.version() != CgroupVersion::kV2) return own;
  if (base_name(own.paths().front()) == kLeaf) return own.parent().delegate(kAllControllers);
  // The root cgroup may hold processes and pass controllers on. Elsewhere, passing some on beside
  // processes would make it the root of a threaded subtree, which can hold no cgroups like ours.
  const bool is_root = !exists(own.paths().front() + "/cgroup.type");
  const Cgroup leaf = own.child(kLeaf);
  const bool is_free =
      is_root || (own.processes() == std::vector{getpid()} && leaf.make() && leaf.join());
  return own.delegate(is_free ? kAllControllers : 0);
}

bool needs_systemd_scope() {
  if (!exists("/run/systemd/system") || cgroup_of_jobs_unit(Cgroup::own())) return false;
  const Cgroup base = claim_own_cgroup();
  return base.version() == CgroupVersion::kV2 &&
         (!base.has(kMemory) || access(base.paths().front().c_str(), W_OK) != 0);
}

NodeTree NodeTree::make_flat(const std::string& name, bool binds_cpus) {
  NodeTree tree{make_root(name, binds_cpus ? kCpuSet : 0)};
  tree.jobs = tree.root.delegate(kAllControllers);
  return tree;
}

NodeTree NodeTree::make(const std::string& name, bool binds_cpus) {
  NodeTree tree{make_root(name, kDevices | (binds_cpus ? kCpuSet : kCpuQuota))};
  const Cgroup below = tree.root.delegate(kAllControllers);
  tree.system = below.child("system");
  tree.jobs = below.child("jobs");
  if (!tree.system.make() || !tree.jobs.make()) {
    tree.root.remove();
    return {};
  }
  tree.jobs = tree.jobs.delegate(kAllControllers);
  protect_memory(tree.root, kKeptForKeepers);
  protect_memory(tree.system, kKeptForKeepers);
  if (tree.jobs.has(kPids)) (void)limit_processes(tree.jobs, processes_for_all_jobs());
  return tree;
}

bool destroy_cgroups(const std::vector<std::string>& paths) {
  const Cgroup cgroup = Cgroup::from_paths(paths);
  const Instant give_up = SteadyClock::now() + std::chrono::seconds(10);
  while (!cgroup.remove()) {
    if (SteadyClock::now() > give_up) return false;
    Cgroup::from_paths(paths).kill_all();
    std::this_thread::sleep_for(kKillPause);
  }
  return true;
}

}  // namespace bulkhead::node::inline contain
