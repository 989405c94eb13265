// Takes all of a job off its node once its work is over, and notes what it had left there.
#pragma once

#include "node/keeper/job_files.h"
#include "node/keeper/job_monitor.h"

namespace bulkhead::node::inline keeper {

class Teardown {
 public:
  Teardown(const JobSetting& setting, Compartment& compartment, Steps& steps, Children& children,
           JobMonitor& monitor, JobFiles& files, Spares& spares, ExitRecord& record)
      : setting_(setting),
        compartment_(compartment),
        steps_(steps),
        children_(children),
        monitor_(monitor),
        files_(files),
        spares_(spares),
        record_(record) {}

  Stages stages();
  // After the report, for processes that could not be killed. The agent gives back what they hold
  // when the keeper goes.
  Stages lingering();
  bool gave_up_killing() const { return gave_up_killing_ || steps_.gave_up_killing(); }

 private:
  Wait stop_steps();
  Wait kill_the_rest();
  Wait run_task_epilog();
  Wait find_unkillable_processes();
  Wait conclude();
  Wait explain();
  Wait sweep();
  Wait remove_cgroups();
  Wait remove_files();
  Wait check_files();

  Wait kill_until(const std::function<bool()>& all_are_gone);
  void name_unkillable_processes();
  Instant time_to_give_up() const {
    return SteadyClock::now() + std::chrono::seconds(setting_.policy().unkillable_seconds);
  }

  const JobSetting& setting_;
  Compartment& compartment_;
  Steps& steps_;
  Children& children_;
  JobMonitor& monitor_;
  JobFiles& files_;
  Spares& spares_;
  ExitRecord& record_;
  bool gave_up_killing_ = false;
  bool has_sought_unkillable_ = false;
  std::vector<pid_t> unkillable_;  // until they have been named
  std::optional<ChildProcess> asker_;
  bool is_removing_tmp_ = false;
};

}  // namespace bulkhead::node::inline keeper
