#include <algorithm>
#include <chrono>
#include <optional>

#include "base/clock.h"
#include "base/progress.h"
#include "base/units.h"
#include "control/store/store.h"
#include "tools/sim/benchmarks.h"
#include "tools/sim/dice.h"
#include "tools/sim/virtual_cluster.h"

namespace bulkhead::tools::inline sim {
namespace {

constexpr uint32_t kJobsPerNode = 100;
constexpr uint32_t kNodeCpus = 32;
constexpr uint32_t kUsers = 200;
constexpr uint32_t kShapesPerUser = 3;
constexpr uint32_t kBatchOfJobs = 500;
constexpr uint32_t kTurnoverPart = 1000;  // a thousandth as many jobs end, and as many come

ClusterConfig make_site(uint32_t nodes) {
  ClusterConfig site{.partitions = {{.name = "main", .is_default = true}},
                     .max_job_count = UINT32_MAX};
  for (uint32_t i = 0; i < nodes; ++i) {
    site.nodes.push_back({.name = format("n{:05}", i),
                          .cpus = kNodeCpus,
                          .cores_per_socket = kNodeCpus,
                          .memory_mb = 128'000});
    site.partitions.front().nodes.push_back(site.nodes.back().name);
  }
  return site;
}

// As sbatch would describe it. No two jobs have the same name, command line or output file.
JobSpec make_job(uint64_t number, Dice& dice) {
  const uint32_t user = dice.below(kUsers);
  Dice shape(user * kShapesPerUser + dice.below(kShapesPerUser));
  const std::string directory = format("/home/user{}/project", user);
  JobSpec spec{.uid = 1000 + user,
               .user = format("user{}", user),
               .name = format("sample-{}", number),
               .resources = {.min_nodes = shape.one_in(10) ? shape.between(2, 8) : 1,
                             .cpus_per_task = 4U << shape.below(4),
                             .memory_per_cpu_mb = 1000 * shape.between(1, 4)},
               .time_limit_minutes = 60 * shape.between(1, 24),
               .work_dir = directory,
               .submit_dir = directory,
               .submit_host = "login1",
               .command = directory + "/analyse.sh",
               .arguments = {format("inputs/{}.dat", number)},
               .streams = {.output = format("logs/{}.out", number)}};
  spec.submit_line = format("sbatch -J {} -o {} analyse.sh {}", spec.name, spec.streams.output,
                            spec.arguments.front());
  return spec;
}

double milliseconds_of(std::chrono::nanoseconds time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

class Backlog {
 public:
  Backlog(const ClusterConfig& site, control::Store store)
      : store_(std::move(store)),
        cluster_(site, {.run_seconds = [this](const Job& job) { return run_seconds(job); },
                        .commit = [this](const Changes& changes) { commit(changes); },
                        .reply = [this](uint64_t, Reply& reply) { note_reply(reply); }}) {}

  size_t waiting() const { return cluster_.live_jobs() - cluster_.running_jobs(); }
  VirtualCluster& cluster() { return cluster_; }

  Result<> fill_to(size_t jobs) {
    while (outcome_ && waiting() < jobs) {
      refresh_progress();
      for (size_t count = std::min<size_t>(jobs - waiting(), kBatchOfJobs); count > 0; --count) {
        ++submitted_;
        cluster_.apply(simulated_submission(submitted_, make_job(submitted_, dice_)));
      }
      cluster_.settle();
    }
    return outcome_;
  }

  // Time goes on until that many more jobs have ended. New ones keep the queue as long as it is.
  Result<> turn_over(uint64_t jobs) {
    const size_t length = waiting();
    for (const uint64_t goal = ended_ + jobs; ended_ < goal;) {
      const auto next = cluster_.next_event();
      if (!next || cluster_.running_jobs() == 0) return fail("no job is running");
      cluster_.advance_to(*next);
      cluster_.settle();
      BH_TRY(fill_to(length));
    }
    return {};
  }

  // From opening the store until every node has registered and the scheduler has done a pass.
  Result<std::chrono::nanoseconds> restart(const std::string& path) {
    const size_t live = cluster_.live_jobs();
    cluster_.stop_controller();
    store_.reset();
    const Instant began = SteadyClock::now();
    BH_LET(store_, control::Store::open(path));
    BH_TRY(
        store_->load([&](Snapshot snapshot) { cluster_.start_controller(std::move(snapshot)); }));
    cluster_.settle();
    BH_TRY(outcome_);
    if (cluster_.live_jobs() == live) return SteadyClock::now() - began;
    return fail("{} of {} jobs are left after a restart", cluster_.live_jobs(), live);
  }

 private:
  int64_t run_seconds(const Job& job) {
    return dice_.between(60, job.spec->time_limit_minutes.value_or(1) * 60);
  }

  void commit(const Changes& changes) {
    if (outcome_) outcome_ = store_ ? store_->commit(changes) : fail("the store is closed");
    for (const Job& job : changes.jobs) ended_ += is_final(job.state) ? 1 : 0;
  }

  void note_reply(const Reply& reply) {
    if (const auto* refusal = std::get_if<Refusal>(&reply))
      outcome_ = fail("a job was refused: {} ({})", refusal->message.text, refusal->detail);
  }

  Dice dice_{1};
  std::optional<control::Store> store_;
  Result<> outcome_;
  uint64_t submitted_ = 0;
  uint64_t ended_ = 0;
  VirtualCluster cluster_;
};

}  // namespace

Result<Measurements> measure_backlog(uint32_t jobs, const std::string& directory) {
  const std::string path = directory + "/bulkhead.db";
  const double bare = resident_megabytes();
  const ClusterConfig site = make_site(std::max(jobs / kJobsPerNode, 8U));
  BH_LET(control::Store store, control::Store::open(path));
  Backlog backlog(site, std::move(store));
  backlog.cluster().settle();
  const ProgressLine progress(
      [&] { return counted_progress(backlog.waiting(), jobs, "jobs waiting"); });
  BH_TRY(backlog.fill_to(jobs));
  BH_TRY(backlog.turn_over(jobs / kTurnoverPart));
  const double full = resident_megabytes() - bare;
  const auto live = static_cast<double>(backlog.cluster().live_jobs());
  Measurements figures{
      {"nodes", static_cast<double>(site.nodes.size()), "nodes"},
      {"waiting", static_cast<double>(backlog.waiting()), "jobs"},
      {"running", static_cast<double>(backlog.cluster().running_jobs()), "jobs"},
      {"memory", full, "MB"},
      {"memory-per-job", full * kMebibyte / live, "bytes"},
  };
  const Reply reply = backlog.cluster().ask(ShowDiagnostics{});
  if (const auto* diagnostics = std::get_if<Diagnostics>(&reply))
    figures.push_back({"shapes", static_cast<double>(diagnostics->shapes), "groups"});
  BH_LET(const auto restart, backlog.restart(path));
  figures.push_back({"longest-slice", milliseconds_of(backlog.cluster().longest_slice()), "ms"});
  figures.push_back({"restart", milliseconds_of(restart) / 1000, "s"});
  return figures;
}

}  // namespace bulkhead::tools::inline sim
