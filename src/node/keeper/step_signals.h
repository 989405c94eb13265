// Sends signals to the processes of a job's steps, in the order that shells and srun need.
#pragma once

#include <map>

#include "node/keeper/job_clock.h"
#include "node/keeper/step_run.h"

namespace bulkhead::node::inline keeper {

using StepTable = std::map<StepId, StepRun>;

// By its name, since one whose tasks are all on other nodes never speaks to this keeper.
bool is_srun(pid_t pid);

class StepSignals {
 public:
  StepSignals(JobId job, const Compartment& compartment, StepTable& runs)
      : job_(job), compartment_(compartment), runs_(runs) {}

  void send(const StepRun& run, int signal) const;
  // To logins too.
  void send_to_every_process(int signal) const;
  // Those of srun's --signal.
  void send_warnings_when_due(const JobClock& clock);

  // SIGCONT now, and SIGTERM by send_term_when_due().
  void begin_term(StepRun& run);
  void send_term_when_due();
  Instant next_due() const { return term_at_; }

 private:
  JobId job_;
  const Compartment& compartment_;
  StepTable& runs_;
  Instant term_at_ = kNever;  // the next try
  Instant term_by_ = kNever;
};

}  // namespace bulkhead::node::inline keeper
