#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "node/contain/processes.h"
#include "node/keeper/keeper.h"

namespace bulkhead {
namespace {

using std::chrono::seconds;

constexpr seconds kErrandPatience(5);

}  // namespace

void Keeper::clear_processes() {
  resume();
  const Outcome script_ended{.state = JobState::kCancelled, .cause = Cause::kCancelled};
  for (auto& [id, run] : steps_) stop_step(run, script_ended, false);
  for (advance_steps(); !steps_.empty();) wait_once(kNever);

  // Logins end with the job. They are none of its leftovers.
  kill_until([this] { return compartment_.login_processes().empty(); });
  if (const auto logins = compartment_.close_logins())
    merge_usage(record_.usage,
                {.user_cpu_us = logins->user_cpu_us, .system_cpu_us = logins->system_cpu_us});

  // What is left has moved out of its step's cgroup, or is on its way out of the kernel.
  kill_until([this] { return !reap() || !compartment_.owns_a_child(); });
  if (gave_up_killing_) name_unkillable_processes();
}

// Or until it is time to give up.
void Keeper::kill_until(const std::function<bool()>& all_are_gone) {
  const Instant give_up = SteadyClock::now() + seconds(setting_.policy().unkillable_seconds);
  while (!all_are_gone() && !gave_up_killing_) {
    compartment_.kill_everything();
    wait_once(SteadyClock::now() + kKillPause);
    gave_up_killing_ = SteadyClock::now() > give_up;
  }
}

void Keeper::conclude() {
  record_.end_time = batch_end_ ? batch_end_->end_time : unix_now();
  record_.duration = script_duration_.value_or(clock_.so_far());
  act_on(compartment_.take_alerts());
  const Meter& meter = compartment_.finish_metering();
  if (UseTimeline use = timeline(); !use.points.empty()) record_.timeline = std::move(use);
  // Steps need not have had their peaks at one time.
  record_.usage.summed_rss_bytes = record_.usage.summed_gpu_memory_bytes = std::nullopt;
  record_.usage.max_rss_bytes = meter.most_need();
  record_.usage.max_rss_is_exact = meter.is_exact();
  record_.usage.gpu_memory_bytes = compartment_.gpu_meter().memory_bytes();
  record_.usage.gpu_busy_us = compartment_.gpu_meter().busy_us();
  end_errands();
  // Before the job's own /tmp goes, in case its error output is there.
  const Outcome outcome = job_outcome();
  if (!outcome.explanation.empty()) {
    const bool unstarted = outcome.cause == Cause::kLaunchFailure;
    tell_job(
        format("bulkhead: {}{}\n", unstarted ? "error: " : "", printable(outcome.explanation)));
    end_errands();
  }
}

void Keeper::dismantle_compartment() {
  for (Leftover& found : compartment_.sweep()) add_leftover(record_.leftovers, std::move(found));
  // A job that never started has left the last one's unused.
  if (setting_.start.stay && !spares_.cgroups)
    spares_.cgroups = compartment_.retire_cgroups(format("spare-{}", getpid()));
  if (spares_.cgroups) return;
  if (setting_.start.drain) {
    start_errand([this] { compartment_.drop_cache(); });
    end_errands();
  }
  // Something that is no child of ours may have been put into the job's cgroups.
  const bool had_given_up = gave_up_killing_;
  kill_until([this] { return compartment_.remove_cgroups(); });
  if (gave_up_killing_ && !had_given_up) name_unkillable_processes();
}

void Keeper::name_unkillable_processes() {
  compartment_.kill_everything();
  const std::vector<pid_t> stuck = compartment_.all_processes();
  if (stuck.empty()) return;
  const std::string waits = describe_waits(stuck);
  add_leftover(record_.leftovers, {LeftoverKind::kUnkillableProcesses, stuck.size(), 0, waits});
  record_.warnings.push_back(format(
      "Not everything could be killed: {}. What it holds is withheld until it ends.", waits));
  tell_job("bulkhead: " + record_.warnings.back() + "\n");
  NodeShare held = setting_.share();
  held.cpus.resize(std::min(held.cpus.size(), stuck.size()));
  held.memory_mb = (compartment_.memory_held() + kMebibyte - 1) / kMebibyte;
  uplink_.report(Lingering{std::move(held)});
}

void Keeper::remove_files() {
  const auto is_kept = [&](SpareFile& spare, const std::string& path) {
    return setting_.start.stay && !gave_up_killing_ && spare.keep(path, setting_.spec().uid);
  };
  const std::string& script = setting_.script_path;
  if (!script.empty() && !is_kept(spares_.script, script)) unlink(script.c_str());
  const std::string& tmp = setting_.tmp_directory;
  if (!tmp_.leave(setting_) || is_kept(spares_.tmp_directory, tmp)) return;
  if (rmdir(tmp.c_str()) == 0 || errno == ENOENT) return;
  start_errand([&] { (void)remove_tree(tmp); });
  await_errands(seconds(setting_.policy().unkillable_seconds));
  if (exists(tmp))
    record_.warnings.push_back(format("The job's TMPDIR {} was not yet removed.", tmp));
}

void Keeper::await_errands(seconds patience) {
  const Instant give_up = SteadyClock::now() + patience;
  while (!errands_.empty() && SteadyClock::now() < give_up) wait_once(give_up);
}

void Keeper::end_errands() {
  await_errands(kErrandPatience);
  for (const ChildProcess& errand : errands_) kill(errand.pid(), SIGKILL);
  errands_.clear();
}

Outcome Keeper::job_outcome() const {
  Outcome outcome = batch_end_ ? batch_end_->outcome : Outcome();
  if (ending_) {
    // A job often hangs after a kill for memory, so that matters more than how the hang was ended.
    std::string explanation = !is_plain_exit(outcome) ? outcome.explanation : ending_->explanation;
    if (step_memory_kill_ && outcome.state != JobState::kOutOfMemory)
      explanation = step_memory_kill_->explanation;
    outcome = *ending_;
    outcome.explanation = explanation;
  } else if (step_memory_kill_ && is_plain_exit(outcome)) {
    outcome.explanation = step_memory_kill_->explanation;
  }
  return outcome;
}

AttemptEnded Keeper::make_record() {
  record_.attempt = attempt_of(setting_.job());
  record_.outcome = job_outcome();
  record_.steps = uplink_.unacknowledged_steps();
  if (batch_end_) record_.steps.push_back(*batch_end_);
  record_.memory_limit_bytes = setting_.plan.memory.job_limit;
  record_.guarantees = compartment_.guarantees();
  const std::vector<std::string>& warnings = compartment_.warnings();
  record_.warnings.insert(record_.warnings.begin(), warnings.begin(), warnings.end());
  return record_;
}

// The agent gives the withheld resources back when this process goes.
void Keeper::linger() {
  if (!gave_up_killing_) return;
  while (reap() || !compartment_.remove_cgroups()) {
    compartment_.kill_everything();
    wait_once(kNever);
  }
  if (tmp_.leave(setting_)) (void)remove_tree(setting_.tmp_directory);
}

}  // namespace bulkhead
