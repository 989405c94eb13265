#include "tools/sim/replay.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/progress.h"
#include "tools/sim/virtual_cluster.h"

namespace bulkhead::tools::inline sim {
namespace {

constexpr int64_t kMinute = 60;
constexpr int64_t kSlowdownBound = 10;  // seconds
// With nothing running or to come for this long, the jobs that still wait never start.
constexpr int64_t kPatience = 30 * 86400;
constexpr UserId kFirstUser = 1000;
constexpr size_t kMostRefusalKinds = 20;

// Counts processors in the largest unit that divides every size, which changes no decision.
ClusterConfig make_pool(Trace& trace) {
  trace.left_out +=
      std::erase_if(trace.jobs, [&](const TraceJob& job) { return job.cpus > trace.cpus; });
  uint32_t unit = trace.cpus;
  for (const TraceJob& job : trace.jobs) unit = std::gcd(unit, job.cpus);
  for (TraceJob& job : trace.jobs) job.cpus /= unit;
  for (JobSpec& origin : trace.origins) origin = {.user = origin.user};
  const uint32_t cpus = trace.cpus / unit;
  return {.nodes = {{.name = "pool", .cpus = cpus, .cores_per_socket = cpus}},
          .partitions = {{.name = "pool", .nodes = {"pool"}, .is_default = true}},
          .reserves_memory = false,
          .max_job_count = kMostTraceJobs};
}

// A trace has neither groups nor submit hosts, and its jobs were once let in.
void admit_the_trace(ClusterConfig& site, bool has_accounts) {
  for (Partition& partition : site.partitions) {
    partition.allowed_groups.clear();
    partition.submit_hosts.clear();
    if (!has_accounts) partition.qos.clear();
  }
  if (!has_accounts) site.enforcement = {};
}

BackfillPolicy backfill_for(TracePolicy policy) {
  if (policy == TracePolicy::kFcfs) return {.kind = BackfillKind::kNone};
  if (policy == TracePolicy::kEasy) return {.kind = BackfillKind::kByLimit, .depth = 1};
  return {.kind = BackfillKind::kPredictive};
}

// Time limits are whole minutes in the controller. In the pool, fcfs and easy know no unit of
// time, so a minute can stand for a second. Elsewhere limits are rounded up, as sbatch does.
int64_t ticks_per_second(const Trace& trace, const ReplayOptions& options) {
  if (options.site || options.policy == TracePolicy::kPredictive) return 1;
  const bool has_seconds = std::ranges::any_of(trace.jobs, [](const auto& job) {
    return job.limit_seconds != kUnlimited && job.limit_seconds % kMinute != 0;
  });
  return has_seconds ? kMinute : 1;
}

void number_users(Trace& trace) {
  std::unordered_map<std::string, UserId> ids;
  for (JobSpec& origin : trace.origins)
    origin.uid = ids.try_emplace(origin.user, kFirstUser + ids.size()).first->second;
}

class Replay {
 public:
  Replay(const Trace& trace, const ClusterConfig& config, int64_t ticks)
      : trace_(trace),
        config_(config),
        ticks_(ticks),
        cluster_(config,
                 {.run_seconds = [this](const Job& job) { return run_ticks(job); },
                  .commit = [this](const Changes& changes) { note_ends(changes); },
                  .reply = [this](uint64_t index, Reply& reply) { note_reply(index, reply); }}) {}

  Result<> load_accounts(AccountsFile file) {
    const Reply reply = cluster_.ask(std::move(file.request));
    const auto* refusal = std::get_if<Refusal>(&reply);
    return refusal != nullptr ? fail("{}", refusal->in_file(file.path)) : Result<>();
  }

  ReplayFigures run() && {
    size_t next = 0;
    UnixTime last_busy = cluster_.now();
    const ProgressLine progress(
        [&] { return counted_progress(next - live_.size(), trace_.jobs.size(), "jobs replayed"); });
    while (next < trace_.jobs.size() || !live_.empty()) {
      refresh_progress();
      const UnixTime arrival = next < trace_.jobs.size() ? arrival_of(next) : INT64_MAX;
      const UnixTime time = std::min(arrival, cluster_.next_event().value_or(INT64_MAX));
      if (time == INT64_MAX) break;
      if (arrival != INT64_MAX || cluster_.running_jobs() > 0) last_busy = time;
      if (time - last_busy > kPatience * ticks_) break;
      cluster_.advance_to(time);
      for (; next < trace_.jobs.size() && arrival_of(next) == time; ++next) submit(next);
      cluster_.settle();
    }
    figures_.left_out = trace_.left_out;
    figures_.never_started = live_.size();
    if (figures_.jobs == 0) return figures_;
    double cpus = 0;
    for (const NodeSpec& node : config_.nodes) cpus += node.cpus;
    figures_.mean_wait = total_wait_ / static_cast<double>(figures_.jobs);
    figures_.mean_bounded_slowdown = total_slowdown_ / static_cast<double>(figures_.jobs);
    figures_.utilisation =
        busy_cpu_ticks_ / (cpus * static_cast<double>(last_end_ - kSimulatedEpoch));
    return figures_;
  }

 private:
  static std::string describe(const Refusal& refusal) {
    return refusal.message.text + (refusal.detail.empty() ? "" : ": " + refusal.detail);
  }

  UnixTime arrival_of(size_t index) const {
    const int64_t offset = trace_.jobs[index].submit_time - trace_.jobs.front().submit_time;
    return kSimulatedEpoch + offset * ticks_;
  }

  int64_t run_ticks(const Job& job) const {
    return trace_.jobs[live_.at(job.id)].run_seconds * ticks_;
  }

  void submit(size_t index) {
    const TraceJob& job = trace_.jobs[index];
    JobSpec spec = trace_.origins[job.origin];
    spec.resources.tasks = job.cpus;
    if (job.limit_seconds != kUnlimited)
      spec.time_limit_minutes = (job.limit_seconds * ticks_ + kMinute - 1) / kMinute;
    cluster_.apply(simulated_submission(index, std::move(spec)));
  }

  void note_reply(size_t index, const Reply& reply) {
    if (const auto* refusal = std::get_if<Refusal>(&reply)) {
      const bool has_room = figures_.refusals.size() < kMostRefusalKinds;
      const std::string reason = describe(*refusal);
      ++figures_.refusals[has_room || figures_.refusals.contains(reason) ? reason
                                                                         : refusal->message.text];
    } else {
      live_.emplace(std::get<Submitted>(reply).job, index);
    }
  }

  void note_ends(const Changes& changes) {
    for (const Job& job : changes.jobs) {
      const auto entry = is_final(job.state) ? live_.find(job.id) : live_.end();
      if (entry == live_.end() || !job.run) continue;
      const int64_t ran = elapsed_seconds(job, job.end_time);
      busy_cpu_ticks_ += static_cast<double>(ran) * total_cpus(shares_of(job));
      last_end_ = std::max(last_end_, job.end_time);
      const auto is_successor = [&](const Job& other) {
        return other.id == job.id && other.attempt > job.attempt;
      };
      if (job.state == JobState::kCompleted || job.state == JobState::kTimeout) {
        count((job.end_time - arrival_of(entry->second) - ran) / ticks_, ran / ticks_);
      } else if (std::ranges::any_of(changes.jobs, is_successor)) {
        continue;
      } else {
        ++figures_.preempted;
      }
      live_.erase(entry);
    }
  }

  void count(int64_t wait, int64_t run) {
    ++figures_.jobs;
    figures_.longest_wait = std::max(figures_.longest_wait, wait);
    total_wait_ += static_cast<double>(wait);
    total_slowdown_ += std::max(
        1.0, static_cast<double>(wait + run) / static_cast<double>(std::max(run, kSlowdownBound)));
  }

  const Trace& trace_;
  const ClusterConfig& config_;
  int64_t ticks_;  // of the controller's clock, in a second of the trace
  std::unordered_map<JobId, size_t> live_;
  ReplayFigures figures_;
  double total_wait_ = 0;
  double total_slowdown_ = 0;
  double busy_cpu_ticks_ = 0;
  UnixTime last_end_ = 0;
  VirtualCluster cluster_;
};

}  // namespace

Result<ReplayFigures> replay(Trace trace, ReplayOptions options) {
  if (trace.jobs.empty()) return fail("the trace has no job with a run time and a size");
  if (!options.site && trace.cpus == 0)
    return fail("the trace does not say how large the machine is: give --cpus or --conf");
  ClusterConfig config = options.site ? *options.site : make_pool(trace);
  if (trace.jobs.empty()) return fail("every job needs more than the {} CPUs", trace.cpus);
  admit_the_trace(config, options.accounts.has_value());
  if (options.policy || !options.site)
    config.backfill = backfill_for(options.policy.value_or(TracePolicy::kEasy));
  number_users(trace);
  std::ranges::stable_sort(trace.jobs, {}, &TraceJob::submit_time);
  Replay run(trace, config, ticks_per_second(trace, options));
  if (options.accounts) BH_TRY(run.load_accounts(std::move(*options.accounts)));
  return std::move(run).run();
}

}  // namespace bulkhead::tools::inline sim
