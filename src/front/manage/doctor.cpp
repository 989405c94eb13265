#include "front/manage/doctor.h"

#include <sys/wait.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/resident.h"
#include "base/text.h"
#include "base/units.h"
#include "front/console/console.h"
#include "model/lists.h"
#include "node/contain/child_process.h"
#include "node/contain/compartment.h"
#include "node/contain/host.h"
#include "node/contain/node_tree.h"
#include "slurm_plugin/slurm_node.h"

namespace bulkhead::front::inline manage {
namespace {

struct Check {
  std::string name;
  std::string promise;
  std::string without;  // what happens instead
  std::string remedy;
  bool holds = false;
};

// In a child, since it enters namespaces.
std::string try_compartment(bool use_user_namespace) {
  const node::NodeTree tree = node::NodeTree::make(format("bulkhead-probe-{}", getpid()), true);
  node::Compartment compartment({.name = "probe",
                                 .memory = {.job_limit = 64 * kMebibyte},
                                 .processes = 64,
                                 .cpus = {node::allowed_cpus().front()},
                                 .cpu_quota = 1,
                                 .isolation = {.use_user_namespace = use_user_namespace}},
                                tree.jobs);
  std::vector<std::string> held;
  if (lock_program_pages()) held.emplace_back("resident");
  if (node::shield_from_oom_killer()) held.emplace_back("oom_shield");
  if (access("/proc/slabinfo", R_OK) == 0) held.emplace_back("slab_caches");
  if (compartment.build(node::HostSettings::read())) {
    for (std::string& name : compartment.guarantees()) held.push_back(std::move(name));
  }
  tree.root.remove();
  return join(held, " ");
}

std::vector<std::string> probe(bool use_user_namespace) {
  node::claim_own_cgroup();
  node::ChildProcess child([&] { return try_compartment(use_user_namespace); });
  const std::string names = child.await(kNever).value_or("");
  if (child.pid() != 0) waitpid(child.pid(), nullptr, 0);
  const std::vector<std::string_view> words = split_words(names);
  return {words.begin(), words.end()};
}

std::string cgroup_remedy(const char* controller) {
  const node::CgroupVersion version = node::Cgroup::own().version();
  if (version == node::CgroupVersion::kNone) return "mount -t cgroup2 none /sys/fs/cgroup";
  if (version == node::CgroupVersion::kV1) {
    return geteuid() != 0
               ? "run it with sudo, or boot with systemd.unified_cgroup_hierarchy=1"
               : format("mount the {} controller writable under /sys/fs/cgroup", controller);
  }
  if (!exists("/run/systemd/system")) {
    return format("start Bulkhead alone in a writable cgroup that has the {} controller",
                  controller);
  }
  return "sudo systemctl edit user@.service, add Delegate=yes under [Service], and log in again";
}

std::vector<Check> make_checks(const std::vector<std::string>& held) {
  const bool is_root = geteuid() == 0;
  const std::string for_namespaces =
      is_root ? "give Bulkhead CAP_SYS_ADMIN (for a container: --cap-add SYS_ADMIN)"
              : "sudo sysctl user.max_user_namespaces=15000 "
                "kernel.apparmor_restrict_unprivileged_userns=0, or run it with sudo";
  std::vector<Check> checks = {
      {"subreaper", "no process outlives its job", "", "use Linux 3.4 or later"},
      {"memory_limit", "the kernel holds a job to its memory", "memory is polled each second",
       cgroup_remedy("memory")},
      {"reserve", "jobs together leave the system its memory", "only each job is limited",
       cgroup_remedy("memory")},
      {"guard", "a thrashing job is ended", "it runs on", cgroup_remedy("memory")},
      {"process_limit", "a fork bomb is stopped", "processes are counted each second",
       cgroup_remedy("pids")},
      {"cpu_set", "a job cannot leave its CPUs", "it starts bound to them",
       cgroup_remedy("cpuset")},
      {"ipc_namespace", "segments, semaphores and queues go with their job", "they stay",
       for_namespaces},
      {"private_shm", "files in /dev/shm go with their job", "they stay", for_namespaces},
      {"host_ipc_limits", "a job has the host's IPC limits", "it has the kernel's defaults",
       "run it with sudo, and with /proc/sys writable"},
      {"host_mounts", "new mounts on the host reach running jobs", "they reach new jobs only",
       "sudo mount --make-rshared /"},
      {"resident", "Bulkhead works on if its file system stalls", "it may stall too",
       "run it with sudo, or after 'ulimit -l 65536'"},
      {"oom_shield", "the kernel kills jobs before Bulkhead", "it picks by size",
       "run it as root with CAP_SYS_RESOURCE"},
      {"slab_caches", "the ledger names slab caches", "it has totals only", "run it with sudo"},
  };
  for (Check& check : checks) check.holds = holds(held, check.name);
  return checks;
}

}  // namespace

Result<int> run_doctor(bool json) {
  const std::vector<std::string> held = probe(true);
  const auto has = [&](const char* name) { return holds(held, name); };
  const std::string cgroups = has("cgroup_v2") ? "v2" : has("cgroup_v1") ? "v1" : "none";
  const std::string privilege = has("user_namespace") ? "user namespace"
                                : geteuid() == 0      ? "root"
                                                      : "none";
  std::vector<Check> checks = make_checks(held);
  if (const auto slurm = slurm_plugin::SlurmNode::find()) {
    for (const slurm_plugin::SlurmCheck& check : slurm->check()) {
      checks.push_back({check.name, check.promise, printable(check.problem),
                        printable(check.remedy), check.problem.empty()});
    }
  }
  if (json) {
    nlohmann::json report{{"cgroups", cgroups}, {"privilege", privilege}};
    for (const Check& check : checks) {
      report["guarantees"][check.name] = check.holds;
      if (check.holds) continue;
      report["remedies"][check.name] = check.remedy;
      report["problems"][check.name] = check.without;
    }
    print(report.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
    return 0;
  }
  print(format("cgroups: {}    privilege: {}\n\n", cgroups, privilege));
  for (const Check& check : checks) {
    print(format("{:8} {:16} {}\n", check.holds ? "ok" : "missing", check.name, check.promise));
    if (!check.holds)
      print(format("{:26}now: {}\n{:26}fix: {}\n", "", check.without, "", check.remedy));
  }
  if (has("user_namespace")) {
    print(
        "\nWithout root, the namespaces need a user namespace, in which sudo, ssh and FUSE fail.\n"
        "'bulkhead run' uses one unless given --no-user-namespace; 'bulkhead up' only with\n"
        "--user-namespaces.\n");
  }
  return 0;
}

void warn_of_missing_guarantees(const ContainmentPolicy& policy) {
  const std::vector<std::string> held = probe(policy.user_namespaces);
  if (!holds(held, "memory_limit")) {
    print_message(
        "note: without a memory cgroup, limits are enforced by polling, and there is no "
        "reserve and no guard; see 'bulkhead doctor'");
  }
  if (!holds(held, "ipc_namespace")) {
    const bool could = geteuid() != 0 && !policy.user_namespaces;
    print_message(
        format("note: jobs share the host's IPC namespace and /dev/shm, so shared memory "
               "that they leave behind stays; {}",
               could ? "--user-namespaces cures that, but breaks sudo, ssh and FUSE in jobs"
                     : "see 'bulkhead doctor'"));
  }
}

}  // namespace bulkhead::front::inline manage
