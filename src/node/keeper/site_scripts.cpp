#include "node/keeper/site_scripts.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/run_program.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/users.h"
#include "model/job_environment.h"
#include "model/lists.h"
#include "model/script_environment.h"
#include "node/keeper/job_gpus.h"
#include "wire/state_paths.h"

namespace bulkhead::node::inline keeper {
namespace {

constexpr std::chrono::seconds kUserEpilogLimit(10);
constexpr uint32_t kDefaultLoginSeconds = 120;

void follow_instructions(std::string_view output, Environment& environment) {
  for (std::string_view line : split(output, '\n')) {
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t")));
    const std::string_view verb = line.substr(0, line.find_first_of(" \t"));
    std::string_view rest = line.substr(verb.size());
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(" \t")));
    const size_t sign = rest.find('=');
    if (verb == "print") {
      (void)write_all(STDOUT_FILENO, format("{}\n", rest));
    } else if (verb == "unset") {
      unset_variable(environment, trim(rest));
    } else if (verb == "export" && sign != rest.npos && sign > 0) {
      set_variable(environment, trim(rest.substr(0, sign)), rest.substr(sign + 1));
    }
  }
}

int run_task_epilog(const ProgramCall& call) {
  if (call.path.empty()) return 0;
  const Result<ProgramEnd> end = run_program(call);
  if (!end) return kCannotRun;
  return WIFSIGNALED(end->wait_status) ? WTERMSIG(end->wait_status) : WEXITSTATUS(end->wait_status);
}

}  // namespace

void run_task_prolog(std::string_view name, const std::string& path, Environment& environment) {
  if (path.empty()) return;
  ProgramCall call{.path = path, .environment = environment, .output = ProgramOutput::kCaptured};
  set_variable(call.environment, "SLURM_SCRIPT_CONTEXT", "prolog_task");
  const Result<ProgramEnd> end = run_program(call);
  if (end) follow_instructions(end->output, environment);
  if (end && end->wait_status == 0) return;
  const int status = end ? shell_status_of(end->wait_status) : 1;
  std::string text = end ? "" : format("slurmstepd: error: {}\n", printable(end.error().message));
  text += format("slurmstepd: error: {} failed status={}\n", name, status);
  (void)write_all(STDERR_FILENO, text);
  _exit(status);
}

Environment node_script_environment(const JobSetting& setting, const Outcome* outcome,
                                    uint32_t highest_step_exit) {
  Environment environment =
      script_variables(setting.job(), setting.start.site.cluster, outcome, highest_step_exit);
  overlay_variables(environment, share_variables(setting.share(), setting.node_index));
  describe_job_gpus(setting, false, environment);
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) set_variable(environment, name, value);
  };
  add("PATH", setting.facts.default_path());
  add(kStateVariable, setting.start.state_directory);
  add("SLURM_CONF", setting.start.site.configuration);
  add("SLURM_SCRIPT_CONTEXT", outcome != nullptr ? "epilog_slurmd" : "prolog_slurmd");
  return environment;
}

int run_task_epilogs(const JobSetting& setting, const std::string& users, Environment environment) {
  set_variable(environment, "SLURM_SCRIPT_CONTEXT", "epilog_task");
  const std::string& sites = setting.start.site.scripts.task_epilog;
  const int first =
      run_task_epilog({.path = users, .environment = environment, .limit = kUserEpilogLimit});
  const int second = run_task_epilog({.path = sites, .environment = environment});
  return first != 0 ? first : second;
}

std::string task_epilog_failure(int status) {
  return format("slurmstepd: error: TaskEpilog failed status={}\n", status);
}

Result<Environment> login_environment(const JobSetting& setting) {
  const JobSpec& spec = setting.spec();
  const SystemUser user = find_user(spec.uid).value_or(SystemUser{spec.uid, spec.user, "/"});
  // An account that may not log in may still run jobs.
  const bool is_shell =
      !user.shell.empty() && !user.shell.ends_with("nologin") && !user.shell.ends_with("/false");
  const std::string shell = is_shell ? user.shell : "/bin/sh";
  // The start-up files may print anything before it.
  const std::string mark = random_text(20);
  const uint32_t seconds =
      spec.launch.login_seconds != 0 ? spec.launch.login_seconds : kDefaultLoginSeconds;
  BH_LET(
      const ProgramEnd end,
      run_program({.path = shell,
                   .arguments = {format("-{}", base_name(shell)), "-c",
                                 format("echo {}; exec /usr/bin/env -0", mark)},
                   .environment = {"HOME=" + user.home, "USER=" + user.name, "LOGNAME=" + user.name,
                                   "SHELL=" + shell, "PATH=" + setting.facts.default_path()},
                   .output = ProgramOutput::kCaptured,
                   .limit = std::chrono::seconds(seconds)}));
  const size_t at = end.output.find(mark + "\n");
  if (end.was_killed || at == std::string::npos) {
    return fail("cannot get a login environment: {} {}; --export=NIL does without one", shell,
                end.was_killed ? format("took more than {} seconds to start", seconds)
                               : "ended in its start-up files");
  }
  Environment environment = unpack_environment(end.output.substr(at + mark.size() + 1));
  std::erase_if(environment,
                [](const std::string& entry) { return entry.find('=') == entry.npos; });
  // The script must still find srun.
  const std::string path(find_variable(environment, "PATH").value_or(kSystemPath));
  if (!holds(split(path, ':'), setting.facts.program_directory))
    set_variable(environment, "PATH", format("{}:{}", setting.facts.program_directory, path));
  return environment;
}

}  // namespace bulkhead::node::inline keeper
