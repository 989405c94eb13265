#include "front/manage/children.h"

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

namespace bulkhead::front::inline manage {
namespace {

constexpr const char* kInScopeVariable = "BULKHEAD_IN_SCOPE";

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
    bool from_terminal = false;
    while (const auto number = take_signal(signals, &from_terminal)) {
      if (*number != SIGCHLD && !from_terminal) kill(child, *number);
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

}  // namespace bulkhead::front::inline manage
