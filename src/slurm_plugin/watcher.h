// One Slurm job on one node. The watcher lives outside the job's cgroups and namespaces, from the
// job's first step to its end, and does not depend on any slurmstepd staying alive.
#pragma once

#include <sys/types.h>

#include <list>

#include "node/contain/memory_watch.h"
#include "slurm_plugin/job_reporter.h"
#include "slurm_plugin/job_space.h"
#include "slurm_plugin/packets.h"
#include "slurm_plugin/slurm_cgroups.h"

namespace bulkhead::slurm_plugin {

class Watcher {
 public:
  Watcher(PluginSettings settings, const SlurmOrigin& origin, uint32_t job, uint32_t uid,
          Fd listener);

  void warn(const std::string& text) { reporter_.warn(text); }
  // Returns when the job is over, and nothing of it is left.
  void run();

 private:
  struct OpenStep {
    uint32_t id = 0;
    bool ends_job = false;
    Instant opened = SteadyClock::now();
    std::optional<StepCgroups> cgroups;
  };
  struct Caller {
    Fd socket;  // closed when it has hung up
    pid_t pid = 0;
    std::optional<OpenStep> step;
  };
  using Lines = JobReporter::Lines;

  void accept_callers();
  void serve(Caller& caller);
  void open_step(Caller& caller, const Packet& request);
  void find_cgroups(Caller& caller, pid_t task);
  void admit_task(const Caller& caller, bool host_ipc);
  void tick();
  bool has_running_steps() const;
  Lines close_step(Caller& caller, bool is_lost);
  void drain_if_crowded(const node::Cgroup& tasks);
  void kill_all_of(const node::MemoryWatch::Processes& list);
  void conclude(Lines& lines);
  // When this much of the time for which slurmstepd awaits our answer has passed.
  Instant answer_deadline(int percent) const;
  void leave();

  PluginSettings settings_;
  Scontrol scontrol_;
  Fd listener_;
  std::list<Caller> callers_;
  uint32_t job_;
  JobReporter reporter_;

  std::optional<JobSpace> space_;
  bool uses_host_ipc_ = false;
  node::MemoryWatch memory_;
  std::optional<node::Cgroup> all_jobs_;
  std::vector<node::Cgroup> abandoned_;  // by a slurmstepd that was killed
  uint64_t dying_ = 0;
  Instant dying_counted_;

  Instant asked_at_;
  std::optional<node::ChildProcess> ledger_entry_;
  Instant idle_since_ = SteadyClock::now();
  bool is_over_ = false;
  bool is_concluded_ = false;
};

}  // namespace bulkhead::slurm_plugin
