#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "api/session/session.h"
#include "api/submit/context.h"
#include "base/files.h"
#include "base/run_program.h"
#include "base/signals.h"
#include "base/text.h"
#include "front/cli/commands.h"
#include "front/cli/submit/granted_job.h"
#include "front/cli/submit/read_options.h"
#include "front/console/console.h"
#include "model/het_job.h"
#include "model/job_environment.h"
#include "model/lists.h"

namespace bulkhead::front::inline cli {
namespace {

// The user's shell runs here, or through srun on the job's first node. The site writes srun's
// options as for a shell.
std::vector<std::string> command_of(const api::JobOptions& options, const GrantedJob& granted,
                                    Environment& environment) {
  if (!options.command.empty()) return options.command;
  const std::string shell = get_variable("SHELL").value_or("/bin/sh");
  if (granted.interactive_step_options.empty()) return {shell};
  set_variable(environment, "SHELL", shell);
  return {"/bin/sh", "-c", "exec \"$0\" " + granted.interactive_step_options,
          program_directory() + "/srun"};
}

// Unlike a batch script, salloc's command is told the tasks of all components together.
void count_all_tasks(Environment& environment) {
  const std::string prefix = format("SLURM_NTASKS{}", kGroupSuffix);
  uint64_t tasks = 0;
  for (const std::string& entry : environment) {
    if (entry.starts_with(prefix))
      tasks += parse_number<uint32_t>(entry.substr(entry.find('=') + 1)).value_or(0);
  }
  if (tasks != 0)
    overlay_variables(environment,
                      {format("SLURM_NTASKS={}", tasks), format("SLURM_NPROCS={}", tasks)});
}

[[noreturn]] void become_command(const api::JobOptions& options, const GrantedJob& granted,
                                 const sigset_t& mask) {
  Environment environment = api::exported_environment(options, true);
  const std::vector<std::string> words = command_of(options, granted, environment);
  overlay_variables(environment, job_variables(granted.job, granted.cluster));
  if (is_het(granted.job)) count_all_tasks(environment);
  add_mpirun_variables(environment);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  const std::string& directory = options.submit.spec.work_dir;
  if (chdir(directory.c_str()) != 0) {
    print_error("Unable to change directory to {}: {}", directory, strerror(errno));
  } else {
    const int code = replace_process(words, environment).system_code;
    print_error("Unable to {} command \"{}\": {}",
                code == ENOENT || code == EACCES ? "find" : "exec", words[0], strerror(code));
  }
  _exit(1);
}

// Watches the command and its allocation until the command ends.
struct Supervisor {
  api::Session& session;
  const api::JobOptions& options;
  JobId job;
  int signals;
  bool revoked = false;

  // Returns the wait status.
  int watch(pid_t command) {
    int status = 0;
    while (waitpid(command, &status, WNOHANG) == 0) {
      await_event(command);
      while (const auto signal = take_signal(signals)) {
        if (*signal != SIGCHLD && !came_from_terminal(*signal)) kill(command, *signal);
      }
    }
    return status;
  }

 private:
  static constexpr int kRetryMilliseconds = 1000;

  // The terminal has sent these to the command too.
  static bool came_from_terminal(int signal) {
    return (signal == SIGINT || signal == SIGQUIT) && tcgetpgrp(STDIN_FILENO) == getpgrp();
  }

  void await_event(pid_t command) {
    if (!revoked) {
      session.interrupt_on(signals);
      const auto ended =
          session.ask<Awaited>(AwaitJob{.job = job, .until_end = true, .takes_notices = true});
      session.interrupt_on(-1);
      if (ended && !ended->notices.empty()) {
        for (const std::string& notice : ended->notices) print_message(notice);
        return;
      }
      if (ended) return revoke(ended->job.state, command);
    }
    pollfd watched{signals, POLLIN, 0};
    poll(&watched, 1, revoked ? -1 : kRetryMilliseconds);
  }

  void revoke(JobState state, pid_t command) {
    revoked = true;
    print_message(
        state == JobState::kTimeout
            ? format("Job {} has exceeded its time limit and its allocation has been revoked.", job)
            : format("Job allocation {} has been revoked.", job));
    if (options.kill_command_signal != 0) kill(command, options.kill_command_signal);
  }
};

struct CommandExit {
  uint32_t exit_code = 1;
  uint32_t signal = 0;
  bool revoked = false;
};

Result<CommandExit> run_command(api::Session& session, const api::JobOptions& options,
                                const GrantedJob& granted) {
  std::vector<int> signals = without_ignored({SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2});
  signals.push_back(SIGCHLD);
  sigset_t mask;
  sigprocmask(SIG_SETMASK, nullptr, &mask);
  BH_LET(const Fd queue, open_signal_queue(signals));
  const pid_t command = fork();
  if (command < 0) return fail_errno("cannot start the command");
  if (command == 0) become_command(options, granted, mask);
  Supervisor supervisor{session, options, granted.job.id, queue.get()};
  const int status = supervisor.watch(command);
  if (WIFSIGNALED(status))
    return CommandExit{0, static_cast<uint32_t>(WTERMSIG(status)), supervisor.revoked};
  return CommandExit{static_cast<uint32_t>(WEXITSTATUS(status)), 0, supervisor.revoked};
}

// As in Slurm, the signals with which people end a shell count as success.
int exit_status(const CommandExit& end) {
  if (end.signal == 0) return static_cast<int>(end.exit_code);
  return holds(std::array<uint32_t, 4>{SIGHUP, SIGINT, SIGQUIT, SIGKILL}, end.signal) ? 0 : 1;
}

int salloc_main(int argc, char** argv) {
  auto options = read_job_options(api::JobCommand::kSalloc, argc, argv);
  if (!options) return options.error();
  api::Session session;
  const auto granted = obtain_job(session, *options);
  if (!granted) return granted.error();
  const JobId job = granted->job.id;
  if (!options->quiet) {
    print_message(format("Granted job allocation {}", job));
    print_message(format("Nodes {} are ready for job", granted->job.run->allocation.node_list));
  }
  if (options->submit.outlives_submitter) return 0;

  const Result<CommandExit> ran = run_command(session, *options, *granted);
  if (!ran) print_error("{}", ran.error().message);
  const CommandExit end = ran.value_or(CommandExit{});
  if (!end.revoked) {
    if (!options->quiet) print_message(format("Relinquishing job allocation {}", job));
    session.leave_with_agent({job, end.exit_code, end.signal});
    const auto released = session.ask<Changed>(ReleaseJob{job, end.exit_code, end.signal});
    if (!released && released.error().kind != RefusalKind::kAlreadyEnded)
      print_refusal(format("Unable to clean up job allocation {}", job), released.error());
  }
  return exit_status(end);
}

}  // namespace

constexpr Command kSallocCommand{.name = "salloc", .main = salloc_main};

}  // namespace bulkhead::front::inline cli
