// The keeper's side of the site's scripts: it goes on taking orders while a child runs them.

#include <csignal>

#include "base/text.h"
#include "node/keeper/keeper.h"
#include "node/keeper/site_scripts.h"
#include "node/keeper/task.h"
#include "wire/state_paths.h"

namespace bulkhead {
namespace {

using std::chrono::seconds;

constexpr seconds kStopPatience(5);
constexpr seconds kBatchEpilogLimit(300);  // where the site has set none

NodeScriptPlan plan_scripts(const JobSetting& setting, const Outcome* outcome) {
  const SiteScripts& scripts = setting.start.site.scripts;
  const bool is_epilog = outcome != nullptr;
  return {is_epilog ? scripts.epilogs : scripts.prologs, node_script_environment(setting, outcome),
          format("Job {}, {}:\n", setting.job().id, format_timestamp(unix_now())),
          StatePaths{setting.start.state_directory}.node_file(
              setting.share().node, is_epilog ? "failed-epilog.out" : "failed-prolog.out")};
}

}  // namespace

// Being called off is no failure.
Result<> Keeper::await_scripts(NodeScripts& scripts, uint32_t limit_seconds,
                               const std::function<bool()>& is_called_off) {
  if (scripts.pid() != 0) compartment_.exempt(scripts.pid());
  Instant deadline = limit_seconds == 0 ? kNever : SteadyClock::now() + seconds(limit_seconds);
  while (!scripts.failure() && SteadyClock::now() < deadline && !is_called_off())
    wait_once(deadline);
  if (!scripts.failure()) scripts.signal(SIGTERM);
  deadline = SteadyClock::now() + kStopPatience;
  while (!scripts.failure() && SteadyClock::now() < deadline) wait_once(deadline);
  const std::string failure = scripts.failure().value_or("it hung");
  if (failure.empty() || is_called_off()) return {};
  return fail("{}", failure);
}

void Keeper::stop_scripts(NodeScripts& scripts, std::string_view kind) {
  scripts.signal(SIGTERM);
  const Instant give_up = SteadyClock::now() + kStopPatience;
  while (!scripts.has_ended() && SteadyClock::now() < give_up) wait_once(give_up);
  scripts.signal(SIGKILL);
  if (const std::string strays = scripts.strays(); !strays.empty()) {
    record_.warnings.push_back(
        format("The site's {} left {} running on {}, which was ended with the job.", kind, strays,
               setting_.share().node));
  }
}

void Keeper::run_prolog() {
  const SiteScripts& scripts = setting_.start.site.scripts;
  if (!scripts.epilogs.empty()) home_.emplace();
  if (scripts.prologs.empty()) return;
  catch_up();
  // An allocation that is merely over soon does not cut the site's script short.
  const auto is_called_off = [this] { return ending_ && !is_plain_exit(*ending_); };
  const ShmChanges shm;
  const Result<> ran = await_scripts(prolog_.emplace(plan_scripts(setting_, nullptr)),
                                     scripts.prolog_seconds, is_called_off);
  compartment_.show_in_shm(shm.find(setting_.spec().uid));
  while (ran && clock_.is_suspended() && !ending_) wait_once(kNever);
  if (ran) return;
  record_.drain_reason = "Prolog error";
  ending_ = {
      JobState::kNodeFail, 1, 0, Cause::kProlog,
      format("The site's Prolog failed on {}: {}.", setting_.share().node, ran.error().message)};
  for (auto& [id, run] : steps_) stop_step(run, *ending_, false);
}

void Keeper::run_batch_epilog() {
  const SiteScripts& scripts = setting_.start.site.scripts;
  if (scripts.task_epilog.empty() || !batch_end_ || gave_up_killing_ ||
      batch_end_->outcome.cause == Cause::kLaunchFailure) {
    return;
  }
  const seconds limit =
      scripts.epilog_seconds != 0 ? seconds(scripts.epilog_seconds) : kBatchEpilogLimit;
  start_chore({}, SteadyClock::now() + limit, [this] { run_batch_task_epilog(setting_); });
  for (advance_steps(); !steps_.empty();) wait_once(kNever);
  clear_processes();
}

void Keeper::run_epilog() {
  if (!home_) return;
  // An Epilog that tidies /dev/shm or /tmp means the host's.
  home_->return_from(compartment_.isolation());
  const SiteScripts& scripts = setting_.start.site.scripts;
  const Outcome outcome = batch_end_ ? batch_end_->outcome : job_outcome();
  if (batch_end_) uplink_.report(script_end());
  was_told_to_stop_ = false;
  NodeScripts epilog(plan_scripts(setting_, &outcome));
  const Result<> ran =
      await_scripts(epilog, scripts.epilog_seconds, [this] { return was_told_to_stop_; });
  stop_scripts(epilog, "Epilog");
  if (ran) return;
  if (record_.drain_reason.empty()) record_.drain_reason = "Epilog error";
  record_.warnings.push_back(
      format("The site's Epilog failed on {}: {}.", setting_.share().node, ran.error().message));
}

}  // namespace bulkhead
