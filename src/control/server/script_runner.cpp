#include "control/server/script_runner.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "base/clock.h"
#include "base/files.h"
#include "base/run_program.h"
#include "base/users.h"
#include "control/server/await_program.h"
#include "io/log.h"
#include "model/job_environment.h"
#include "model/script_environment.h"
#include "wire/state_paths.h"

namespace bulkhead::control::inline server {
namespace {

// A prolog may wait minutes for nodes to boot, and should not hold up the others.
constexpr size_t kMostAtOnce = 64;

Environment environment_of(const ClusterConfig& cluster, const RunScript& order,
                           const std::string& state_directory) {
  const Job& job = *order.job;
  const bool is_epilog = order.script == ControllerScript::kEpilog;
  Environment all = script_variables(job, cluster.name, is_epilog ? &*job.outcome : nullptr,
                                     job.run->highest_step_exit);
  const GroupId gid = job.spec->gid;
  set_variable(all, "SLURM_JOB_GROUP", find_group_name(gid).value_or(std::to_string(gid)));
  set_variable(all, "SLURM_SCRIPT_CONTEXT", is_epilog ? "epilog_slurmctld" : "prolog_slurmctld");
  set_variable(all, "PATH", format("{}:{}", program_directory(), kSystemPath));
  set_variable(all, kStateVariable, state_directory);
  return all;
}

void prepare_script() {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
}

// The log is its output. What it leaves in its process group is killed.
Result<> run_one(const std::string& path, const Environment& environment, Instant give_up,
                 const std::atomic<bool>& is_called_off) {
  BH_LET(const pid_t pid,
         start_program(
             {{path}, environment, {kDevNull, STDOUT_FILENO, STDERR_FILENO}, prepare_script}));
  return await_program(pid, path, is_called_off, {.give_up = give_up, .spares_group = false});
}

Result<> run_all(const ClusterConfig& cluster, const RunScript& order,
                 const std::string& state_directory, const std::atomic<bool>& is_called_off) {
  const bool is_epilog = order.script == ControllerScript::kEpilog;
  const uint32_t limit =
      is_epilog ? cluster.scripts.epilog_seconds : cluster.scripts.prolog_seconds;
  const Instant give_up = limit != 0 ? SteadyClock::now() + std::chrono::seconds(limit) : kNever;
  const Environment environment = environment_of(cluster, order, state_directory);
  for (const std::string& path :
       is_epilog ? cluster.upkeep.controller_epilogs : cluster.upkeep.controller_prologs) {
    if (!is_called_off) BH_TRY(run_one(path, environment, give_up, is_called_off));
  }
  return {};
}

}  // namespace

ScriptRunner::~ScriptRunner() {
  for (auto& [key, is_called_off] : open_) *is_called_off = true;
}

void ScriptRunner::take(std::shared_ptr<const ClusterConfig> cluster, RunScript order) {
  const std::pair key(attempt_of(*order.job), order.script);
  if (order.calls_off) {
    if (auto entry = open_.extract(key)) *entry.mapped() = true;
    return;
  }
  const auto is_called_off = std::make_shared<std::atomic<bool>>(false);
  if (!open_.emplace(key, is_called_off).second) return;
  if (!workers_) workers_.emplace(kMostAtOnce);
  workers_->post(
      [this, key, is_called_off, cluster = std::move(cluster), order = std::move(order)] {
        const Result<> done = run_all(*cluster, order, state_directory_, *is_called_off);
        loop_.post([this, key, is_called_off, done] {
          if (*is_called_off) return;
          open_.erase(key);
          if (!done) log(Severity::kWarning, "for job {}, {}", key.first.job, done.error().message);
          on_end_({key.first, key.second, done ? "" : done.error().message});
        });
      });
}

}  // namespace bulkhead::control::inline server
