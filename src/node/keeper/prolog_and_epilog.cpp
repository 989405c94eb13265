#include "node/keeper/prolog_and_epilog.h"

#include "node/keeper/site_scripts.h"
#include "wire/state_paths.h"

namespace bulkhead::node::inline keeper {

// An Epilog is given the job's outcome.
void PrologAndEpilog::start(std::optional<NodeScripts>& scripts, const Outcome* outcome) {
  const SiteScripts& site = setting_.start.site.scripts;
  const bool is_epilog = outcome != nullptr;
  scripts.emplace(NodeScriptPlan{
      is_epilog ? site.epilogs : site.prologs,
      node_script_environment(setting_, outcome, record_.highest_step_exit()),
      format("Job {}, {}:\n", setting_.job().id, format_timestamp(unix_now())),
      StatePaths{setting_.start.state_directory}.node_file(
          setting_.share().node, is_epilog ? "failed-epilog.out" : "failed-prolog.out"),
      is_epilog ? site.epilog_seconds : site.prolog_seconds});
  if (scripts->pid() != 0) compartment_.exempt(scripts->pid());
}

Stages PrologAndEpilog::prolog() {
  const SiteScripts& scripts = setting_.start.site.scripts;
  if (!scripts.epilogs.empty()) home_.emplace();
  if (scripts.prologs.empty()) return {};
  const ShmChanges shm;
  start(prolog_, nullptr);
  return {[this] { return prolog_->await([this] { return prolog_is_called_off(); }); },
          [this] { return prolog_->cut_short(); }, [this, shm] { return judge_prolog(shm); }};
}

// An allocation that is merely over soon does not cut the site's script short.
bool PrologAndEpilog::prolog_is_called_off() const {
  return record_.ending() && !is_plain_exit(*record_.ending());
}

Wait PrologAndEpilog::judge_prolog(const ShmChanges& shm) {
  compartment_.show_in_shm(shm.find(setting_.spec().uid));
  if (const std::string failure = prolog_->failure(); !failure.empty() && !prolog_is_called_off()) {
    record_.draft().drain_reason = "Prolog error";
    record_.set_ending(
        {JobState::kNodeFail, 1, 0, Cause::kProlog,
         format("The site's Prolog failed on {}: {}.", setting_.share().node, failure)});
  }
  return {[this] { return !clock_.is_suspended() || record_.ending(); }};
}

Stages PrologAndEpilog::epilog() {
  Stages stages;
  if (home_) {
    // An Epilog that tidies /dev/shm or /tmp means the host's.
    home_->return_from(compartment_.isolation());
    const Outcome outcome = record_.script() ? record_.script()->outcome : record_.outcome();
    record_.report_script_end();
    start(epilog_, &outcome);
    stages = {[this] { return epilog_->await([this] { return epilog_is_called_off_; }); },
              [this] { return epilog_->cut_short(); }, [this] { return judge_epilog(); }};
    add_cleanup(*epilog_, "Epilog", stages);
  }
  if (prolog_) add_cleanup(*prolog_, "Prolog", stages);
  return stages;
}

Wait PrologAndEpilog::judge_epilog() {
  const std::string failure = epilog_->failure();
  if (failure.empty() || epilog_is_called_off_) return {};
  AttemptEnded& draft = record_.draft();
  if (draft.drain_reason.empty()) draft.drain_reason = "Epilog error";
  draft.warnings.push_back(
      format("The site's Epilog failed on {}: {}.", setting_.share().node, failure));
  return {};
}

void PrologAndEpilog::add_cleanup(NodeScripts& scripts, std::string_view kind, Stages& stages) {
  stages.emplace_back([&scripts] { return scripts.end_strays(); });
  stages.emplace_back([this, &scripts, kind] {
    if (const std::string strays = scripts.strays(); !strays.empty()) {
      record_.draft().warnings.push_back(
          format("The site's {} left {} running on {}, which was ended with the job.", kind, strays,
                 setting_.share().node));
    }
    return Wait();
  });
}

}  // namespace bulkhead::node::inline keeper
