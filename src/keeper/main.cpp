// bulkhead-keeper SYSTEM_CGROUP... -- JOBS_CGROUP...: the spawner, started by an agent with a
// socket as its standard input. It stays small and single-threaded, so that a keeper costs one
// fork.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <set>

#include "base/signals.h"
#include "contain/host.h"
#include "contain/processes.h"
#include "keeper/keeper.h"
#include "wire/codec.h"
#include "wire/state_paths.h"

namespace bulkhead {
namespace {

constexpr std::chrono::seconds kFactsLifetime(1);
constexpr std::chrono::milliseconds kKillPause(10);

// The job's script and environment are read only here, so no other keeper inherits them.
[[noreturn]] void become_keeper(Fd entry, Fd socket, const NodeFacts& facts) {
  close_all_except({entry.get(), socket.get()});
  prctl(PR_SET_NAME, "bulkhead-keeper");
  Channel channel(std::move(socket));
  const auto frame = channel.receive(kNever);
  auto start = frame ? decode<KeeperStart>(frame->payload) : std::nullopt;
  if (!start || !start->launch.job.run || start->launch.job.run->shares.empty()) _exit(1);
  Uplink uplink(std::move(channel),
                StatePaths{start->state_directory}.keeper_socket(start->site.node.name),
                attempt_of(start->launch.job));
  Keeper keeper({std::move(*start), facts, false}, std::move(uplink), std::move(entry));
  keeper.run();
  _exit(0);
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
      if (frame->descriptors.size() != 2) continue;
      if (SteadyClock::now() >= facts_expiry_) {
        facts_ = NodeFacts::read(facts_.all_jobs);
        facts_expiry_ = SteadyClock::now() + kFactsLifetime;
      }
      // If this fails, the agent finds the entry unlocked and empty, and tries again.
      const pid_t pid = fork();
      if (pid == 0) {
        become_keeper(std::move(frame->descriptors[0]), std::move(frame->descriptors[1]), facts_);
      }
      if (pid > 0) keepers_.insert(pid);
    }
  }

  void reap() {
    while (take_signal(children_.get())) {
    }
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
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
  Instant facts_expiry_;
  std::set<pid_t> keepers_;
  bool has_orphans_ = false;
  std::chrono::milliseconds pause_ = kKillPause;
};

Result<> serve(const std::vector<std::string>& words) {
  const auto divider = std::find(words.begin(), words.end(), "--");
  if (divider == words.end()) return fail("this program is started by 'bulkhead agent'");
  BH_LET(Fd agent, duplicate(STDIN_FILENO));
  close(STDIN_FILENO);
  ensure_standard_streams();
  setsid();
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  prctl(PR_SET_NAME, "bulkhead-spawn");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  BH_TRY(Cgroup::from_paths({words.begin(), divider}).join());
  tzset();  // so that no keeper has to read a file to tell the time
  lock_program_pages();
  lock_own_memory();
  BH_LET(Fd children, open_signal_queue({SIGCHLD}));
  Spawner(std::move(agent), std::move(children), Cgroup::from_paths({divider + 1, words.end()}))
      .run();
  return {};
}

}  // namespace
}  // namespace bulkhead

int main(int argc, char** argv) {
  const auto outcome = bulkhead::serve({argv + 1, argv + argc});
  if (!outcome) fprintf(stderr, "bulkhead-keeper: %s\n", outcome.error().message.c_str());
  return outcome ? 0 : 1;
}
