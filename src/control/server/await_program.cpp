#include "control/server/await_program.h"

#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "base/clock.h"
#include "base/signals.h"

namespace bulkhead::control::inline server {

Result<> await_program(pid_t pid, const std::string& program,
                       const std::atomic<bool>& is_stopping) {
  const Instant give_up = SteadyClock::now() + std::chrono::seconds(60);
  int status = 0;
  while (waitpid(pid, &status, WNOHANG) == 0) {
    if (is_stopping || SteadyClock::now() > give_up) {
      kill(-pid, SIGKILL);
      waitpid(pid, nullptr, 0);
      return fail("{} took too long", program);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (status != 0) return fail("{} ended with status {}", program, shell_status_of(status));
  return {};
}

}  // namespace bulkhead::control::inline server
