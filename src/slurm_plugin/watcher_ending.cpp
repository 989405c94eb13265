// The ends of steps, and of the job.
#include <sys/file.h>
#include <syslog.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "node/contain/dead_cgroups.h"
#include "node/contain/processes.h"
#include "slurm_plugin/node_ledger.h"
#include "slurm_plugin/watcher.h"

namespace bulkhead {
namespace {

using std::chrono::seconds;

constexpr size_t kStepsKept = 100;
constexpr seconds kKillPatience(2);
constexpr seconds kReclaimPatience(2);
constexpr seconds kCountDyingEvery(10);
constexpr seconds kLedgerPatience(10);
// A job that follows at once may want the cache.
constexpr seconds kIdleBeforeReclaim(2);
// An answer that comes too late loses the verdict.
constexpr int kPercentForComments = 60;
constexpr int kPercentForRecord = 90;

}  // namespace

Watcher::Lines Watcher::close_step(Caller& caller, bool is_lost) {
  const OpenStep step = *std::exchange(caller.step, std::nullopt);
  // slurmstepd has waited for the tasks, so its figures include theirs.
  const DiskTraffic disk = is_lost ? DiskTraffic() : read_disk_traffic(caller.pid);
  const auto stepd = is_lost ? std::nullopt : read_process(caller.pid);
  const StepMemory memory = memory_.close_step(step.id, disk.read_bytes + disk.written_bytes);
  StepRecord result{slurm_step_name(step.id),
                    std::chrono::duration_cast<seconds>(SteadyClock::now() - step.opened).count(),
                    memory.meter.most_need(), memory.meter.most_cache()};
  if (stepd) result.cpu_us = stepd->user_cpu_us + stepd->system_cpu_us;
  if (memory.verdict) {
    result.cause = word_for(memory.verdict->cause);
    result.explanation = memory.verdict->explanation;
  } else if (is_lost) {
    result.cause = "step_lost";
    result.explanation = format("The slurmstepd of step {} went without a word.", result.step);
  }
  if (step.cgroups && step.id != kSlurmExternStep) {
    const Cgroup& tasks = step.cgroups->tasks;
    const auto strays = [&] {
      std::vector<pid_t> pids = tasks.processes();
      std::erase(pids, caller.pid);
      return pids;
    };
    // Slurm would kill them a moment later, unless its slurmstepd is gone.
    if (is_lost || step.ends_job) kill_all_of(strays);
    if (is_lost && settings_.acts) abandoned_.push_back(step.cgroups->job);
    drain_if_crowded(tasks);
  }

  Lines lines = std::exchange(unsaid_, {});

  ++record_.step_count;
  const bool is_notable = !result.cause.empty() || step.ends_job;
  if (record_.steps.size() < (is_notable ? 2 : 1) * kStepsKept) record_.steps.push_back(result);
  is_over_ |= step.ends_job || (step.id == kSlurmExternStep && !is_lost);
  note_cause(result.cause, result.explanation);
  if (!has_commented_ && !lines.empty()) comment(lines.back());
  if (is_over_ && !has_running_steps()) conclude(lines);
  finish_comments();
  if (!result.cause.empty()) lines.push_back(result.explanation);
  return lines;
}

void Watcher::note_cause(std::string_view cause, const std::string& explanation) {
  if (cause.empty() || !record_.cause.empty()) return;
  record_.cause = cause;
  record_.explanation = explanation;
  comment(explanation);
}

// Page cache keeps a removed cgroup alive. Since a later step may want that cache, steps give it
// back only once the dead are many.
void Watcher::drain_if_crowded(const Cgroup& tasks) {
  if (!settings_.acts || !all_jobs_) return;
  const Instant now = SteadyClock::now();
  if (dying_counted_ == Instant() || now > dying_counted_ + kCountDyingEvery) {
    dying_ = all_jobs_->dying_count();
    dying_counted_ = now;
  }
  if (dying_ < settings_.dead_cgroups) return;
  ChildProcess reclaim([&] {
    tasks.reclaim(tasks.memory_usage().value_or(0));
    return "";
  });
  reclaim.await(now + kReclaimPatience);
}

void Watcher::note_processes(std::vector<pid_t> pids) {
  // srun has a child that goes a moment after it.
  std::erase_if(pids, [](pid_t pid) {
    const auto process = read_process(pid);
    return !process || process->name == "srun";
  });
  if (pids.empty()) return;
  std::vector<Leftover>& all = record_.leftovers;
  if (all.empty() || all.front().kind != LeftoverKind::kProcesses)
    all.insert(all.begin(), {LeftoverKind::kProcesses, 0, 0, name_processes(pids)});
  all.front().count += pids.size();
}

void Watcher::kill_all_of(const std::function<std::vector<pid_t>()>& list) {
  std::vector<pid_t> pids = list();
  if (pids.empty()) return;
  note_processes(pids);
  if (!settings_.acts) return;
  const Instant give_up = SteadyClock::now() + kKillPatience;
  for (; !pids.empty() && SteadyClock::now() < give_up; pids = list()) {
    for (const pid_t pid : pids) kill(pid, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (!pids.empty()) warn(format("Not everything could be killed: {}.", describe_waits(pids)));
}

void Watcher::conclude(Lines& lines) {
  if (std::exchange(is_concluded_, true)) return;
  std::vector<Leftover> found;
  if (space_) {
    // One surviving process would keep everything in the namespaces alive.
    kill_all_of([this] { return space_->processes(); });
    auto swept = space_->sweep();
    if (swept) found = std::move(*swept);
    if (!swept) warn(format("The job's leftovers were not listed: {}.", swept.error().message));
  } else if (!settings_.acts && settings_.own_ipc) {
    found = guess_leftovers(record_.uid, record_.start_time - 1);
  }
  record_.leftovers.insert(record_.leftovers.end(), found.begin(), found.end());
  if (!record_.leftovers.empty()) {
    const char* opening = settings_.acts
                              ? "The job left these behind, and they were removed"
                              : "The job seems to have left these behind, which would be removed "
                                "if this site let the plugin act";
    const std::string sentence = format("{}: {}.", opening, describe_leftovers(record_.leftovers));
    lines.push_back(sentence);
    comment(sentence);
  }
  finish_comments();
  record_.end_time = unix_now();
  record_.memory_limit_bytes = memory_.limit();
  record_.max_rss_bytes = memory_.meter().most_need();
  record_.cache_bytes = memory_.meter().most_cache();
  // The records may be on a file system that stalls.
  ChildProcess saving([this] {
    const Result<> saved = save_record(settings_, record_);
    return saved ? "" : saved.error().message;
  });
  const std::string problem = saving.await(answer_deadline(kPercentForRecord)).value_or("");
  if (!problem.empty()) warn(format("The job's record was not kept: {}.", problem));
  lines.insert(lines.end(), unsaid_.begin(), unsaid_.end());
  unsaid_.clear();
}

void Watcher::comment(const std::string& text) {
  has_commented_ = true;
  const std::string line = printable(text);
  syslog(LOG_NOTICE, "job %u: %s", record_.job, line.c_str());
  unsent_comments_.push_back(line);
}

// One at a time, since each reads what the last has written.
void Watcher::send_comments(Instant deadline) {
  while (commenting_ || !unsent_comments_.empty()) {
    if (!commenting_) {
      const std::string text =
          format("{}: {}", record_.node, join(std::exchange(unsent_comments_, {}), " "));
      commenting_.emplace(
          [&] { return scontrol_.add_admin_comment(record_.job, text) ? "set" : ""; });
    }
    const std::optional<std::string> result = commenting_->await(deadline);
    if (!result) return;
    commenting_.reset();
    if (result->empty())
      warn("AdminComment was not set, because scontrol failed or was not found.");
  }
}

// Slurm stores the comment when the job completes, which it may do as soon as we answer.
void Watcher::finish_comments() {
  send_comments(answer_deadline(kPercentForComments));
  if (commenting_) warn("AdminComment may not have been set, because scontrol took too long.");
}

Instant Watcher::answer_deadline(int percent) const {
  return asked_at_ + std::chrono::milliseconds(seconds(settings_.timeout_seconds)) * percent / 100;
}

void Watcher::leave() {
  space_.reset();
  for (const Cgroup& cgroup : abandoned_) cgroup.remove();
  if (const auto lock = lock_run_directory(settings_, "jobs.lock")) {
    (void)remove_tree(settings_.job_directory(record_.job));
  }
  listener_.reset();
  if (ledger_entry_) ledger_entry_->await(SteadyClock::now() + kLedgerPatience);
  const auto count_dying = [this] {
    return all_jobs_ ? std::optional(all_jobs_->dying_count()) : std::nullopt;
  };
  const std::optional<uint64_t> dying = count_dying();
  (void)update_node_ledger(settings_, dying, [this](Ledger& ledger) {
    // A requeued job may be back already.
    if (!exists(settings_.socket(record_.job)))
      ledger.job_ended(std::to_string(record_.job), unix_now());
  });
  const auto is_idle = [this] { return watched_jobs(settings_).empty(); };
  if (!settings_.acts || dying.value_or(0) < kDeadCgroupsOnIdleNode || !is_idle()) return;
  std::this_thread::sleep_for(kIdleBeforeReclaim);
  const auto lock = lock_run_directory(settings_, "reclaim.lock", LOCK_NB);
  if (!lock || !is_idle()) return;
  reclaim_on_idle_node(*all_jobs_, *all_jobs_);
  (void)update_node_ledger(settings_, count_dying(), [](Ledger&) {});
}

}  // namespace bulkhead
