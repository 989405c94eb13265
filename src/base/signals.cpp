#include "base/signals.h"

#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/text.h"

namespace bulkhead::inline base {
namespace {

sigset_t set_of(const std::vector<int>& signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : signals) sigaddset(&set, number);
  return set;
}

}  // namespace

std::optional<int> parse_signal(std::string_view text) {
  if (const auto number = parse_number<int>(text)) {
    return *number > 0 && *number < NSIG ? number : std::nullopt;
  }
  std::string name = to_upper(text);
  if (name.starts_with("SIG")) name.erase(0, 3);
  for (int number = 1; number < NSIG; ++number) {
    const char* known = sigabbrev_np(number);
    if (known != nullptr && name == known) return number;
  }
  return std::nullopt;
}

std::vector<int> signals_of_a_parent() {
  std::vector<int> signals{SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,   SIGUSR1, SIGUSR2, SIGPIPE,
                           SIGALRM, SIGTERM, SIGXCPU, SIGVTALRM, SIGPROF, SIGIO,   SIGPWR};
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) signals.push_back(number);
  return signals;
}

void block_signals(const std::vector<int>& signals) {
  const sigset_t set = set_of(signals);
  sigprocmask(SIG_BLOCK, &set, nullptr);
}

Result<Fd> open_signal_queue(const std::vector<int>& signals) {
  block_signals(signals);
  const sigset_t set = set_of(signals);
  // With SIGCHLD ignored, as a parent may have left it, exit statuses would be thrown away.
  if (sigismember(&set, SIGCHLD) == 1) signal(SIGCHLD, SIG_DFL);
  Fd queue(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!queue) return fail_errno("cannot watch for signals");
  return queue;
}

std::optional<int> take_signal(int queue, SignalOrigin* origin) {
  signalfd_siginfo info{};
  if (read(queue, &info, sizeof info) != sizeof info) return std::nullopt;
  const bool to_leader_alone = info.ssi_signo == SIGHUP && getsid(0) == getpid();
  const bool is_a_terminals =
      info.ssi_signo == SIGINT || info.ssi_signo == SIGQUIT || info.ssi_signo == SIGHUP;
  if (origin != nullptr) {
    *origin = {info.ssi_code == SI_KERNEL && is_a_terminals && !to_leader_alone,
               info.ssi_code == SI_QUEUE ? std::optional(info.ssi_int) : std::nullopt};
  }
  return static_cast<int>(info.ssi_signo);
}

int shell_status_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void unblock_signals() {
  const sigset_t none = set_of({});
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

void reset_signals() {
  // The C library hides two signals from sigaction(), though posix_spawn() leaves them ignored.
  const std::array<uint64_t, 4> default_action{};
  for (int number = 1; number < NSIG; ++number) {
    syscall(SYS_rt_sigaction, number, default_action.data(), nullptr, NSIG / 8);
  }
  unblock_signals();
}

std::vector<int> without_ignored(std::vector<int> signals) {
  std::erase_if(signals, [](int number) {
    struct sigaction action {};
    return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
  });
  return signals;
}

}  // namespace bulkhead::inline base
