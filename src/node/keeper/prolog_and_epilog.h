// When the site's Prolog and Epilog run for a job, and what follows from their failure.
#pragma once

#include "node/keeper/exit_record.h"
#include "node/keeper/job_clock.h"
#include "node/keeper/node_scripts.h"

namespace bulkhead::node::inline keeper {

class PrologAndEpilog {
 public:
  PrologAndEpilog(const JobSetting& setting, Compartment& compartment, const JobClock& clock,
                  ExitRecord& record)
      : setting_(setting), compartment_(compartment), clock_(clock), record_(record) {}

  // Before the compartment is built. Only a job that has come this far gets an Epilog.
  Stages prolog();
  Stages epilog();
  void call_off_epilog() { epilog_is_called_off_ = true; }

 private:
  void start(std::optional<NodeScripts>& scripts, const Outcome* outcome);
  bool prolog_is_called_off() const;
  Wait judge_prolog(const ShmChanges& shm);
  Wait judge_epilog();
  void add_cleanup(NodeScripts& scripts, std::string_view kind, Stages& stages);

  const JobSetting& setting_;
  Compartment& compartment_;
  const JobClock& clock_;
  ExitRecord& record_;
  std::optional<HomeNamespaces> home_;  // while an Epilog is owed
  std::optional<NodeScripts> prolog_;
  std::optional<NodeScripts> epilog_;
  bool epilog_is_called_off_ = false;
};

}  // namespace bulkhead::node::inline keeper
