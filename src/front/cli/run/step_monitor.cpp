#include "front/cli/run/step_monitor.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/signals.h"
#include "front/cli/run/terminal.h"
#include "front/console/console.h"
#include "wire/codec.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr std::chrono::seconds kSecondInterruptWithin(1);
constexpr std::chrono::seconds kTerminationGrace(3);
// In some programs no rank calls MPI_Finalize, and all exit at about the same time.
constexpr std::chrono::seconds kUnfinalizedPatience(10);

std::string describe_status(int status) {
  if (WIFEXITED(status)) return format("Exited with exit code {}", WEXITSTATUS(status));
  return format("{}{}", strsignal(WTERMSIG(status)), WCOREDUMP(status) ? " (core dumped)" : "");
}

bool was_stopped(const Outcome& outcome) {
  return outcome.state == JobState::kCancelled || outcome.state == JobState::kTimeout;
}

}  // namespace

Result<StepMonitor> StepMonitor::make(const Step& step, api::StepOptions options) {
  StepMonitor monitor;
  monitor.job_ = step.attempt.job;
  monitor.step_name_ = format("{}.{}", step.attempt.job, step_name(step.id));
  std::vector<int> signals =
      without_ignored({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM});
  // After "bg", the loop must wake to see that the terminal is no longer its to read.
  signals.push_back(SIGCONT);
  if (options.terminal) signals.insert(signals.end(), {SIGWINCH, SIGTSTP});
  monitor.options_ = std::move(options);
  signal(SIGPIPE, SIG_IGN);
  BH_LET(monitor.signals_, open_signal_queue(signals));
  return monitor;
}

void StepMonitor::add_node(std::string name, const std::vector<uint32_t>& tasks, Fd control) {
  states_.note_start(tasks);
  nodes_.push_back({nodes_.size(), std::move(name), Channel(std::move(control))});
}

int StepMonitor::run(JointStreams& streams, MpiCoordinator& mpi) {
  while (true) {
    const bool all_over = std::ranges::all_of(nodes_, &Node::is_over);
    if (all_over) streams.end_when_dry();
    PollSet set;
    const Instant look_again = streams.watch(set);
    if (all_over && (streams.done() || interrupt_was_sent_)) break;
    for (Node& node : nodes_) watch(set, node, streams, mpi);
    set.add(signals_.get(), POLLIN, [this] { take_signals(); });
    if (all_over) wait_ends_ = kNever;
    set.wait(std::min({look_again, kill_at_, signal_grace_ends_, wait_ends_, mpi_patience_ends_}));
    act_on(mpi.verdict());
    if (SteadyClock::now() >= wait_ends_) {
      print_message(
          format("First task exited {}s ago", std::exchange(options_.wait_seconds, 0).value_or(0)));
      states_.tell(step_name_);
      print_message("Terminating StepId=" + step_name_);
      tell_of_abort();
      kill_at_ = std::exchange(wait_ends_, kNever);
    }
    if (SteadyClock::now() < std::min(kill_at_, signal_grace_ends_)) continue;
    kill_at_ = signal_grace_ends_ = kNever;
    signal_tasks(SIGKILL, true);
    streams.hurry();
    if (all_over) break;
  }
  RawTerminal::restore();
  streams.dismiss_viewers();
  int status = 0;
  for (const Node& node : nodes_) status = std::max(status, report(node));
  if (status == 0) status = mpi_status_.value_or(0);
  if (const int code = streams.write_error()) {
    print_error("cannot write the step's output: {}", strerror(code));
    status = std::max(status, 1);
  }
  return status;
}

std::optional<std::string> StepMonitor::lost_node() const {
  const auto lost = std::ranges::find_if(nodes_, [](const Node& node) { return !node.outcome; });
  return lost != nodes_.end() ? std::optional(lost->name) : std::nullopt;
}

void StepMonitor::watch(PollSet& set, Node& node, JointStreams& streams, MpiCoordinator& mpi) {
  if (node.is_over) return;
  // One message at a time, so that a signal need not wait behind all of a barrier's data.
  bool is_open = node.control.flush();
  while (is_open && node.control.unsent_bytes() == 0) {
    const auto message = mpi.take_for(node.index);
    if (!message) break;
    node.control.queue(*message);
    is_open = node.control.flush();
  }
  set.add(node.control.fd(), POLLIN | (is_open && node.control.unsent_bytes() > 0 ? POLLOUT : 0),
          [this, &node, &streams, &mpi] { hear(node, streams, mpi); });
}

void StepMonitor::hear(Node& node, JointStreams& streams, MpiCoordinator& mpi) {
  node.is_over = !node.control.fill();
  while (auto frame = node.control.take()) {
    auto message = decode<StepControl>(frame->payload);
    if (!message || node.outcome) continue;
    if (const auto* over = std::get_if<StepOver>(&message->body)) {
      for (const std::string& notice : over->notices) print_message(notice);
      node.outcome = over->outcome;
      if (was_stopped(over->outcome)) tell_of_abort();
      node.is_over = true;
    }
    if (const auto* notice = std::get_if<StepNotice>(&message->body)) print_message(notice->text);
    if (const auto* exited = std::get_if<TaskExited>(&message->body)) {
      mpi.note_exit(exited->task, exited->wait_status);
      note_exit(node, *exited);
    }
    if (std::holds_alternative<StepStopping>(message->body)) note_stopping();
    if (const auto* stopped = std::get_if<TaskStopped>(&message->body)) {
      print_message(format("task:{}, host:{}, pid:{}, executable:{}", stopped->task, node.name,
                           stopped->pid, stopped->program));
    }
    if (auto* exchange = std::get_if<MpiExchange>(&message->body))
      mpi.hear(node.index, std::move(*exchange));
    if (std::holds_alternative<NewViewer>(message->body) && frame->descriptors.size() == 1)
      streams.add_viewer(node.index, std::move(frame->descriptors[0]));
  }
  if (!node.is_over) return;
  mpi.note_end_of(node.index);
  // The tasks on the other nodes may be waiting for this one's.
  if ((!node.outcome || node.started_no_task()) && !std::ranges::all_of(nodes_, &Node::is_over))
    terminate();
}

void StepMonitor::act_on(const std::optional<MpiVerdict>& verdict) {
  const Instant now = SteadyClock::now();
  const Instant patience_ends = std::exchange(mpi_patience_ends_, kNever);
  if (!verdict || is_terminating_ || std::min(kill_at_, signal_grace_ends_) != kNever) return;
  if (verdict->can_wait && now < patience_ends) {
    mpi_patience_ends_ = std::min(patience_ends, now + kUnfinalizedPatience);
    return;
  }
  print_error("{}", verdict->cause);
  mpi_status_ = verdict->status;
  terminate();
}

void StepMonitor::terminate() {
  if (std::exchange(is_terminating_, true)) return;
  print_message("Terminating StepId=" + step_name_);
  signal_tasks(SIGTERM, false);
  kill_at_ = std::min(kill_at_, SteadyClock::now() + kTerminationGrace);
}

void StepMonitor::note_exit(Node& node, const TaskExited& exited) {
  states_.note_exit(exited.task, exited.wait_status);
  if (options_.is_verbose) {
    print_message(
        format("Received task exit notification for 1 task of StepId={} (status={:#06x}).",
               step_name_, exited.wait_status));
  }
  if (const std::chrono::seconds wait(options_.wait_seconds.value_or(0)); wait.count() != 0)
    wait_ends_ = std::min(wait_ends_, SteadyClock::now() + wait);
  if (exited.wait_status == 0) return node.completed.push_back(exited.task);
  node.failures[exited.wait_status].push_back(exited.task);
  if (options_.kill_on_bad_exit == true) terminate();
}

void StepMonitor::take_signals() {
  SignalOrigin origin;
  while (const auto number = take_signal(signals_.get(), &origin)) {
    // A keeper sends its job's id along. That job's tasks get the signal from their own keepers.
    if (origin.value == static_cast<int>(job_)) continue;
    if (*number == SIGINT) {
      interrupt();
    } else if (*number == SIGWINCH || *number == SIGTSTP) {
      if (*number == SIGTSTP) RawTerminal::pause();
      tell_nodes({terminal_size()});
    } else if (*number == SIGTERM || *number == SIGHUP || *number == SIGQUIT) {
      pass_on_ending(*number);
    } else if (*number != SIGCONT) {
      signal_tasks(*number, false);
    }
  }
}

// A cancelled job's script often passes its TERM on to srun. The tasks have had their own then, and
// keep all of KillWait to save their work.
void StepMonitor::pass_on_ending(int signal) {
  print_message("forcing job termination");
  tell_of_abort();
  if (!is_stopping_) signal_tasks(signal, true);
  const std::chrono::seconds kill_wait(is_stopping_ ? options_.kill_wait_seconds : 0);
  signal_grace_ends_ =
      std::min(signal_grace_ends_, SteadyClock::now() + kill_wait + kTerminationGrace);
}

void StepMonitor::note_stopping() {
  if (std::exchange(is_stopping_, true)) return;
  tell_of_abort();
  // The script's TERM has overtaken this news.
  if (signal_grace_ends_ != kNever)
    signal_grace_ends_ += std::chrono::seconds(options_.kill_wait_seconds);
}

void StepMonitor::tell_of_abort() {
  constexpr uint64_t kSlurmsMargin = 2;
  if (std::exchange(has_told_of_abort_, true) || options_.is_quiet) return;
  print_message(format("Job step aborted: Waiting up to {} seconds for job step to finish.",
                       options_.kill_wait_seconds + kSlurmsMargin));
}

// As in Slurm, one Ctrl-C only asks, and a second goes to the tasks and ends the step. A third cuts
// their grace short.
void StepMonitor::interrupt() {
  const Instant now = SteadyClock::now();
  if (interrupt_was_sent_) {
    kill_at_ = now;
    return;
  }
  const bool is_first = now - std::exchange(last_interrupt_, now) > kSecondInterruptWithin &&
                        !options_.quits_on_interrupt;
  if (is_first && !options_.forwards_interrupt) {
    print_message("interrupt (one more within 1 sec to abort)");
    return states_.tell(step_name_);
  }
  print_message("sending Ctrl-C to StepId=" + step_name_);
  signal_tasks(SIGINT, !is_first);
  if (is_first) return;
  interrupt_was_sent_ = true;
  print_message("forcing job termination");
  tell_of_abort();
  kill_at_ = std::min(kill_at_, now + kTerminationGrace);
}

void StepMonitor::tell_nodes(const StepControl& message) {
  for (Node& node : nodes_) {
    node.control.queue(encode(message));
    node.control.flush();
  }
}

int StepMonitor::report(const Node& node) const {
  if (!node.outcome) {
    print_error("Node failure on {}", node.name);
    return 1;
  }
  const Outcome& outcome = *node.outcome;
  if (options_.is_verbose && !node.completed.empty())
    print_message(format("{}: {}: Completed", node.name, name_tasks(node.completed)));
  if (was_stopped(outcome)) {
    print_error("*** STEP {} ON {} CANCELLED AT {}{} ***", step_name_, node.name,
                format_timestamp(unix_now()), reason_for_stop(outcome));
  }
  const bool lacked_memory = outcome.state == JobState::kOutOfMemory;
  const bool unstarted = outcome.cause == Cause::kLaunchFailure;
  if (node.started_no_task() && nodes_.size() > 1) {
    print_error("Task launch for StepId={} failed on node {}: {}", step_name_, node.name,
                outcome.explanation);
  } else if (unstarted) {
    print_error("{}", outcome.explanation);
  }
  int status = 0;
  for (const auto& [wait_status, tasks] : node.failures) {
    const bool was_victim = lacked_memory && shell_status_of(wait_status) == 128 + SIGKILL;
    print_error("{}: {}: {}", node.name, name_tasks(tasks),
                was_victim ? "Out Of Memory" : describe_status(wait_status));
    status = std::max(status, mpi_status_.value_or(shell_status_of(wait_status)));
  }
  if (!unstarted && !outcome.explanation.empty()) print_message(outcome.explanation);
  if (lacked_memory || outcome.state == JobState::kNodeFail) return 1;  // as Slurm's srun does
  // A step can fail without a task's word: it never started, or its helper was killed too.
  return status != 0 ? status : shell_status(outcome);
}

}  // namespace bulkhead::front::inline cli
