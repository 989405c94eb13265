#include "control/server/await_program.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "base/run_program.h"
#include "base/signals.h"

namespace bulkhead::control::inline server {

Result<> await_program(pid_t pid, const std::string& program, const std::atomic<bool>& is_stopping,
                       ProgramPatience patience) {
  constexpr std::chrono::milliseconds kLongestPause(50);
  const Instant began = SteadyClock::now();
  while (!child_has_ended(pid) && !is_stopping && SteadyClock::now() < patience.give_up) {
    std::this_thread::sleep_for(std::clamp<SteadyClock::duration>(
        (SteadyClock::now() - began) / 8, std::chrono::milliseconds(1), kLongestPause));
  }
  const bool is_late = !child_has_ended(pid);
  if (is_late || !patience.spares_group) kill(-pid, SIGKILL);
  if (is_late) kill(pid, SIGKILL);
  int status = 0;
  waitpid(pid, &status, 0);
  if (is_late) return fail("{} took too long", program);
  if (status != 0) return fail("{} ended with status {}", program, shell_status_of(status));
  return {};
}

}  // namespace bulkhead::control::inline server
