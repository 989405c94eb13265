#include "node/agent/keeper_pool.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/run_program.h"
#include "io/log.h"
#include "wire/codec.h"
#include "wire/unix_socket.h"

namespace bulkhead::node::inline agent {

KeeperPool::KeeperPool(EventLoop& loop, const NodeTree& tree)
    : loop_(loop), command_{program_directory() + "/bulkhead-keeper"}, dismissal_(loop) {
  for (std::string& path : tree.system.paths()) command_.push_back(std::move(path));
  command_.emplace_back("--");
  for (std::string& path : tree.jobs.paths()) command_.push_back(std::move(path));
}

Result<> KeeperPool::start() {
  if (spawner_) return {};
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
  BH_LET(auto sockets, make_socket_pair());
  const auto let_go = [] {
    [[maybe_unused]] const int failed = chdir("/");
    close_all_except({});
  };
  const Result<pid_t> pid =
      start_program({.words = command_,
                     .streams = {sockets.second.get(), STDOUT_FILENO, STDERR_FILENO},
                     .prepare = let_go});
  if (!pid) return system_failure(pid.error().system_code, "cannot start " + command_[0]);
  spawner_pid_ = *pid;
  spawner_ = std::make_unique<Link>(loop_, std::move(sockets.first));
  spawner_->start([](const Frame&) {},
                  [this] {
                    log(Severity::kWarning, "the spawner, process {}, has ended", spawner_pid_);
                    spawner_.reset();
                  });
  return {};
}

Result<std::unique_ptr<Link>> KeeperPool::take() {
  const Instant now = SteadyClock::now();
  recent_takes_.push_back(now);
  while (recent_takes_.size() > kTakesInDemand ||
         recent_takes_.front() < now - std::chrono::seconds(1)) {
    recent_takes_.pop_front();
  }
  if (!idle_.empty()) {
    std::unique_ptr<Link> keeper = std::move(idle_.back().link);
    idle_.pop_back();
    return keeper;
  }
  BH_TRY(start());
  BH_LET(auto sockets, make_socket_pair());
  std::vector<Fd> far_end;
  far_end.push_back(std::move(sockets.second));
  spawner_->send("", std::move(far_end));
  return std::make_unique<Link>(loop_, std::move(sockets.first));
}

Result<> KeeperPool::start_node_end(const NodeEndStart& order, Fd listener) {
  BH_TRY(start());
  std::vector<Fd> descriptors;
  descriptors.push_back(std::move(listener));
  spawner_->send(encode(order), std::move(descriptors));
  return {};
}

void KeeperPool::put_back(std::unique_ptr<Link> keeper) {
  keeper->start([](const Frame&) {},
                [this, gone = keeper.get()] {
                  std::erase_if(idle_, [&](const Idle& idle) { return idle.link.get() == gone; });
                });
  if (idle_.empty()) dismissal_.after(kIdleFor, [this] { dismiss_idle(); });
  idle_.push_back({std::move(keeper), SteadyClock::now()});
}

void KeeperPool::dismiss_idle() {
  const Instant stale = SteadyClock::now() - kIdleFor / 2;
  while (!idle_.empty() && idle_.front().since < stale) idle_.pop_front();
  if (!idle_.empty()) dismissal_.after(kIdleFor / 2, [this] { dismiss_idle(); });
}

}  // namespace bulkhead::node::inline agent
