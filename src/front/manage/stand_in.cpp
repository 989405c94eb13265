#include "front/manage/stand_in.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "base/signals.h"
#include "front/manage/children.h"
#include "node/contain/processes.h"

namespace bulkhead::front::inline manage {
namespace {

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
