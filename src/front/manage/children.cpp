#include "front/manage/children.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/environment.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/poll_set.h"
#include "base/run_program.h"
#include "base/signals.h"
#include "model/job_environment.h"
#include "node/contain/node_tree.h"
#include "node/contain/processes.h"

namespace bulkhead::front::inline manage {
namespace {

constexpr const char* kInScopeVariable = "BULKHEAD_IN_SCOPE";
constexpr int kMostKillRounds = 200;

// A signal to the caller's whole group then spares the keeper. But a parent outside the group would
// let Ctrl-Z stop a session leader's, which no shell is there to continue.
pid_t leave_callers_group() {
  const pid_t group = getpgrp();
  if (group == 0 || (group == getsid(0) && open_file("/dev/tty", O_RDONLY | O_NONBLOCK))) return 0;
  block_signals({SIGTTOU});
  return setpgid(0, 0) == 0 ? group : 0;
}

void kill_orphans(const std::vector<pid_t>& inherited) {
  for (int round = 0; round < kMostKillRounds; ++round) {
    while (waitpid(-1, nullptr, WNOHANG | __WALL) > 0) {
    }
    if (node::descendants_of(getpid(), inherited).empty()) return;
    node::kill_descendants(inherited);
    usleep(std::chrono::microseconds(node::kKillPause).count());
  }
}

}  // namespace

Result<std::string> output_of(const std::vector<std::string>& command, ErrorOutput errors) {
  BH_LET(Pipe output, make_pipe());
  signal(SIGCHLD, SIG_DFL);
  const bool shows_errors = errors == ErrorOutput::kShown;
  const Result<pid_t> pid = start_program(
      {.words = command,
       .streams = {STDIN_FILENO, output.write_end.get(), shows_errors ? STDERR_FILENO : kDevNull}});
  if (!pid && shows_errors) (void)write_all(STDERR_FILENO, pid.error().message + '\n');
  output.write_end.reset();
  auto text = read_all(output.read_end.get(), kLargestTextFile);
  int status = 0;
  if (!pid || waitpid(*pid, &status, 0) != *pid || status != 0)
    return fail("{} has failed", command[0]);
  return text;
}

int wait_passing_signals(pid_t child, int signals) {
  while (true) {
    SignalOrigin origin;
    while (const auto number = take_signal(signals, &origin)) {
      if (*number != SIGCHLD && !origin.is_terminal) kill(child, *number);
    }
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (pid == child) return status;
    }
    PollSet set;
    set.add(signals, POLLIN, [] {});
    set.wait();
  }
}

void move_to_delegated_scope(int argc, char** argv) {
  const bool has_moved = get_variable(kInScopeVariable).has_value();
  unsetenv(kInScopeVariable);
  // Inside a job, a scope of our own would be a way out of the job's limits.
  const bool is_in_job = get_variable("SLURM_JOB_ID") || get_variable(kOwnTmpVariable);
  if (has_moved || is_in_job || !node::needs_systemd_scope()) return;
  std::vector<std::string> command{"systemd-run", geteuid() == 0 ? "--system" : "--user",
                                   "--scope",     "--quiet",
                                   "--collect",   "--property=Delegate=yes",
                                   "--",          "true"};
  std::vector<std::string> trial = command;
  trial.insert(trial.begin(), "/usr/bin/env");  // which searches the PATH
  if (!output_of(trial)) return;
  command.back() = program_directory() + "/bulkhead";
  command.insert(command.end(), argv + 1, argv + argc);
  setenv(kInScopeVariable, "1", 1);
  (void)replace_process(command);
  unsetenv(kInScopeVariable);
}

Error become_own_program(std::string_view name, std::vector<std::string> arguments,
                         const std::vector<std::string>& more) {
  arguments.insert(arguments.begin(), format("{}/{}", program_directory(), name));
  arguments.insert(arguments.end(), more.begin(), more.end());
  return replace_process(arguments);
}

Result<KeeperFork> fork_keeper() {
  siginfo_t any{};
  const bool has_children = waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) == 0;
  const pid_t stand_in = getpid();
  const std::vector<pid_t> inherited =
      has_children ? node::descendants_of(stand_in) : std::vector<pid_t>();
  BH_LET(const Fd signals, open_signal_queue(signals_of_a_parent()));
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t keeper = fork();
  if (keeper < 0) return fail_errno("cannot start a process");
  if (keeper > 0) {
    const int status = wait_passing_signals(keeper, signals.get());
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGINT) kill_orphans(inherited);
    return KeeperFork{status};
  }
  prctl(PR_SET_NAME, "bulkhead-keeper");
  prctl(PR_SET_PDEATHSIG, SIGCHLD);
  if (getppid() != stand_in) raise(SIGCHLD);
  return KeeperFork{std::nullopt, stand_in, leave_callers_group()};
}

}  // namespace bulkhead::front::inline manage
