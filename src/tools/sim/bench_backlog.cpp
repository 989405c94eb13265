#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/progress.h"
#include "base/units.h"
#include "control/store/store.h"
#include "tools/sim/benchmarks.h"
#include "tools/sim/dice.h"
#include "tools/sim/virtual_cluster.h"

namespace bulkhead::tools::inline sim {
namespace {

constexpr uint32_t kJobsPerNode = 10;
constexpr uint32_t kMostNodes = 10'000;
constexpr uint32_t kNodeCpus = 32;
constexpr uint32_t kUsers = 1000;
constexpr uint32_t kAccounts = 50;
constexpr uint32_t kBatchOfJobs = 500;
constexpr uint32_t kNodesPerEnd = 4;  // so many jobs end, and as many come

ClusterConfig make_site(uint32_t nodes) {
  ClusterConfig site{.partitions = {{.name = "main", .is_default = true}},
                     .max_job_count = UINT32_MAX};
  site.priority = {.multifactor = true, .age_weight = 1000, .fair_share_weight = 10'000};
  for (uint32_t i = 0; i < nodes; ++i) {
    site.nodes.push_back({.name = format("n{:05}", i),
                          .cpus = kNodeCpus,
                          .cores_per_socket = kNodeCpus,
                          .memory_mb = 128'000});
    site.partitions.front().nodes.push_back(site.nodes.back().name);
  }
  return site;
}

AccountsRequest make_accounts() {
  AccountsRequest request{.key = "accounts"};
  const auto add = [&](AccountSubject subject, std::vector<AccountTerm> terms) {
    request.commands.push_back({AccountVerb::kAdd, subject, {}, std::move(terms)});
  };
  for (uint32_t i = 0; i < kAccounts; ++i)
    add(AccountSubject::kAccount, {{"Name", format("lab{}", i)}});
  for (uint32_t i = 0; i < kUsers; ++i) {
    add(AccountSubject::kUser,
        {{"Name", format("user{}", i)}, {"Account", format("lab{}", i % kAccounts)}});
  }
  return request;
}

// Threads on one node, tasks anywhere, or whole nodes.
Resources draw_resources(Dice& dice) {
  const uint64_t memory_mb = dice.between(500, 6000);
  const uint32_t kind = dice.below(10);
  if (kind < 7)
    return {.cpus_per_task = dice.between(1, kNodeCpus), .memory_per_node_mb = 16 * memory_mb};
  if (kind < 9) return {.tasks = dice.between(2, 2 * kNodeCpus), .memory_per_cpu_mb = memory_mb};
  const uint32_t nodes = dice.between(2, 8);
  return {.min_nodes = nodes,
          .max_nodes = nodes,
          .tasks_per_node = kNodeCpus,
          .memory_per_node_mb = 16 * memory_mb};
}

// As sbatch would describe it. No two jobs have the same name, command line or output file, and
// hardly any the same request.
JobSpec make_job(uint64_t number, Dice& dice) {
  const uint32_t user = dice.below(kUsers);
  const std::string directory = format("/home/user{}/project", user);
  JobSpec spec{.uid = 1000 + user,
               .user = format("user{}", user),
               .name = format("sample-{}", number),
               .resources = draw_resources(dice),
               .time_limit_minutes = dice.between(10, 24 * 60),
               .nice = static_cast<int32_t>(dice.below(50)),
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

// That many of a hundred are no longer. 0 if there are none.
double percentile_ms(std::vector<std::chrono::nanoseconds> times, size_t percent) {
  std::ranges::sort(times);
  return times.empty() ? 0 : milliseconds_of(times[(times.size() - 1) * percent / 100]);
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
      ended_at_ = SteadyClock::now();
      const Instant began = *ended_at_;
      cluster_.advance_to(*next);
      cluster_.settle();
      ended_at_.reset();
      end_costs.push_back(SteadyClock::now() - began);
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

  // From a job's end to the commit of the next start, and to the end of all that follows from it.
  std::vector<std::chrono::nanoseconds> start_delays;
  std::vector<std::chrono::nanoseconds> end_costs;

 private:
  int64_t run_seconds(const Job& job) {
    if (const auto since = std::exchange(ended_at_, std::nullopt))
      start_delays.push_back(SteadyClock::now() - *since);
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
  std::optional<Instant> ended_at_;
  VirtualCluster cluster_;
};

}  // namespace

Result<Measurements> measure_backlog(uint32_t jobs, const std::string& directory) {
  const std::string path = directory + "/bulkhead.db";
  const ClusterConfig site = make_site(std::clamp(jobs / kJobsPerNode, 8U, kMostNodes));
  BH_LET(control::Store store, control::Store::open(path));
  Backlog backlog(site, std::move(store));
  const Reply added = backlog.cluster().ask(make_accounts());
  if (const auto* refusal = std::get_if<Refusal>(&added)) return fail("{}", refusal->message.text);
  const ProgressLine progress(
      [&] { return counted_progress(backlog.waiting(), jobs, "jobs waiting"); });
  // The nodes are full long before the second half comes.
  BH_TRY(backlog.fill_to(jobs / 2));
  const double half_full = resident_megabytes();
  const size_t live = backlog.cluster().live_jobs();
  BH_TRY(backlog.fill_to(jobs));
  const double memory_per_job = (resident_megabytes() - half_full) * kMebibyte /
                                std::max<size_t>(1, backlog.cluster().live_jobs() - live);
  BH_TRY(backlog.turn_over(site.nodes.size() / kNodesPerEnd));
  Measurements figures{
      {"nodes", static_cast<double>(site.nodes.size()), "nodes"},
      {"waiting", static_cast<double>(backlog.waiting()), "jobs"},
      {"running", static_cast<double>(backlog.cluster().running_jobs()), "jobs"},
      {"memory", resident_megabytes(), "MB"},
      {"memory-per-job", memory_per_job, "bytes"},
      {"end-to-start", percentile_ms(backlog.start_delays, 50), "ms"},
      {"end-to-start-p99", percentile_ms(backlog.start_delays, 99), "ms"},
      {"work-of-end", percentile_ms(backlog.end_costs, 50), "ms"},
  };
  BH_LET(const auto restart, backlog.restart(path));
  figures.push_back({"longest-slice", milliseconds_of(backlog.cluster().longest_slice()), "ms"});
  figures.push_back({"restart", milliseconds_of(restart) / 1000, "s"});
  return figures;
}

}  // namespace bulkhead::tools::inline sim
