#include "node/keeper/children.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "node/keeper/task.h"

namespace bulkhead::node::inline keeper {

bool Children::reap() {
  int status = 0;
  rusage used{};
  pid_t pid = 0;
  while ((pid = wait4(-1, &status, WNOHANG | __WALL, &used)) > 0) {
    workers_.erase(pid);
    if (const std::optional<CellId> cell = compartment_.note_exit(pid, used))
      on_exit_(*cell, status);
  }
  return may_have_any_ = pid == 0;
}

void Children::start_worker(const std::function<void()>& work) {
  const pid_t pid = fork();
  if (pid < 0) return;
  if (pid == 0) {
    close_all_except({});
    work();
    _exit(0);
  }
  workers_.insert(pid);
  compartment_.exempt(pid);
}

void Children::tell_job(const std::string& text) {
  constexpr size_t kMostWorkers = 8;  // they must not pile up behind a dead file server
  if (setting_.has_batch_step() && workers_.size() < kMostWorkers)
    start_worker([&] { write_to_job(setting_, text); });
}

Wait Children::await_workers(Instant deadline) const {
  return {[this] { return workers_.empty(); }, deadline};
}

Wait Children::end_workers() {
  constexpr std::chrono::seconds kWorkerPatience(5);  // a dead file server must not delay the end
  Wait wait = await_workers(SteadyClock::now() + kWorkerPatience);
  wait.at_deadline = [this] {
    for (const pid_t pid : std::exchange(workers_, {})) kill(pid, SIGKILL);
  };
  return wait;
}

}  // namespace bulkhead::node::inline keeper
