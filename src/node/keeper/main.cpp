// bulkhead-keeper SYSTEM_CGROUP... -- JOBS_CGROUP...: the spawner, started by an agent with a
// socket as its standard input. It stays small and single-threaded, so that a keeper costs one
// fork.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <map>
#include <set>

#include "base/resident.h"
#include "base/signals.h"
#include "node/contain/processes.h"
#include "node/hardware/gpu_probe.h"
#include "node/keeper/keeper.h"
#include "node/keeper/task.h"
#include "node/mpi/pmix_server.h"
#include "tunnel/node_end.h"
#include "wire/codec.h"
#include "wire/state_paths.h"
#include "wire/unix_socket.h"

namespace bulkhead::node::inline keeper {
namespace {

// Jobs' scripts and environments are read only here, so the spawner passes none on.
void keep_jobs(Channel agent, NodeFacts& facts) {
  const HomeNamespaces home;
  Spares spares;
  while (auto frame = agent.receive(kNever)) {
    auto message = decode<ToKeeper>(frame->payload);
    // Anything else was meant for the job before.
    auto* start = message ? std::get_if<KeeperStart>(&message->body) : nullptr;
    if (start == nullptr) continue;
    const Job& job = start->launch.job;
    if (frame->descriptors.size() != 1 || !job.run || shares_of(job).empty()) return;
    prctl(PR_SET_NAME, "bulkhead-keeper");
    facts.refresh_if_stale();
    Uplink uplink(std::move(agent),
                  StatePaths{start->state_directory}.keeper_socket(start->site.node.name),
                  attempt_of(job));
    Keeper keeper({std::move(*start), facts, false}, uplink, spares,
                  std::move(frame->descriptors[0]));
    keeper.run();
    if (!keeper.can_go_on(home)) return;
    std::optional<Channel> still_connected = uplink.release();
    if (!still_connected) return;
    agent = std::move(*still_connected);
    agent.queue(encode(FromKeeper{KeeperIdle{}}));
    prctl(PR_SET_NAME, "bulkhead-idle");
  }
}

class Spawner {
 public:
  Spawner(Fd agent, Fd children, Cgroup all_jobs)
      : agent_(std::move(agent)), children_(std::move(children)), facts_{std::move(all_jobs)} {}

  // It outlives its agent for as long as it has keepers, whose pages it holds in memory.
  void run() {
    while (agent_is_there_ || !keepers_.empty() || has_orphans_) {
      PollSet set;
      if (agent_is_there_) set.add(agent_.fd(), POLLIN, [this] { spawn_keepers(); });
      set.add(children_.get(), POLLIN, [this] { reap(); });
      set.wait(has_orphans_ ? SteadyClock::now() + pause_ : kNever);
      if (has_orphans_) kill_orphans();
    }
  }

 private:
  void spawn_keepers() {
    agent_is_there_ = agent_.fill();
    while (auto frame = agent_.take()) {
      if (frame->descriptors.size() != 1) continue;
      facts_.refresh_if_stale();
      const auto node_end =
          frame->payload.empty() ? std::nullopt : decode<NodeEndStart>(frame->payload);
      // If this fails, the agent finds the job's entry unlocked and empty, and tries again.
      const pid_t pid = fork();
      if (pid == 0) {
        close_all_except({frame->descriptors[0].get()});
        if (node_end) tunnel::run_node_end(*node_end, std::move(frame->descriptors[0]));
        keep_jobs(Channel(std::move(frame->descriptors[0])), facts_);
        _exit(0);
      }
      if (pid > 0) keepers_.insert(pid);
      if (pid > 0 && node_end) node_end_sockets_[pid] = node_end->socket_path;
    }
  }

  void reap() {
    while (take_signal(children_.get())) {
    }
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
      // A keeper that is stopped would neither end its job nor see it end.
      if (WIFSTOPPED(status)) {
        if (keepers_.contains(pid)) kill(pid, SIGCONT);
        continue;
      }
      // Another node end may have taken the name meanwhile.
      if (const auto socket = node_end_sockets_.extract(pid);
          socket && !connect_to(socket.mapped()))
        unlink(socket.mapped().c_str());
      if (keepers_.erase(pid) == 0 || status == 0) continue;
      has_orphans_ = true;
      pause_ = kKillPause;
    }
  }

  // The processes of a keeper that was killed become ours, with cgroups or without.
  void kill_orphans() {
    const std::vector<pid_t> orphans = descendants_of(getpid(), {keepers_.begin(), keepers_.end()});
    for (const pid_t pid : orphans) kill_with_group(pid);
    has_orphans_ = !orphans.empty();
    pause_ = std::min<std::chrono::milliseconds>(pause_ + kKillPause, std::chrono::seconds(2));
  }

  Channel agent_;
  bool agent_is_there_ = true;
  Fd children_;
  NodeFacts facts_;

  std::set<pid_t> keepers_;
  std::map<pid_t, std::string> node_end_sockets_;
  bool has_orphans_ = false;
  std::chrono::milliseconds pause_ = kKillPause;
};

Result<> serve(const std::vector<std::string>& words) {
  const auto divider = std::ranges::find(words, "--");
  if (divider == words.end()) return fail("this program is started by 'bulkhead agent'");
  BH_LET(Fd agent, duplicate(STDIN_FILENO));
  close(STDIN_FILENO);
  ensure_standard_streams();
  setsid();
  // Keepers only ever block signals, so a task has one call to make to start with none of that.
  reset_signals();
  block_signals({SIGPIPE, SIGXFSZ, SIGUSR2, SIGHUP});
  prctl(PR_SET_NAME, "bulkhead-spawn");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  BH_TRY(Cgroup::from_paths({words.begin(), divider}).join());
  lift_soft_limits();
  tzset();  // so that no keeper has to read a file to tell the time
  lock_program_pages();
  lock_own_memory();
  BH_LET(Fd children, open_signal_queue({SIGCHLD}));
  // No job may reach the agent's log, as it would by --output=/dev/stdout.
  dup2(STDIN_FILENO, STDOUT_FILENO);
  dup2(STDIN_FILENO, STDERR_FILENO);
  Spawner(std::move(agent), std::move(children), Cgroup::from_paths({divider + 1, words.end()}))
      .run();
  return {};
}

}  // namespace
}  // namespace bulkhead::node::inline keeper

int main(int argc, char** argv) {
  using namespace bulkhead::node;
  if (argc == 1 && std::string_view(argv[0]) == kPmixServerName) run_pmix_server();
  if (argc == 2 && argv[1] == kGpuProbeOption) return print_gpus();
  const auto outcome = serve({argv + 1, argv + argc});
  if (!outcome) fprintf(stderr, "bulkhead-keeper: %s\n", outcome.error().message.c_str());
  return outcome ? 0 : 1;
}
