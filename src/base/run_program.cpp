#include "base/run_program.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/fd.h"
#include "base/poll_set.h"
#include "base/signals.h"

namespace bulkhead {
namespace {

constexpr size_t kLargestOutput = size_t{4} << 20;

[[noreturn]] void become_program(const ProgramCall& call, int output, int exec_error) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(nothing, STDIN_FILENO);
  if (call.output == ProgramOutput::kCaptured) dup2(output, STDOUT_FILENO);
  if (call.output == ProgramOutput::kDropped) {
    dup2(nothing, STDOUT_FILENO);
    dup2(nothing, STDERR_FILENO);
  }
  reset_signals();
  // A terminal must not stop it for writing from a process group of its own.
  signal(SIGTTOU, SIG_IGN);
  const std::vector<std::string> words =
      call.arguments.empty() ? std::vector{call.path} : call.arguments;
  execve(call.path.c_str(), c_strings(words).data(), c_strings(call.environment).data());
  const char code = static_cast<char>(errno);
  _exit(write_all(exec_error, {&code, 1}) ? 127 : 126);
}

// False once there is nothing to read for now.
bool read_some(Fd& pipe, std::string& output) {
  char block[16384];
  const ssize_t count = read(pipe.get(), block, sizeof block);
  if (count == 0) pipe.reset();
  if (count > 0 && output.size() < kLargestOutput) output.append(block, count);
  return count > 0 && output.size() < kLargestOutput;
}

// It stays a zombie, so that its process group keeps its number.
bool has_ended(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

Result<ProgramEnd> start_and_wait(const ProgramCall& call) {
  BH_LET(const Fd children, open_signal_queue({SIGCHLD}));
  BH_LET(Pipe output, make_pipe());
  BH_LET(Pipe exec_error, make_pipe());
  const pid_t pid = fork();
  if (pid < 0) return fail_errno("cannot run {}", call.path);
  if (pid == 0) become_program(call, output.write_end.get(), exec_error.write_end.get());
  setpgid(pid, pid);
  output.write_end.reset();
  set_nonblocking(output.read_end.get());
  set_nonblocking(exec_error.read_end.get());

  const Instant deadline = call.limit.count() == 0 ? kNever : SteadyClock::now() + call.limit;
  ProgramEnd end;
  while (!end.was_killed && !has_ended(pid)) {
    PollSet set;
    set.add(children.get(), POLLIN, [&] { take_signal(children.get()); });
    set.add(output.read_end.get(), POLLIN, [&] { read_some(output.read_end, end.output); });
    set.add(call.interrupt, POLLIN, [&] { end.was_killed = true; });
    if (call.also_watch) call.also_watch(set);
    set.wait(deadline);
    end.was_killed |= SteadyClock::now() >= deadline;
  }
  if (end.was_killed || !call.spares_group) kill(-pid, SIGKILL);
  kill(pid, SIGKILL);
  waitpid(pid, &end.wait_status, 0);
  while (read_some(output.read_end, end.output)) {
  }
  unsigned char code = 0;
  if (read(exec_error.read_end.get(), &code, 1) == 1)
    return system_failure(code, "cannot run " + call.path);
  return end;
}

}  // namespace

Result<ProgramEnd> run_program(const ProgramCall& call) {
  sigset_t before;
  sigprocmask(SIG_SETMASK, nullptr, &before);
  Result<ProgramEnd> end = start_and_wait(call);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return end;
}

}  // namespace bulkhead
