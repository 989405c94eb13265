#include "node/keeper/teardown.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "node/contain/processes.h"
#include "node/keeper/task.h"

namespace bulkhead::node::inline keeper {

Stages Teardown::stages() {
  Stages stages;
  const auto add = [&](auto... stage) { (stages.emplace_back(std::bind_front(stage, this)), ...); };
  add(&Teardown::stop_steps, &Teardown::kill_the_rest);
  if (!setting_.start.site.scripts.task_epilog.empty())
    add(&Teardown::run_task_epilog, &Teardown::kill_the_rest);
  add(&Teardown::find_unkillable_processes, &Teardown::conclude, &Teardown::explain,
      &Teardown::sweep, &Teardown::remove_cgroups, &Teardown::find_unkillable_processes,
      &Teardown::remove_files, &Teardown::check_files);
  return stages;
}

// A step gives up by itself, so this needs no deadline.
Wait Teardown::stop_steps() {
  steps_.stop_all(plain_cancellation());
  return {[this] { return steps_.empty(); }};
}

// Logins end with the job, and are none of its leftovers. Anything else has moved out of its step's
// cgroup, or is on its way out of the kernel.
Wait Teardown::kill_the_rest() {
  return kill_until([this] {
    return compartment_.login_processes().empty() &&
           !(children_.may_have_any() && children_.reap() && compartment_.owns_a_child());
  });
}

Wait Teardown::run_task_epilog() {
  constexpr uint32_t kTaskEpilogSeconds = 300;  // where the site has set no limit
  const std::optional<StepEnded>& script = record_.script();
  if (!script || script->outcome.cause == Cause::kLaunchFailure || gave_up_killing()) return {};
  const uint32_t seconds = setting_.start.site.scripts.epilog_seconds;
  const std::chrono::seconds limit(seconds != 0 ? seconds : kTaskEpilogSeconds);
  steps_.start_internal({}, SteadyClock::now() + limit,
                        [this] { run_batch_task_epilog(setting_); });
  return {[this] { return steps_.empty(); }};
}

Wait Teardown::conclude() {
  if (const auto logins = compartment_.close_logins())
    merge_usage(record_.draft().usage,
                {.user_cpu_us = logins->user_cpu_us, .system_cpu_us = logins->system_cpu_us});
  name_unkillable_processes();
  monitor_.finish(record_.draft());
  return children_.end_workers();
}

// After all other notices, and before the job's own /tmp goes, in case its error output is there.
Wait Teardown::explain() {
  const Outcome outcome = record_.outcome();
  if (outcome.explanation.empty()) return {};
  const bool unstarted = outcome.cause == Cause::kLaunchFailure;
  children_.tell_job(
      format("bulkhead: {}{}\n", unstarted ? "error: " : "", printable(outcome.explanation)));
  return children_.end_workers();
}

Wait Teardown::sweep() {
  for (Leftover& found : compartment_.sweep())
    add_leftover(record_.draft().leftovers, std::move(found));
  // A job that never started has left the last one's unused.
  if (setting_.start.stay && !spares_.cgroups)
    spares_.cgroups = compartment_.retire_cgroups(format("spare-{}", getpid()));
  if (spares_.cgroups || !setting_.start.drain) return {};
  children_.start_worker([this] { compartment_.drop_cache(); });
  return children_.end_workers();
}

// Something that is no child of ours may have been put into them.
Wait Teardown::remove_cgroups() {
  return spares_.cgroups ? Wait() : kill_until([this] { return compartment_.remove_cgroups(); });
}

Wait Teardown::remove_files() {
  name_unkillable_processes();
  is_removing_tmp_ = !files_.remove(setting_.start.stay && !gave_up_killing());
  if (!is_removing_tmp_) return {};
  children_.start_worker([this] { (void)remove_tree(setting_.tmp_directory); });
  return children_.await_workers(time_to_give_up());
}

Wait Teardown::check_files() {
  if (const std::string& tmp = setting_.tmp_directory; is_removing_tmp_ && exists(tmp))
    record_.draft().warnings.push_back(format("The job's TMPDIR {} was not yet removed.", tmp));
  return {};
}

Stages Teardown::lingering() {
  if (!gave_up_killing() || setting_.foreground) return {};
  const auto all_are_gone = [this] {
    if (!children_.reap() && compartment_.remove_cgroups()) return true;
    compartment_.kill_everything();
    return false;
  };
  const auto remove_late_files = [this] {
    if (files_.leave_tmp_directory())
      children_.start_worker([this] { (void)remove_tree(setting_.tmp_directory); });
    return children_.await_workers(kNever);
  };
  return {[=] { return Wait{all_are_gone}; }, remove_late_files};
}

Wait Teardown::kill_until(const std::function<bool()>& all_are_gone) {
  const auto kill_again = [this, all_are_gone] {
    if (all_are_gone() || gave_up_killing()) return true;
    compartment_.kill_everything();
    return false;
  };
  return {kill_again, time_to_give_up(), [this] { gave_up_killing_ = true; }, kKillPause};
}

// A child asks the kernel where they wait, since one that hangs in exec() blocks the question.
Wait Teardown::find_unkillable_processes() {
  constexpr std::chrono::seconds kAnswerPatience(2);
  if (!gave_up_killing() || std::exchange(has_sought_unkillable_, true)) return {};
  compartment_.kill_everything();
  unkillable_ = compartment_.all_processes();
  if (unkillable_.empty() || !start_child(asker_, [this] { return describe_waits(unkillable_); }))
    return {};
  compartment_.exempt(asker_->pid());
  return {[this] { return asker_->poll().has_value(); }, SteadyClock::now() + kAnswerPatience,
          [this] { compartment_.kill_exempt(asker_); }, kKillPause};
}

void Teardown::name_unkillable_processes() {
  const std::vector<pid_t> stuck = std::exchange(unkillable_, {});
  if (stuck.empty()) return;
  AttemptEnded& draft = record_.draft();
  std::string waits = asker_ ? asker_->received() : "";
  if (waits.empty()) waits = describe_states(stuck);
  add_leftover(draft.leftovers, {LeftoverKind::kUnkillableProcesses, stuck.size(), 0, waits});
  draft.warnings.push_back(format(
      "Not everything could be killed: {}. What it holds is withheld until it ends.", waits));
  children_.tell_job("bulkhead: " + draft.warnings.back() + "\n");
  NodeShare held = setting_.share();
  held.cpus.resize(std::min(held.cpus.size(), stuck.size()));
  held.memory_mb = (compartment_.memory_held() + kMebibyte - 1) / kMebibyte;
  record_.report_lingering(std::move(held));
}

}  // namespace bulkhead::node::inline keeper
