#include "keeper/step_helper.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>
#include <set>

#include "base/hostlist.h"
#include "base/signals.h"
#include "base/streams.h"
#include "base/text.h"
#include "contain/processes.h"
#include "keeper/task.h"
#include "model/file_pattern.h"
#include "model/job_environment.h"
#include "wire/channel.h"
#include "wire/codec.h"

namespace bulkhead {
namespace {

constexpr int kMostKillRounds = 200;  // what outlasts these is left to the keeper
constexpr std::chrono::milliseconds kKillPause(5);

class StepHelper {
 public:
  StepHelper(const JobSetting& setting, const StepLaunch& launch)
      : setting_(setting),
        launch_(launch),
        request_(launch.request),
        control_(Fd(launch.control)),
        output_(Fd(launch.output), !request_.unbuffered),
        errors_(Fd(launch.errors), !request_.unbuffered) {
    for (const NodeShare& share : launch.step.shares) {
      if (share.node == setting.share().node) break;
      first_task_ += share.tasks;
      ++node_index_;
    }
  }

  Result<> run() {
    BH_LET(children_, open_signal_queue({SIGCHLD}));
    BH_TRY(start_tasks());
    sigset_t pending;
    sigpending(&pending);
    if (sigismember(&pending, SIGTERM) == 1) signal_tasks({SIGTERM});
    while (!tasks_.empty()) wait_once(kNever);
    kill_strays();
    (void)write_all(launch_.report, framed(encode(report_)));
    output_.end_when_dry();
    errors_.end_when_dry();
    while (wait_once(kNever)) {
    }
    return {};
  }

 private:
  const NodeShare& share() const { return launch_.step.shares[node_index_]; }

  Environment step_environment() const {
    Environment environment = setting_.job_environment(request_.environment);
    const Step& step = launch_.step;
    overlay_variables(environment, step_variables(step, fold_hostlist(node_names(step.shares))));
    overlay_variables(environment, share_variables(share(), node_index_));
    std::vector<std::string> ranks;
    for (uint32_t i = 0; i < share().tasks; ++i) ranks.push_back(std::to_string(first_task_ + i));
    set_variable(environment, "SLURM_GTIDS", join(ranks, ","));
    set_variable(environment, "PWD", request_.work_dir);
    if (step.cpus_per_task > 1 || setting_.spec().resources.cpus_per_task != 0) {
      set_variable(environment, "SLURM_CPUS_PER_TASK", std::to_string(step.cpus_per_task));
    }
    return environment;
  }

  std::string path_for(const std::string& pattern, uint32_t task) const {
    return expand_file_pattern(pattern, request_.work_dir, setting_.job(),
                               {launch_.step.id, task, node_index_, share().node});
  }

  Result<Fd> input_for(uint32_t task) {
    if (!request_.streams.input.empty()) return open_input(path_for(request_.streams.input, task));
    if (request_.input_task.value_or(task) != task) return open_input("/dev/null");
    if (share().tasks == 1 || request_.input_task) return duplicate(launch_.input);
    BH_LET(Pipe pipe, make_pipe());
    if (!input_) {
      BH_LET(Fd source, duplicate(launch_.input));
      input_.emplace(std::move(source));
    }
    input_->add_sink(std::move(pipe.write_end));
    return std::move(pipe.read_end);
  }

  Result<Fd> output_for(uint32_t task, const std::string& pattern, int to_srun, Merger& merger) {
    if (!pattern.empty()) {
      const std::string path = path_for(pattern, task);
      const bool is_first = opened_.insert(path).second;
      return open_output(path, request_.streams.append || !is_first);
    }
    // With nothing to merge or to label, the bytes need not pass through this process.
    if (!request_.label && (share().tasks == 1 || request_.unbuffered)) return duplicate(to_srun);
    BH_LET(Pipe pipe, make_pipe());
    const size_t width = std::to_string(total_tasks(launch_.step.shares) - 1).size();
    set_nonblocking(to_srun);
    merger.add_source(std::move(pipe.read_end),
                      request_.label ? format("{:>{}}: ", task, width) : "");
    return std::move(pipe.write_end);
  }

  Result<> start_tasks() {
    umask(request_.process.umask);
    BH_TRY(enter_directory(setting_, request_.work_dir));
    const Environment environment = step_environment();
    for (uint32_t local = 0; local < share().tasks; ++local) {
      const uint32_t task = first_task_ + local;
      std::array<Fd, 3> streams;
      BH_LET(streams[0], input_for(task));
      BH_LET(streams[1], output_for(task, request_.streams.output, launch_.output, output_));
      BH_LET(streams[2], output_for(task, request_.streams.error, launch_.errors, errors_));
      const pid_t pid = fork();
      if (pid < 0) return fail_errno("cannot start task {}", task);
      if (pid == 0) run_task(local, streams, environment);
      setpgid(pid, pid);
      tasks_[pid] = task;
    }
    close(launch_.input);
    return {};
  }

  [[noreturn]] void run_task(uint32_t local, const std::array<Fd, 3>& streams,
                             Environment environment) const {
    setpgid(0, 0);
    for (int fd = 0; fd < 3; ++fd) dup2(streams[fd].get(), fd);
    overlay_variables(environment,
                      {format("SLURM_PROCID={}", first_task_ + local),
                       format("SLURM_LOCALID={}", local), format("SLURM_TASK_PID={}", getpid())});
    adopt_process_settings(setting_, request_.process, setting_.host_cpus(share().cpus));
    unblock_signals();
    const Error error = execute(request_.command, environment);
    // The keeper has srun print the first task's error. Slurm exits with errno here.
    if (local == 0) abandon_launch(launch_.report, error, error.system_code);
    _exit(error.system_code);
  }

  // False once the tasks have ended and everything about them has been sent.
  bool wait_once(Instant deadline) {
    PollSet set;
    output_.watch(set);
    errors_.watch(set);
    if (input_) input_->watch(set);
    const bool has_news = srun_is_there_ && control_.flush() && control_.unsent_bytes() > 0;
    if (deadline == kNever && tasks_.empty() && !has_news && output_.done() && errors_.done()) {
      return false;
    }
    set.add(children_.get(), POLLIN, [this] { reap(); });
    if (srun_is_there_) {
      set.add(control_.fd(), POLLIN | (has_news ? POLLOUT : 0), [this] { hear_srun(); });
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
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
      const auto task = tasks_.extract(pid);
      if (!task) continue;
      control_.queue(encode(StepControl{TaskExited{task.mapped(), status}}));
      if (shell_status_of(status) >= shell_status_of(report_.wait_status.value_or(0))) {
        report_.wait_status = status;
      }
    }
    return pid == 0;
  }

  void hear_srun() {
    srun_is_there_ = control_.fill();
    while (const auto frame = control_.take()) {
      const auto message = decode<StepControl>(frame->payload);
      const auto* order = message ? std::get_if<TaskSignal>(&message->body) : nullptr;
      if (order != nullptr) signal_tasks(*order);
    }
    if (!srun_is_there_) signal_tasks({SIGKILL, true});
  }

  void signal_tasks(const TaskSignal& order) {
    for (const auto& [pid, task] : tasks_) {
      report_.cancelled |= order.cancels;
      kill(getpgid(pid) == pid ? -pid : pid, order.signal);
    }
  }

  void kill_strays() {
    if (!reap()) return;
    const std::vector<pid_t> strays = descendants_of(getpid());
    if (!strays.empty()) report_.strays = {"processes", strays.size(), 0, name_processes(strays)};
    for (int round = 0; round < kMostKillRounds && reap(); ++round) {
      kill_descendants();
      wait_once(SteadyClock::now() + kKillPause);
    }
  }

  const JobSetting& setting_;
  const StepLaunch& launch_;
  const AttachStep& request_;
  uint32_t first_task_ = 0;
  uint32_t node_index_ = 0;
  Channel control_;
  bool srun_is_there_ = true;
  Fd children_;
  std::optional<Splitter> input_;
  Merger output_;
  Merger errors_;
  std::set<std::string> opened_;
  std::map<pid_t, uint32_t> tasks_;
  StepReport report_;
};

}  // namespace

void run_step_helper(const JobSetting& setting, const StepLaunch& launch) {
  close_all_except({launch.control, launch.input, launch.output, launch.errors, launch.report});
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  prctl(PR_SET_NAME, "bulkhead-step");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  Result<> outcome = become_owner(setting);
  if (outcome) outcome = StepHelper(setting, launch).run();
  if (outcome) _exit(0);
  kill_descendants();
  abandon_launch(launch.report, outcome.error());
}

}  // namespace bulkhead
