#include "node/keeper/setting.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "base/hostlist.h"
#include "base/units.h"
#include "model/job_environment.h"
#include "node/contain/host.h"
#include "node/contain/reserve.h"
#include "node/keeper/job_files.h"
#include "node/keeper/job_gpus.h"
#include "wire/spool_entry.h"
#include "wire/state_paths.h"

namespace bulkhead::node::inline keeper {
namespace {

using namespace std::string_view_literals;

constexpr uint64_t kProcessesForShells = 64;
constexpr std::chrono::seconds kFactsLifetime(1);

uint64_t percent_of(uint64_t bytes, double percent) {
  return static_cast<uint64_t>(static_cast<double>(bytes) * percent / 100);
}

std::string find_tmp_base() {
  for (const char* path : {"/tmp", "/var/tmp"}) {
    struct statfs status {};
    if (statfs(path, &status) == 0 && status.f_type != TMPFS_MAGIC && access(path, W_OK) == 0)
      return path;
  }
  return "/tmp";
}

// NVIDIA's Multi-Process Service works through the node's own shared memory.
bool uses_mps(const JobSetting& setting) {
  return std::ranges::count(setting.share().gres, "mps", &Counted::name) != 0 ||
         ('\0' + setting.start.launch.environment).find("\0CUDA_MPS_PIPE_DIRECTORY="sv) !=
             std::string::npos;
}

void plan_memory(const JobSetting& setting, CompartmentPlan& plan) {
  const ContainmentPolicy& policy = setting.policy();
  const uint64_t requested = setting.share().memory_mb * kMebibyte;
  const uint64_t cap = setting.start.jobs_cap_bytes;
  const std::optional<uint64_t> allowed = setting.limit_for(setting.share().memory_mb);
  if (requested != 0) plan.memory.requested = requested;
  plan.memory.job_limit = std::min(allowed.value_or(cap), cap);
  plan.memory.set_by_reserve = !allowed || *allowed > cap;
  plan.memory.fills_cap = *plan.memory.job_limit >= cap - cap / 20;
  plan.reserve_margin = reserve_margin(policy.reserve_mb, setting.facts.host_memory);
  if (!policy.constrain_swap) return;
  const uint64_t node = setting.start.site.node.memory_mb * kMebibyte;
  plan.swap_bytes = std::min(percent_of(requested, policy.allowed_swap_percent),
                             percent_of(node, policy.max_swap_percent));
}

void plan_devices(const JobSetting& setting, CompartmentPlan& plan) {
  const NodeDevices& node = setting.start.devices;
  const NodeShare& share = setting.share();
  plan.fences_devices = node.constrain;
  if (plan.fences_devices) plan.hidden_devices = files_hidden_from(node, share.gpus);
  for (const uint32_t gpu : share.gpus) {
    if (gpu >= node.devices.size() || node.devices[gpu].uuid.empty()) return plan.gpu_uuids.clear();
    plan.gpu_uuids.push_back(node.devices[gpu].uuid);
  }
}

CompartmentPlan make_plan(const JobSetting& setting) {
  const ContainmentPolicy& policy = setting.policy();
  const size_t cpus = setting.share().cpus.size();
  CompartmentPlan plan{.name = attempt_name(attempt_of(setting.job())),
                       .processes = policy.processes_per_cpu * cpus + kProcessesForShells,
                       .cpus = setting.host_cpus(setting.share().cpus),
                       .guard = {.watches = policy.guard != GuardMode::kOff,
                                 .kills = policy.guard == GuardMode::kKill,
                                 .seconds = policy.guard_seconds}};
  // Below the limit on all jobs, so that one job alone cannot stop the others from forking.
  plan.processes = std::min(plan.processes, setting.facts.processes_for_jobs * 7 / 8);
  const bool fenced = !plan.cpus.empty() && setting.facts.all_jobs.has(kCpuSet);
  if (policy.constrain_cpus && !fenced && cpus < setting.facts.host_cpus) plan.cpu_quota = cpus;
  plan_memory(setting, plan);
  plan_devices(setting, plan);
  plan.isolation = {
      .own_ipc = !setting.has_host_ipc() && !(policy.allow_host_ipc && uses_mps(setting)),
      .use_user_namespace = policy.user_namespaces,
      .private_tmp = policy.private_tmp ? setting.tmp_directory : "",
      .keep_visible = setting.start.state_directory,
      .tmp_owner = setting.spec().uid};
  return plan;
}

// Without the shares that it has given back. Those of a wide job have no names here.
Job as_shrunk(Job job, const std::string& launched_nodes) {
  const auto launched = expand_hostlist(launched_nodes);
  auto kept = expand_hostlist(job.run->allocation.node_list);
  if (!launched || !kept || launched->size() != shares_of(job).size()) return job;
  std::ranges::sort(*kept);
  std::vector<NodeShare> all = std::exchange(shares_of(job), {});
  for (size_t i = 0; i < all.size(); ++i) {
    if (std::ranges::binary_search(*kept, (*launched)[i]))
      shares_of(job).push_back(std::move(all[i]));
  }
  return job;
}

}  // namespace

NodeFacts NodeFacts::read(Cgroup all_jobs) {
  return {std::move(all_jobs),           HostSettings::read(),
          read_host_memory().total,      allowed_cpus().size(),
          processes_for_all_jobs(),      find_tmp_base(),
          bulkhead::program_directory(), SteadyClock::now() + kFactsLifetime};
}

void NodeFacts::refresh_if_stale() {
  if (SteadyClock::now() >= expiry) *this = read(all_jobs);
}

std::string NodeFacts::default_path() const {
  return format("{}:{}", program_directory, kSystemPath);
}

JobSetting::JobSetting(KeeperStart message, const NodeFacts& node_facts, bool in_foreground)
    : start(std::move(message)), facts(node_facts), foreground(in_foreground) {
  const std::string& node = start.site.node.name;
  while (share().node != node && node_index + 1 < shares().size()) ++node_index;
  tmp_directory = name_tmp_directory(*this);
  if (has_batch_step() && !foreground) {
    script_path = format("{}/job{}-slurm_script", StatePaths{start.state_directory}.spool(node),
                         attempt_name(attempt_of(job())));
  }
  plan = make_plan(*this);
}

void JobSetting::take(Allocation revised) {
  Allocation& held = start.launch.job.run->allocation;
  if (revised.version <= held.version || revised.shares.size() != 1) return;
  if (launched_nodes.empty() && revised.node_list != held.node_list)
    launched_nodes = held.node_list;
  held.shares[node_index] = std::move(revised.shares.front());
  revised.shares = std::move(held.shares);
  held = std::move(revised);
}

std::vector<uint32_t> JobSetting::host_cpus(const std::vector<uint32_t>& cpus) const {
  std::vector<uint32_t> numbers;
  for (const uint32_t cpu : cpus) {
    if (cpu < start.host_cpus.size()) numbers.push_back(start.host_cpus[cpu]);
  }
  return numbers;
}

std::optional<uint64_t> JobSetting::limit_for(uint64_t memory_mb) const {
  if (memory_mb == 0 || !policy().constrain_memory) return std::nullopt;
  const uint64_t node = start.site.node.memory_mb * kMebibyte;
  const uint64_t allowed = std::min(percent_of(memory_mb * kMebibyte, policy().allowed_ram_percent),
                                    percent_of(node, policy().max_ram_percent));
  return std::max(allowed, policy().min_ram_mb * kMebibyte);
}

Environment JobSetting::job_environment(Environment inherited) const {
  describe_tmp_directory(*this, inherited);
  if (foreground) return inherited;
  if (!find_variable(inherited, "PATH")) inherited.push_back("PATH=" + facts.default_path());
  set_variable(inherited, kStateVariable, start.state_directory);
  if (!start.site.configuration.empty())
    set_variable(inherited, "SLURM_CONF", start.site.configuration);
  set_variable(inherited, "SLURM_OOM_KILL_STEP", "0");
  overlay_variables(inherited,
                    launched_nodes.empty()
                        ? job_variables(job(), start.site.cluster)
                        : job_variables(as_shrunk(job(), launched_nodes), start.site.cluster));
  overlay_variables(inherited, share_variables(share(), node_index));
  describe_job_gpus(*this, fences_devices, inherited);
  return inherited;
}

}  // namespace bulkhead::node::inline keeper
