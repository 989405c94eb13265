#include "node/keeper/node_scripts.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <tuple>

#include "base/files.h"
#include "base/poll_set.h"
#include "base/run_program.h"
#include "base/signals.h"
#include "base/text.h"
#include "node/contain/host.h"
#include "node/contain/processes.h"

namespace bulkhead::node::inline keeper {
namespace {

constexpr size_t kKeptOutput = size_t{64} << 10;
constexpr size_t kMostShownInShm = 64;
constexpr std::chrono::milliseconds kTimeToLeave(200);  // for what an Epilog has just told to go
constexpr std::chrono::seconds kTimeAfterSigterm(1);
constexpr std::chrono::seconds kRunnerPatience(5);  // more than those and its killing take

// As in Slurm, the matches of a pattern run in reverse alphabetical order, and none is no error.
std::vector<std::string> matches_of(const std::string& pattern) {
  if (pattern.find_first_of("*?[") == std::string::npos) return {pattern};
  std::vector<std::string> paths = files_matching(pattern);
  std::ranges::reverse(paths);
  return paths;
}

// The child's side. It writes two lines: the failure, and the strays.
class ScriptRunner {
 public:
  explicit ScriptRunner(const NodeScriptPlan& plan) : plan_(plan) {}

  void run(int report) {
    const pid_t keeper = getppid();
    setsid();
    prctl(PR_SET_NAME, "bulkhead-script");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    expose_to_oom_killer();
    const Result<> ran = prepare().and_then([this] { return run_in_turn(); });
    (void)write_all(report, (ran ? "" : printable(ran.error().message + keep_output())) + "\n");
    if (getppid() == keeper) kill(keeper, SIGCHLD);
    if (ran) await_children(kNever, stop_.get());
    (void)write_all(report, end_strays() + "\n");
  }

 private:
  Result<> prepare() {
    BH_LET(stop_, open_signal_queue({SIGTERM}));
    BH_LET(children_, open_signal_queue({SIGCHLD}));
    BH_LET(Pipe pipe, make_pipe());
    dup2(pipe.write_end.get(), STDOUT_FILENO);
    dup2(pipe.write_end.get(), STDERR_FILENO);
    printed_ = std::move(pipe.read_end);
    set_nonblocking(printed_.get());
    return {};
  }

  Result<> run_in_turn() {
    for (const std::string& pattern : plan_.patterns) {
      for (const std::string& path : matches_of(pattern)) {
        BH_LET(const ProgramEnd end,
               run_program({.path = path,
                            .environment = plan_.environment,
                            .output = ProgramOutput::kShown,
                            .interrupt = stop_.get(),
                            .spares_group = true,
                            .also_watch = [this](PollSet& set) { watch_output(set); }}));
        if (end.was_killed) return fail("{} did not end in time", path);
        if (end.wait_status != 0)
          return fail("{} ended with status {}", path, shell_status_of(end.wait_status));
      }
    }
    return {};
  }

  void watch_output(PollSet& set) {
    set.add(printed_.get(), POLLIN, [this] { read_output(); });
  }

  void read_output() {
    std::string block(kKeptOutput, '\0');
    const ssize_t count = read(printed_.get(), block.data(), block.size());
    if (count > 0) output_.append(block, 0, count);
    output_.erase(0, output_.size() - std::min(output_.size(), kKeptOutput));
  }

  // Not in the record, which others may read. Returns what the record says instead.
  std::string keep_output() {
    read_output();
    if (output_.empty() || !replace_file(plan_.output_path, plan_.heading + output_, 0600))
      return "";
    return "; its output is in " + plan_.output_path;
  }

  // Returns whether none is left.
  bool await_children(Instant deadline, int interrupt = -1) {
    for (bool is_interrupted = false; reap_children();) {
      if (is_interrupted || SteadyClock::now() >= deadline) return false;
      PollSet set;
      set.add(children_.get(), POLLIN, [this] { take_signal(children_.get()); });
      set.add(interrupt, POLLIN, [&] { is_interrupted = true; });
      watch_output(set);
      set.wait(deadline);
    }
    return true;
  }

  std::string end_strays() {
    if (await_children(SteadyClock::now() + kTimeToLeave)) return "";
    const std::vector<pid_t> strays = descendants_of(getpid());
    std::string names = name_processes(strays);
    for (const pid_t pid : strays) kill(pid, SIGTERM);
    await_children(SteadyClock::now() + kTimeAfterSigterm);
    clear_descendants();
    return names;
  }

  const NodeScriptPlan& plan_;
  Fd stop_;
  Fd children_;
  Fd printed_;
  std::string output_;
};

}  // namespace

NodeScripts::NodeScripts(const NodeScriptPlan& plan)
    : runner_(ChildProcess::Streaming(), [&](int report) { ScriptRunner(plan).run(report); }) {
  if (plan.limit_seconds != 0)
    deadline_ = SteadyClock::now() + std::chrono::seconds(plan.limit_seconds);
}

bool NodeScripts::scripts_have_ended() {
  return has_ended() || runner_.received().find('\n') != std::string::npos;
}

Wait NodeScripts::await(const std::function<bool()>& is_called_off) {
  return {[this, is_called_off] { return scripts_have_ended() || is_called_off(); }, deadline_};
}

Wait NodeScripts::cut_short() {
  if (scripts_have_ended()) return {};
  signal(SIGTERM);
  return {[this] { return scripts_have_ended(); }, SteadyClock::now() + kRunnerPatience};
}

std::string NodeScripts::failure() {
  if (!scripts_have_ended()) return "it hung";
  const std::string& lines = runner_.received();
  if (const size_t end = lines.find('\n'); end != std::string::npos) return lines.substr(0, end);
  return pid() == 0 ? "no process could be started for it" : "the process that ran it was killed";
}

Wait NodeScripts::end_strays() {
  signal(SIGTERM);
  return {[this] { return has_ended(); }, SteadyClock::now() + kRunnerPatience,
          [this] { signal(SIGKILL); }};
}

void NodeScripts::signal(int number) {
  // Once it has ended, the id may be another process's.
  if (!has_ended()) kill(pid(), number);
}

std::string NodeScripts::strays() {
  const std::vector<std::string_view> lines = split(runner_.received(), '\n');
  return lines.size() > 1 ? std::string(lines[1]) : "";
}

ShmChanges::ShmChanges() : names_before_(list_directory("/dev/shm")) {
  std::ranges::sort(names_before_);
  clock_gettime(CLOCK_REALTIME_COARSE, &since_);  // no file's time is before this clock's
}

std::vector<std::string> ShmChanges::find(UserId owner) const {
  std::vector<std::string> names = list_directory("/dev/shm");
  std::erase_if(names, [&](const std::string& name) {
    struct stat status {};
    if (lstat(("/dev/shm/" + name).c_str(), &status) != 0) return true;
    if (status.st_uid != owner && status.st_uid != geteuid()) return true;
    if (!std::ranges::binary_search(names_before_, name)) return false;
    return !S_ISDIR(status.st_mode) || std::tie(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) <
                                           std::tie(since_.tv_sec, since_.tv_nsec);
  });
  names.resize(std::min(names.size(), kMostShownInShm));
  return names;
}

}  // namespace bulkhead::node::inline keeper
