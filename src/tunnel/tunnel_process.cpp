#include "tunnel/tunnel_process.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "api/session/job_watch.h"
#include "wire/codec.h"
#include "wire/unix_socket.h"

namespace bulkhead::tunnel {
namespace {

// The nodes share this, so that a stalled reader of a wide step holds little more than of one node.
constexpr size_t kAllWindows = size_t{16} << 20;
constexpr size_t kSmallestWindow = size_t{32} << 10;
constexpr std::chrono::seconds kLeavingTime(2);

class CommandEnds {
 public:
  CommandEnds(const StatePaths& paths, AttemptId attempt, Fd command, std::vector<RemoteCall> calls,
              std::chrono::seconds patience)
      : command_(std::move(command)), job_(paths, attempt) {
    const size_t window =
        std::clamp<size_t>(kAllWindows / calls.size(), kSmallestWindow, kLargestWindow);
    for (RemoteCall& call : calls)
      ends_.emplace_back(paths, command_, std::move(call), window, patience);
  }

  void run() {
    while (wait_once()) {
    }
    command_.flush_until(kNever);
  }

 private:
  bool wait_once() {
    PollSet set;
    Instant due = kNever;
    bool misses_a_node = false;
    for (CommandEnd& end : ends_) {
      if (job_.news().is_cut_short) end.hurry();
      due = std::min(due, end.watch(set));
      misses_a_node |= end.is_out_of_reach();
    }
    ends_.remove_if([](const CommandEnd& end) { return end.is_over(); });
    if (ends_.empty()) return false;
    if (misses_a_node && !job_.news().is_cut_short) due = std::min(due, job_.watch(set));
    // Last, since it may take descriptors away from under the other handlers.
    const bool has_more = command_.flush() && command_.unsent_bytes() > 0;
    if (command_is_there_)
      set.add(command_.fd(), POLLIN | (has_more ? POLLOUT : 0), [this] { hear_command(); });
    set.wait(due);
    return true;
  }

  void hear_command() {
    command_is_there_ = command_.fill();
    while (const auto frame = command_.take()) {
      const auto message = decode<TunnelProcessMessage>(frame->payload);
      if (!message) continue;
      for (CommandEnd& end : ends_) {
        if (std::holds_alternative<WindUp>(message->body)) end.wind_up();
        if (std::holds_alternative<Hurry>(message->body)) end.hurry();
      }
    }
    if (command_is_there_) return;
    for (CommandEnd& end : ends_) end.abandon();
  }

  Channel command_;
  bool command_is_there_ = true;
  api::JobWatch job_;
  std::list<CommandEnd> ends_;
};

// No terminal's signal may reach it, and no reader of the command's output may wait for it.
void detach(int command, const std::vector<RemoteCall>& calls) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setsid();
  prctl(PR_SET_NAME, "bulkhead-carry");
  std::vector<int> kept{command};
  for (const RemoteCall& call : calls) {
    for (const Fd& descriptor : call.descriptors) kept.push_back(descriptor.get());
  }
  close_all_except(std::move(kept));
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(fd);
  ensure_standard_streams();
}

}  // namespace

Result<std::unique_ptr<TunnelProcess>> TunnelProcess::start(const StatePaths& paths,
                                                            AttemptId attempt,
                                                            std::vector<RemoteCall> calls,
                                                            std::chrono::seconds patience) {
  BH_LET(auto ends, make_socket_pair());
  const pid_t pid = fork();
  if (pid < 0) return fail_errno("cannot start a process to reach other hosts");
  if (pid > 0) return std::make_unique<TunnelProcess>(pid, std::move(ends.first));
  detach(ends.second.get(), calls);
  CommandEnds command_ends(paths, attempt, std::move(ends.second), std::move(calls), patience);
  command_ends.run();
  _exit(0);
}

// Waiting keeps it from counting as a job's leftover. It stays longer only to reach a lost node.
TunnelProcess::~TunnelProcess() {
  shutdown(fd(), SHUT_WR);
  const Instant deadline = SteadyClock::now() + kLeavingTime;
  while (!has_ended() && SteadyClock::now() < deadline) {
    PollSet set;
    set.add(fd(), POLLIN, [this] { hear(); });
    set.wait(deadline);
  }
}

void TunnelProcess::tell(const TunnelProcessMessage& message) {
  connection_.queue(encode(message));
  connection_.flush();
}

std::vector<TunnelProcessMessage> TunnelProcess::hear() {
  std::vector<TunnelProcessMessage> messages;
  const bool is_open = connection_.fill();
  while (const auto frame = connection_.take()) {
    if (auto message = decode<TunnelProcessMessage>(frame->payload))
      messages.push_back(std::move(*message));
  }
  if (is_open || has_ended()) return messages;
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  if (status != 0)
    messages.emplace_back().body.emplace<TunnelLost>().explanation =
        "the process that reaches other hosts was killed";
  return messages;
}

}  // namespace bulkhead::tunnel
