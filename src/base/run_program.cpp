#include "base/run_program.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/fd.h"
#include "base/poll_set.h"
#include "base/signals.h"

namespace bulkhead::inline base {
namespace {

constexpr size_t kLargestOutput = size_t{4} << 20;

// The caller may have threads, so the child allocates nothing. Unless it may stall, it borrows the
// caller's memory, which spares a large daemon the copy, and leaves its errno in `failure`.
[[gnu::noinline]] pid_t fork_and_exec(const ProgramStart& start, const char* path,
                                      char* const* words, char* const* variables,
                                      volatile int* failure) {
  const pid_t pid = start.may_stall ? fork() : vfork();
  if (pid != 0) return pid;
  for (int stream = 0; stream < 3; ++stream) {
    const int source = start.streams[stream];
    dup2(source == kDevNull ? open("/dev/null", O_RDWR | O_CLOEXEC) : source, stream);
  }
  if (!start.blocks_signals) reset_signals();
  start.prepare();
  execve(path, words, variables);
  const char code = static_cast<char>(errno);
  *failure = errno;
  [[maybe_unused]] const ssize_t written = write(start.exec_error, &code, 1);
  _exit(kCannotRun);
}

void prepare_to_be_awaited() {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // A terminal must not stop it for writing from a process group of its own.
  signal(SIGTTOU, SIG_IGN);
}

// False once there is nothing to read for now.
bool read_some(Fd& pipe, std::string& output) {
  char block[16384];
  const ssize_t count = read(pipe.get(), block, sizeof block);
  if (count == 0) pipe.reset();
  if (count > 0 && output.size() < kLargestOutput) output.append(block, count);
  return count > 0 && output.size() < kLargestOutput;
}

Result<ProgramEnd> start_and_wait(const ProgramCall& call) {
  BH_LET(const Fd children, open_signal_queue({SIGCHLD}));
  BH_LET(Pipe output, make_pipe());
  BH_LET(Pipe exec_error, make_pipe());
  ProgramStart start{.words = call.arguments.empty() ? std::vector{call.path} : call.arguments,
                     .environment = call.environment,
                     .streams = {kDevNull, STDOUT_FILENO, STDERR_FILENO},
                     .prepare = prepare_to_be_awaited,
                     .path = call.path,
                     .may_stall = true,
                     .exec_error = exec_error.write_end.get()};
  if (call.output == ProgramOutput::kCaptured) start.streams[1] = output.write_end.get();
  if (call.output == ProgramOutput::kDropped) start.streams.fill(kDevNull);
  BH_LET(const pid_t pid, start_program(start));
  setpgid(pid, pid);
  output.write_end.reset();
  set_nonblocking(output.read_end.get());
  set_nonblocking(exec_error.read_end.get());

  const Instant deadline = call.limit.count() == 0 ? kNever : SteadyClock::now() + call.limit;
  ProgramEnd end;
  while (!end.was_killed && !child_has_ended(pid)) {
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

Result<pid_t> start_program(const ProgramStart& start) {
  const std::string& path = start.path.empty() ? start.words[0] : start.path;
  // No handler of the caller's must run in the child.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  volatile int failure = 0;
  const pid_t pid = fork_and_exec(start, path.c_str(), c_strings(start.words).data(),
                                  c_strings(start.environment).data(), &failure);
  if (pid < 0) failure = errno;
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (failure == 0) return pid;
  if (pid > 0) waitpid(pid, nullptr, 0);
  return system_failure(failure, "cannot run " + path);
}

bool child_has_ended(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

Error replace_process(const std::vector<std::string>& command, const Environment& environment) {
  execvpe(command[0].c_str(), c_strings(command).data(), c_strings(environment).data());
  return fail_errno("cannot run {}", command[0]).value();
}

Result<ProgramEnd> run_program(const ProgramCall& call) {
  sigset_t before;
  sigprocmask(SIG_SETMASK, nullptr, &before);
  Result<ProgramEnd> end = start_and_wait(call);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return end;
}

}  // namespace bulkhead::inline base
