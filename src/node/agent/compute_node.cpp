#include "node/agent/compute_node.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/files.h"
#include "base/resident.h"
#include "base/text.h"
#include "io/log.h"
#include "wire/wide_launch.h"

namespace bulkhead::node::inline agent {
namespace {

// A job that counts as running must run, or its node must soon say why not.
constexpr uint32_t kLongestLookUpSeconds = 15;
constexpr std::chrono::seconds kSpawnerExitPatience(2);

}  // namespace

ComputeNode::ComputeNode(EventLoop& loop, StatePaths paths, std::string name, Hardware hardware,
                         const Welcome& site, Attempts& attempts, Callback on_health_change)
    : loop_(loop),
      paths_(std::move(paths)),
      name_(std::move(name)),
      hardware_(std::move(hardware)),
      site_(site),
      attempts_(attempts),
      on_health_change_(std::move(on_health_change)) {}

Result<> ComputeNode::configure(const std::string& spool_id) {
  const bool may_bind = site_.nodes_on_host == 1;
  own_cpus_ = may_bind ? number_cpus(hardware_, site_.node.cpus) : std::vector<HostCpu>();
  if (!keepers_) {
    if (attempts_.running().empty()) remove_old_cgroups();
    tree_ = NodeTree::make(format("bulkhead-{}-{}", spool_id, name_), confines_jobs());
    if (const auto list =
            open_file(paths_.node_file(name_, "cgroups"), O_WRONLY | O_CREAT | O_APPEND)) {
      (void)write_all(list->get(), join(tree_.root.paths(), "\n") + "\n");
    }
    BH_TRY(keepers_.emplace(loop_, tree_).start());
    care_.emplace(loop_, tree_, paths_.ledger(name_), on_health_change_);
    care_->keep_only(attempts_.running());
    health_.emplace(loop_, name_, paths_.root,
                    HealthCheck::Hooks{.has_jobs = [this] { return !attempts_.running().empty(); },
                                       .on_first_result = on_health_change_});
  }
  care_->configure(site_);
  health_->configure(site_.life);
  if (!lock_program_pages()) log(Severity::kInfo, "cannot lock the program in memory");
  lock_own_memory();
  return {};
}

// An earlier agent may have run in another cgroup. Only while no job runs: an idle job's cgroup is
// as empty as a dead one's.
void ComputeNode::remove_old_cgroups() {
  const std::string list = paths_.node_file(name_, "cgroups");
  const std::string text = read_file(list).value_or("");
  bool all_gone = true;
  for (const std::string_view path : split(text, '\n')) {
    if (!path.empty()) all_gone &= Cgroup::from_paths({std::string(path)}).remove();
  }
  if (all_gone) unlink(list.c_str());
}

std::optional<NodeHealth> ComputeNode::health() {
  if (!care_) return std::nullopt;
  NodeHealth health{attempts_.withheld(), care_->drain_reason(),
                    is_closed_ || health_->awaits_first_result()};
  health.withheld.memory_mb += care_->lost_mb();
  health.readings = care_->readings(start_time_);
  health.launch_fault = room_.fault();
  return health;
}

Hardware ComputeNode::hardware() const {
  Hardware found = hardware_;
  found.fault = devices_.fault();
  for (const Device& gpu : devices_.devices().devices) found.gpu_domains.push_back(gpu.domain);
  return found;
}

std::vector<GpuPlace> ComputeNode::gpu_places() const {
  return locate_gpus(devices_.match(), site_.node, own_cpus_);
}

void ComputeNode::launch(Launch launch) {
  const AttemptId attempt = attempt_of(launch.job);
  if (!attempts_.announce(attempt)) return;
  if (!care_ || !fill_in_outline(launch))
    return attempts_.refuse_launch(attempt, "The launch does not fit the node.");
  if (is_closed_) {
    return attempts_.obey(
        {attempt, EndAttempt{{.state = JobState::kRequeued, .cause = Cause::kRequeued}}});
  }
  const auto held = std::make_shared<Launch>(std::move(launch));
  look_ups_.expect(attempt);
  users_.find(
      held->job.spec->uid, held->job.spec->gid, [this, attempt, held](const Identity& user) {
        look_ups_.drop(attempt);
        pacer_.add(attempt, [this, held, groups = user.groups] { start_keeper(*held, groups); });
      });
}

void ComputeNode::await_user(AttemptId attempt, uint32_t waited_seconds) {
  if (waited_seconds < kLongestLookUpSeconds) return;
  look_ups_.drop(attempt);
  attempts_.refuse_launch(attempt, format("Node {} got no answer about the job's user from its "
                                          "directory server in {} seconds.",
                                          name_, waited_seconds));
}

// A large host has hundreds, and a short job would pay for sending them all.
std::vector<HostCpu> ComputeNode::threads_for(const Job& job) const {
  const auto share = std::ranges::find(shares_of(job), name_, &NodeShare::node);
  if (own_cpus_.empty() || share == shares_of(job).end()) return hardware_.threads;
  std::vector<HostCpu> threads;
  for (const uint32_t cpu : share->cpus) {
    if (cpu < own_cpus_.size()) threads.push_back(own_cpus_[cpu]);
  }
  return threads;
}

void ComputeNode::start_keeper(Launch& launch, const std::vector<uint32_t>& groups) {
  attempts_.start(attempt_of(launch.job), *keepers_, [&] {
    const uint64_t cap = care_->job_starts(launch.job);
    std::vector<uint32_t> host_cpus(own_cpus_.size());
    std::ranges::transform(own_cpus_, host_cpus.begin(), &HostCpu::number);
    if (!confines_jobs()) host_cpus.clear();
    const bool has_gpus = std::ranges::any_of(shares_of(launch.job), [&](const NodeShare& share) {
      return !share.gpus.empty() && share.node == name_;
    });
    std::vector<HostCpu> threads = threads_for(launch.job);
    return KeeperStart{std::move(launch),
                       site_,
                       groups,
                       std::move(host_cpus),
                       cap,
                       paths_.root,
                       keepers_->is_in_demand(),
                       care_->wants_jobs_drained(),
                       devices_.devices(),
                       std::move(threads),
                       !own_cpus_.empty(),
                       has_gpus ? gpu_places() : std::vector<GpuPlace>()};
  });
}

void ComputeNode::shut_down() {
  health_.reset();
  keepers_.reset();
  if (!care_) return;
  care_->shut_down();
  if (!attempts_.running().empty()) return;
  // Spawners, ours and those of earlier agents, leave their cgroup with their last keeper.
  const Instant give_up = SteadyClock::now() + kSpawnerExitPatience;
  while ((waitpid(-1, nullptr, WNOHANG) >= 0 || !tree_.system.processes().empty()) &&
         SteadyClock::now() < give_up) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  remove_old_cgroups();
}

}  // namespace bulkhead::node::inline agent
