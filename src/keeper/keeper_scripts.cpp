// The keeper's side of the site's scripts: it goes on taking orders while a child runs them.

#include <csignal>

#include "base/text.h"
#include "keeper/keeper.h"
#include "keeper/site_scripts.h"
#include "keeper/task.h"

namespace bulkhead {
namespace {

using std::chrono::seconds;

constexpr seconds kStopPatience(5);
constexpr seconds kBatchEpilogLimit(300);  // where the site has set none

}  // namespace

// Being called off is no failure.
Result<> Keeper::await_scripts(const std::vector<std::string>& patterns,
                               const Environment& environment, uint32_t limit_seconds,
                               const std::function<bool()>& is_called_off) {
  Errand runner([&] {
    const Result<> outcome = run_node_scripts(patterns, environment);
    return (outcome ? "" : outcome.error().message) + "\n";
  });
  if (runner.pid() == 0) return fail("no process could be started for it");
  compartment_.exempt(runner.pid());
  Instant deadline = limit_seconds == 0 ? kNever : SteadyClock::now() + seconds(limit_seconds);
  std::optional<std::string> word;
  while (!(word = runner.poll()) && SteadyClock::now() < deadline && !is_called_off())
    wait_once(deadline);
  if (!word) {
    kill(runner.pid(), SIGTERM);
    deadline = SteadyClock::now() + kStopPatience;
    while (!(word = runner.poll()) && SteadyClock::now() < deadline) wait_once(deadline);
    if (!word) kill(runner.pid(), SIGKILL);
  }
  if (word == "\n" || is_called_off()) return {};
  if (word.value_or("").empty()) return fail("it hung, or the process that ran it was killed");
  return fail("{}", printable(trim(*word)));
}

void Keeper::run_prolog() {
  const SiteScripts& scripts = setting_.start.site.scripts;
  if (!scripts.epilogs.empty()) home_.emplace();
  if (scripts.prologs.empty()) return;
  catch_up();
  // An allocation that is merely over soon does not cut the site's script short.
  const auto is_called_off = [this] { return ending_ && ending_->state > JobState::kFailed; };
  const Result<> ran = await_scripts(scripts.prologs, node_script_environment(setting_, nullptr),
                                     scripts.prolog_seconds, is_called_off);
  while (ran && clock_.is_suspended() && !ending_) wait_once(kNever);
  if (ran) return;
  record_.drain_reason = "Prolog error";
  ending_ = {
      JobState::kNodeFail, 1, 0, kCauseProlog,
      format("The site's Prolog failed on {}: {}.", setting_.share().node, ran.error().message)};
  for (auto& [id, run] : steps_) stop_step(run, *ending_, false);
}

void Keeper::run_batch_epilog() {
  const SiteScripts& scripts = setting_.start.site.scripts;
  if (scripts.task_epilog.empty() || !batch_end_ || gave_up_killing_ ||
      batch_end_->outcome.cause == kCauseLaunchFailure) {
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
  const Result<> ran = await_scripts(scripts.epilogs, node_script_environment(setting_, &outcome),
                                     scripts.epilog_seconds, [this] { return was_told_to_stop_; });
  if (ran) return;
  if (record_.drain_reason.empty()) record_.drain_reason = "Epilog error";
  record_.warnings.push_back(
      format("The site's Epilog failed on {}: {}.", setting_.share().node, ran.error().message));
}

}  // namespace bulkhead
