#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/files.h"
#include "base/progress.h"
#include "base/text.h"
#include "tools/sim/benchmarks.h"
#include "tools/sim/dice.h"
#include "tools/sim/virtual_cluster.h"

namespace bulkhead::tools::inline sim {
namespace {

constexpr uint32_t kHour = 3600;
constexpr int64_t kDay = 86400;
constexpr size_t kWaitingMasters = 75;
constexpr uint32_t kWorkersInHand = 15;  // for each running master
constexpr uint32_t kUsers = 5;
constexpr uint32_t kWarmUpPart = 10;  // a tenth of the time

// A running master keeps some workers submitted, and those of an older master are less nice.
class Masters {
 public:
  explicit Masters(const ClusterConfig& site)
      : site_(site),
        cluster_(site,
                 {.run_seconds = [this](const Job& job) { return start(job); },
                  .commit = [this](const Changes& changes) { note_ends(changes); },
                  .reply = [this](uint64_t number, Reply& reply) { note_reply(number, reply); }}) {}

  Result<> run_until(UnixTime end) {
    while (cluster_.now() < end) {
      refresh_progress();
      while (top_up() && !refusal_) cluster_.settle();
      if (refusal_)
        return fail("a job was refused: {} ({})", refusal_->message.text, refusal_->detail);
      const auto next = cluster_.next_event();
      if (!next || cluster_.running_jobs() == 0) return fail("no job can start on this site");
      cluster_.advance_to(std::min(*next, end));
      cluster_.settle();
    }
    return {};
  }

  uint64_t ended() const { return ended_; }
  const VirtualCluster& cluster() const { return cluster_; }

 private:
  static bool is_master(const Job& job) { return job.spec->name.starts_with("master"); }

  bool top_up() {
    const uint64_t before = submitted_;
    for (; waiting_masters_ < kWaitingMasters; ++waiting_masters_) submit(0);
    for (auto& [master, workers] : workers_of_) {
      for (; workers < kWorkersInHand; ++workers) submit(master);
    }
    return submitted_ != before;
  }

  void submit(JobId master) {
    const uint64_t number = ++submitted_;
    const uint32_t user = (master != 0 ? master : number) % kUsers;
    JobSpec spec{.uid = 1000 + user,
                 .user = format("user{}", user),
                 .name = format("{}-{}", master != 0 ? "worker" : "master", number),
                 .resources = {.cpus_per_task = master != 0 ? 7U : 1U,
                               .memory_per_node_mb = master != 0 ? 1000 : 200,
                               .gres = {{master != 0 ? "slave" : "master"}}},
                 .work_dir = format("/scratch/user{}/run{}", user, master)};
    if (master != 0) {
      spec.nice = static_cast<int32_t>(ranks_.at(master));
      if (dice_.one_in(10)) spec.resources.licenses = {{dice_.pick(site_.licenses).name}};
      unanswered_[number] = master;
    }
    cluster_.apply(simulated_submission(number, std::move(spec)));
  }

  void note_reply(uint64_t number, const Reply& reply) {
    if (const auto* refusal = std::get_if<Refusal>(&reply)) {
      refusal_ = *refusal;
    } else if (const auto worker = unanswered_.extract(number)) {
      master_of_[std::get<Submitted>(reply).job] = worker.mapped();
    }
  }

  int64_t start(const Job& job) {
    if (!is_master(job)) return dice_.between(5 * 60, 20 * 60);
    --waiting_masters_;
    workers_of_[job.id] = 0;
    ranks_[job.id] = ++masters_started_;
    return dice_.between(kHour, 30 * kHour);
  }

  void note_ends(const Changes& changes) {
    for (const Job& job : changes.jobs) {
      if (!is_final(job.state)) continue;
      ++ended_;
      workers_of_.erase(job.id);
      ranks_.erase(job.id);
      const auto worker = master_of_.extract(job.id);
      if (worker && workers_of_.contains(worker.mapped())) --workers_of_[worker.mapped()];
    }
  }

  const ClusterConfig& site_;
  Dice dice_{1};
  std::map<JobId, uint32_t> workers_of_;  // the live ones, for each running master
  std::map<JobId, uint32_t> ranks_;
  std::unordered_map<JobId, JobId> master_of_;
  std::unordered_map<uint64_t, JobId> unanswered_;
  std::optional<Refusal> refusal_;
  size_t waiting_masters_ = 0;
  uint32_t masters_started_ = 0;
  uint64_t submitted_ = 0;
  uint64_t ended_ = 0;
  VirtualCluster cluster_;
};

}  // namespace

double resident_megabytes() {
  const std::string status = read_file("/proc/self/status").value_or("");
  return static_cast<double>(keyed_number(status, "VmRSS:").value_or(0)) / 1024;
}

Result<Measurements> measure_masters(const ClusterConfig& site, uint32_t days) {
  if (site.licenses.empty()) return fail("the masters' workload needs a site with licenses");
  Masters masters(site);
  const ProgressLine progress([&] {
    return counted_progress((masters.cluster().now() - kSimulatedEpoch) / kHour,
                            days * kDay / kHour, "simulated hours");
  });
  BH_TRY(masters.run_until(kSimulatedEpoch + days * kDay / kWarmUpPart));
  const double warm = resident_megabytes();
  BH_TRY(masters.run_until(kSimulatedEpoch + days * kDay));
  const double end = resident_megabytes();
  return Measurements{{"ended", static_cast<double>(masters.ended()), "jobs"},
                      {"running", static_cast<double>(masters.cluster().running_jobs()), "jobs"},
                      {"live", static_cast<double>(masters.cluster().live_jobs()), "jobs"},
                      {"memory-warm", warm, "MB"},
                      {"memory-end", end, "MB"},
                      {"memory-growth", end - warm, "MB"}};
}

}  // namespace bulkhead::tools::inline sim
