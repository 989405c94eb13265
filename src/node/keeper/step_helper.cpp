#include "node/keeper/step_helper.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <map>

#include "base/signals.h"
#include "base/text.h"
#include "node/contain/processes.h"
#include "node/keeper/site_scripts.h"
#include "node/keeper/task.h"
#include "node/keeper/task_places.h"
#include "node/keeper/task_streams.h"
#include "wire/channel.h"
#include "wire/codec.h"

namespace bulkhead::node::inline keeper {
namespace {

constexpr int kMostKillRounds = 200;  // what outlasts these is left to the keeper
constexpr std::chrono::milliseconds kStrayPause(5);
constexpr size_t kMostViewers = 16;
constexpr size_t kMostUnsentToSrun = size_t{1} << 20;  // beyond it, the ranks' requests wait
constexpr std::chrono::seconds kPmixServerPatience(30);

class StepHelper {
 public:
  StepHelper(const StepLaunch& launch, const StepTasks& tasks) : launch_(launch), tasks_(tasks) {}

  Result<> run(const WorkingDirectory& directory) {
    streams_.tell_user(directory.complaint);
    if (launch_.request.log != HelperLog::kErrors) introduce(directory);
    BH_LET(children_, open_signal_queue({SIGCHLD}));
    BH_TRY(mpi_.open());
    BH_TRY(start_tasks());
    sigset_t pending;
    sigpending(&pending);
    if (sigismember(&pending, SIGTERM) == 1) signal_tasks({SIGTERM});
    while (!running_.empty() || !epilogs_.empty()) wait_once(kNever);
    mpi_.close();
    const Instant give_up = SteadyClock::now() + kPmixServerPatience;
    while (mpi_.has_server() && SteadyClock::now() < give_up) wait_once(give_up);
    kill_strays();
    mpi_.remove_files();
    (void)write_all(launch_.report, framed(encode(report_)));
    streams_.end_when_dry();
    while (wait_once(kNever)) {
    }
    for (Peer& viewer : viewers_) viewer.channel.flush();
    streams_.audience().dismiss();
    return {};
  }

 private:
  struct Peer {
    Channel channel;
    bool is_there = true;
  };

  // What sattach has typed and a task has yet to take.
  struct Typed {
    Fd input;
    std::string bytes;
  };

  // For --slurmd-debug.
  void log(const std::string& text) {
    if (launch_.request.log == HelperLog::kErrors) return;
    streams_.tell_user(format("[{}] {}\n", format_timestamp(unix_now()), printable(text)));
  }

  void introduce(const WorkingDirectory& directory) {
    const bool is_detailed = launch_.request.log == HelperLog::kDebug;
    log(format("debug levels are stderr='{}'", is_detailed ? "debug" : "verbose"));
    if (is_detailed) {
      log(format("debug:  the step's helper is process {}, of uid {}, in {}", getpid(), getuid(),
                 directory.path));
    }
    log(format("starting {} tasks", tasks_.numbers().size()));
  }

  Result<> start_tasks() {
    for (uint32_t local = 0; local < tasks_.numbers().size(); ++local) {
      const uint32_t task = tasks_.numbers()[local];
      BH_LET(const auto streams, streams_.open(task));
      BH_LET(const MpiAccess mpi, mpi_.admit());
      const pid_t pid = fork();
      if (pid < 0) return fail_errno("cannot start task {}", task);
      if (pid == 0) tasks_.run(local, streams, mpi);
      // The leader of a process group could not start a session.
      if (!tasks_.has_terminal(task)) setpgid(pid, pid);
      running_[pid] = local;
      log(format("task {} ({}) started", task, pid));
      if (local < launch_.slots.size()) launch_.slots[local].pid = pid;
    }
    close(launch_.input);
    return {};
  }

  // Returns whether something is still to be sent.
  bool watch(PollSet& set, Peer& peer) {
    if (!peer.is_there) return false;
    const bool has_news = peer.channel.flush() && peer.channel.unsent_bytes() > 0;
    set.add(peer.channel.fd(), POLLIN | (has_news ? POLLOUT : 0), [this, &peer] { hear(peer); });
    return has_news;
  }

  // False once the tasks have ended and everything about them has been sent.
  bool wait_once(Instant deadline) {
    PollSet set;
    streams_.watch(set);
    const bool has_news = watch(set, srun_);
    if (deadline == kNever && running_.empty() && epilogs_.empty() && !has_news && streams_.done())
      return false;
    deadline =
        std::min(deadline, mpi_.watch(set, srun_.channel.unsent_bytes() < kMostUnsentToSrun));
    set.add(children_.get(), POLLIN, [this] { reap(); });
    watch(set, keeper_);
    viewers_.remove_if([](const Peer& viewer) { return !viewer.is_there; });
    std::erase_if(typed_, [](const auto& entry) { return entry.second.bytes.empty(); });
    for (auto& entry : typed_)
      set.add(entry.second.input.get(), POLLOUT, [&entry] { pass_on(entry.second); });
    for (Peer& viewer : viewers_) {
      if (typed_.empty()) watch(set, viewer);
    }
    set.wait(deadline);
    return true;
  }

  // Returns whether any child is left.
  bool reap() {
    while (take_signal(children_.get())) {
    }
    int status = 0;
    pid_t pid = 0;
    rusage used{};
    while ((pid = wait4(-1, &status, WNOHANG, &used)) > 0) {
      if (WIFSTOPPED(status)) {
        leave_to_debugger(pid, WSTOPSIG(status));
        continue;
      }
      if (const auto epilog = epilogs_.extract(pid); epilog && status != 0) {
        streams_.tell_user(streams_.label_of(epilog.mapped()) +
                           task_epilog_failure(shell_status_of(status)));
      }
      mpi_.note_exit(pid);
      const auto task = running_.extract(pid);
      if (!task) continue;
      if (!launch_.slots.empty()) launch_.slots[task.mapped()].note_exit(used);
      note_exit(pid, task.mapped(), status);
    }
    return pid == 0;
  }

  // Only a traced task's stop is reported. It gets SIGTRAP when its program has been loaded.
  void leave_to_debugger(pid_t pid, int signal) {
    if (!launch_.request.awaits_debugger) {
      // It has asked to be traced, and would otherwise slip out of a suspension.
      ptrace(PTRACE_DETACH, pid, nullptr, long{signal == SIGTRAP ? 0 : signal});
      return;
    }
    const auto task = running_.find(pid);
    const bool is_loaded = signal == SIGTRAP && task != running_.end();
    ptrace(is_loaded ? PTRACE_DETACH : PTRACE_CONT, pid, nullptr,
           long{is_loaded ? SIGSTOP : signal});
    if (!is_loaded) return;
    const uint32_t local = task->second;
    srun_.channel.queue(encode(
        StepControl{TaskStopped{tasks_.numbers()[local], pid, tasks_.command_of(local).front()}}));
  }

  void note_exit(pid_t pid, uint32_t local, int status) {
    log(format("task {} ({}) exited with status {}", tasks_.numbers()[local], pid,
               shell_status_of(status)));
    mpi_.catch_up(local);
    exits_.push_back(encode(StepControl{TaskExited{tasks_.numbers()[local], status}}));
    srun_.channel.queue(exits_.back());
    for (Peer& viewer : viewers_) viewer.channel.queue(exits_.back());
    if (shell_status_of(status) >= shell_status_of(report_.wait_status.value_or(0)))
      report_.wait_status = status;
    if (!tasks_.have_epilog()) return;
    const pid_t epilog = fork();
    if (epilog == 0) tasks_.run_epilog(local, pid);
    if (epilog > 0) epilogs_[epilog] = tasks_.numbers()[local];
  }

  void hear(Peer& peer) {
    peer.is_there = peer.channel.fill();
    while (auto frame = peer.channel.take()) {
      const auto message = decode<StepControl>(frame->payload);
      if (!message) continue;
      if (const auto* order = std::get_if<TaskSignal>(&message->body)) signal_tasks(*order);
      if (const auto* size = std::get_if<WindowSize>(&message->body))
        streams_.resize_terminal(*size);
      if (const auto* input = std::get_if<TaskInput>(&message->body)) type(*input);
      if (const auto* exchange = std::get_if<MpiExchange>(&message->body);
          exchange != nullptr && &peer == &srun_)
        mpi_.hear(*exchange);
      if (std::holds_alternative<NewViewer>(message->body)) admit(std::move(frame->descriptors));
      if (&peer == &keeper_ && (std::holds_alternative<StepNotice>(message->body) ||
                                std::holds_alternative<StepStopping>(message->body)))
        srun_.channel.queue(encode(*message));
    }
    if (&peer == &srun_ && !peer.is_there) signal_tasks({SIGKILL, true});
  }

  void admit(std::vector<Fd> sockets) {
    if (sockets.size() != 2 || viewers_.size() >= kMostViewers) return;
    Peer& viewer = viewers_.emplace_back(Peer{Channel(std::move(sockets[0]))});
    for (const std::string& exit : exits_) viewer.channel.queue(exit);
    sockets.erase(sockets.begin());
    if (goes_straight_to_srun(launch_.request, tasks_.numbers().size())) {
      srun_.channel.queue(encode(StepControl{NewViewer{}}), std::move(sockets));
    } else {
      streams_.audience().add(std::move(sockets[0]));
    }
  }

  void type(const TaskInput& input) {
    for (const auto& [pid, local] : running_) {
      const uint32_t task = tasks_.numbers()[local];
      if (input.task.value_or(task) != task) continue;
      Typed& typed = typed_[task];
      if (!typed.input) typed.input = streams_.reach_input(task, pid);
      if (typed.input) typed.bytes += input.bytes;
    }
  }

  static void pass_on(Typed& typed) {
    const ssize_t count = write(typed.input.get(), typed.bytes.data(), typed.bytes.size());
    if (count >= 0 || errno != EAGAIN) typed.bytes.erase(0, count < 0 ? typed.bytes.npos : count);
  }

  void signal_tasks(const TaskSignal& order) {
    for (const auto& [pid, local] : running_) {
      report_.cancelled |= order.cancels;
      kill(getpgid(pid) == pid ? -pid : pid, order.signal);
    }
  }

  void kill_strays() {
    if (!reap()) return;
    const std::vector<pid_t> strays = descendants_of(getpid());
    if (!strays.empty())
      report_.strays = {LeftoverKind::kProcesses, strays.size(), 0, name_processes(strays)};
    for (int round = 0; round < kMostKillRounds && reap(); ++round) {
      kill_descendants();
      wait_once(SteadyClock::now() + kStrayPause);
    }
  }

  const StepLaunch& launch_;
  const StepTasks& tasks_;
  TaskStreams streams_{launch_, tasks_};
  Peer srun_{Channel(Fd(launch_.control))};
  Peer keeper_{Channel(duplicate(launch_.report).value_or(Fd()))};
  StepMpi mpi_{launch_.request.mpi, tasks_.world(), tasks_.environment(),
               [this](MpiExchange message) {
                 srun_.channel.queue(encode(StepControl{std::move(message)}));
               }};
  std::list<Peer> viewers_;
  std::map<uint32_t, Typed> typed_;  // by task
  Fd children_;
  std::map<pid_t, uint32_t> running_;  // with their local numbers
  std::map<pid_t, uint32_t> epilogs_;  // with their tasks
  std::vector<std::string> exits_;     // encoded, for viewers that come later
  StepReport report_;
};

Result<> run_step(const JobSetting& setting, const StepLaunch& launch) {
  BH_LET(StepTasks tasks, StepTasks::plan(setting, launch));
  BH_TRY(become_owner(setting));
  umask(launch.request.process.umask);
  BH_LET(const WorkingDirectory directory, enter_directory(setting, launch.request.work_dir));
  tasks.describe_step();
  if (!directory.complaint.empty()) tasks.note_directory(directory.path);
  return StepHelper(launch, tasks).run(directory);
}

}  // namespace

void run_step_helper(const JobSetting& setting, const StepLaunch& launch) {
  close_all_except({launch.control, launch.input, launch.output, launch.errors, launch.report});
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  prctl(PR_SET_NAME, "bulkhead-step");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const Result<> outcome = run_step(setting, launch);
  if (outcome) _exit(0);
  kill_descendants();
  abandon_launch(launch.report, outcome.error());
}

}  // namespace bulkhead::node::inline keeper
