#include "node/keeper/site_scripts.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/run_program.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/users.h"
#include "model/file_pattern.h"
#include "model/job_environment.h"
#include "model/lists.h"
#include "node/keeper/job_gpus.h"
#include "wire/state_paths.h"

namespace bulkhead::node::inline keeper {
namespace {

constexpr size_t kLongestUserEntry = 8192;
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

Environment node_script_environment(const JobSetting& setting, const Outcome* outcome) {
  const JobSpec& spec = setting.spec();
  Environment environment = job_variables(setting.job(), setting.start.site.cluster);
  overlay_variables(environment, share_variables(setting.share(), setting.node_index));
  describe_job_gpus(setting, false, environment);
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) set_variable(environment, name, value);
  };
  add("PATH", setting.facts.default_path());
  add(kStateVariable, setting.start.state_directory);
  add("SLURM_SCRIPT_CONTEXT", outcome != nullptr ? "epilog_slurmd" : "prolog_slurmd");
  add("SLURM_UID", std::to_string(spec.uid));
  add("SLURM_JOB_WORK_DIR", spec.work_dir);
  add("SLURM_JOB_COMMENT", spec.comment);
  add("SLURM_JOB_EXTRA", value_of(spec.launch.kept, Kept::kExtra));
  add("SLURM_JOB_CONSTRAINTS", spec.resources.constraint);
  add("SLURM_JOB_RESTART_COUNT", std::to_string(setting.job().attempt));
  add("SLURM_WCKEY", spec.wckey);
  if (spec.kind == JobKind::kBatch) {
    const BatchPaths paths = batch_paths(setting.job());
    add("SLURM_JOB_STDIN", paths.input);
    add("SLURM_JOB_STDOUT", paths.output);
    add("SLURM_JOB_STDERR", paths.error);
  }
  if (outcome != nullptr) {
    add("SLURM_JOB_EXIT_CODE", std::to_string(W_EXITCODE(outcome->exit_code, outcome->signal)));
    add("SLURM_JOB_EXIT_CODE2", format("{}:{}", outcome->exit_code, outcome->signal));
  }
  // A user's text must not make the script fail to start, which would drain the node. The lists
  // of nodes and their counts are the controller's, and may be long.
  std::erase_if(environment, [](const std::string& entry) {
    const std::string_view name = variable_name(entry);
    return entry.size() > kLongestUserEntry && !name.ends_with("NODELIST") &&
           !name.ends_with("_PER_NODE");
  });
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
