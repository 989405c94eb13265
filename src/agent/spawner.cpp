#include "agent/spawner.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "io/log.h"
#include "wire/unix_socket.h"

namespace bulkhead {

Spawner::Spawner(EventLoop& loop, const NodeTree& tree)
    : loop_(loop), command_{program_directory() + "/bulkhead-keeper"} {
  for (std::string& path : tree.system.paths()) command_.push_back(std::move(path));
  command_.emplace_back("--");
  for (std::string& path : tree.jobs.paths()) command_.push_back(std::move(path));
}

Result<> Spawner::start() {
  if (link_) return {};
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
  BH_LET(auto sockets, make_socket_pair());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, sockets.second.get(), STDIN_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, "/");
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  const int code = posix_spawn(&pid_, command_[0].c_str(), &actions, nullptr,
                               c_strings(command_).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) return system_failure(code, "cannot start " + command_[0]);
  link_ = std::make_unique<Link>(loop_, std::move(sockets.first));
  link_->start([](const Frame&) {},
               [this] {
                 log(Severity::kWarning, "the spawner, process {}, has ended", pid_);
                 link_.reset();
               });
  return {};
}

Result<Fd> Spawner::spawn(Fd entry) {
  BH_TRY(start());
  BH_LET(auto sockets, make_socket_pair());
  std::vector<Fd> descriptors;
  descriptors.push_back(std::move(entry));
  descriptors.push_back(std::move(sockets.second));
  link_->send("", std::move(descriptors));
  return std::move(sockets.first);
}

}  // namespace bulkhead
