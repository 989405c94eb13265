#include "control/server/await_program.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "base/signals.h"

namespace bulkhead::control::inline server {

Result<> await_program(pid_t pid, const std::string& program, const std::atomic<bool>& is_stopping,
                       ProgramPatience patience) {
  constexpr std::chrono::milliseconds kLongestPause(50);
  // It stays a zombie for now, so that its process group keeps its number.
  const auto has_ended = [&] {
    siginfo_t info{};
    return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
  };
  const Instant began = SteadyClock::now();
  while (!has_ended() && !is_stopping && SteadyClock::now() < patience.give_up) {
    std::this_thread::sleep_for(std::clamp<SteadyClock::duration>(
        (SteadyClock::now() - began) / 8, std::chrono::milliseconds(1), kLongestPause));
  }
  const bool is_late = !has_ended();
  if (is_late || !patience.spares_group) kill(-pid, SIGKILL);
  if (is_late) kill(pid, SIGKILL);
  int status = 0;
  waitpid(pid, &status, 0);
  if (is_late) return fail("{} took too long", program);
  if (status != 0) return fail("{} ended with status {}", program, shell_status_of(status));
  return {};
}

}  // namespace bulkhead::control::inline server
