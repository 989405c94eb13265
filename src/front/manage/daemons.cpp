#include "front/manage/daemons.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <thread>

#include "base/clock.h"
#include "base/files.h"
#include "base/pid_file.h"
#include "base/run_program.h"
#include "base/signals.h"
#include "front/manage/children.h"
#include "wire/agent_options.h"
#include "wire/spool_entry.h"

namespace bulkhead::front::inline manage {
namespace {

constexpr size_t kStartedAtOnce = 32;
constexpr std::chrono::seconds kStopPatience(30);

struct Starting {
  std::string name;
  std::string log;
  Fd ready;
};

Result<Starting> start_daemon(const StatePaths& paths, const std::string& name, int death_signal,
                              const std::function<Error()>& become) {
  const std::string log_path = paths.file(name + ".log");
  BH_LET(const Fd log, open_file(log_path, O_WRONLY | O_CREAT | O_APPEND));
  BH_LET(const Fd nothing, open_file("/dev/null", O_RDONLY));
  BH_LET(Pipe ready, make_pipe());
  const pid_t pid = fork();
  if (pid < 0) return fail_errno("cannot start the {}", name);
  if (pid > 0) return Starting{name, log_path, std::move(ready.read_end)};
  setsid();
  reset_signals();
  prctl(PR_SET_PDEATHSIG, death_signal);
  dup2(nothing.get(), STDIN_FILENO);
  dup2(log.get(), STDOUT_FILENO);
  dup2(log.get(), STDERR_FILENO);
  const int to_parent = ready.write_end.get();
  close_all_except({to_parent});
  fcntl(to_parent, F_SETFD, 0);
  setenv(kReadyFdVariable, std::to_string(to_parent).c_str(), 1);
  const Error error = chdir("/") == 0 ? become() : fail_errno("cannot leave the directory").value();
  (void)write_all(to_parent, error.message);
  _exit(1);
}

Result<> await_ready(const Starting& daemon) {
  BH_LET(const std::string word, read_all(daemon.ready.get(), kLargestTextFile));
  if (word == kReadyWord) return {};
  return fail("the {} did not start: {}", daemon.name, word.empty() ? "see " + daemon.log : word);
}

Result<> stop_all(const std::vector<std::string>& pid_files, int signal, size_t& stopped) {
  for (const std::string& path : pid_files) {
    const std::optional<int> pid = pid_file_holder(path);
    if (!pid) continue;
    if (*pid <= 0) return fail("the process that holds {} is in another PID namespace", path);
    if (kill(*pid, signal) != 0 && errno != ESRCH)
      return fail_errno("cannot stop process {}", *pid);
    ++stopped;
  }
  const Instant give_up = SteadyClock::now() + kStopPatience;
  for (const std::string& path : pid_files) {
    while (const std::optional<int> pid = pid_file_holder(path)) {
      if (SteadyClock::now() > give_up) return fail("process {}, of {}, does not stop", *pid, path);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  return {};
}

bool has_unwatched_jobs(const StatePaths& paths, const std::string& node) {
  const std::vector<std::string> names = list_directory(paths.spool(node));
  return std::any_of(names.begin(), names.end(), parse_attempt_name) &&
         (!pid_file_holder(paths.agent_pid(node)) || !pid_file_holder(paths.controller_pid()));
}

bool has_running_agent(const StatePaths& paths) {
  return std::ranges::any_of(list_directory(paths.file("nodes")), [&](const std::string& node) {
    return pid_file_holder(paths.agent_pid(node)).has_value();
  });
}

Result<> keep_to_this_machine(const StatePaths& paths) {
  if (pid_file_holder(paths.controller_pid()) || has_running_agent(paths))
    return fail("the daemons at {} belong to a cluster that spans hosts", paths.root);
  return replace_file(paths.one_machine_marker(), "");
}

// There, an agent that is not running cannot be brought back with a controller of its own.
bool is_one_of_many_hosts(const StatePaths& paths) {
  if (exists(paths.fetched_conf())) return true;
  const Result<LoadedConfig> config = load_config(paths.last_configuration());
  return config && !config->cluster.membership.controllers.empty() &&
         !exists(paths.one_machine_marker());
}

}  // namespace

Error become_controller(const Site& site) {
  unlink(site.paths.stopped_marker().c_str());
  return become_own_program("bulkhead-controller", {site.paths.root, site.conf}, site.waived);
}

Error become_agent(const Site& site, const std::string& node) {
  // On a full disk, the link that is there must do.
  if (node == site.local_node()) (void)site.paths.choose_relaying_agent(node);
  return replace_process(agent_command({site.paths.root, node}));
}

Result<size_t> start_daemons(const Site& site, bool tied) {
  if (site.spans_hosts()) BH_TRY(keep_to_this_machine(site.paths));
  size_t started = 0;
  if (!pid_file_holder(site.paths.controller_pid())) {
    BH_LET(const Starting controller, start_daemon(site.paths, "controller", tied ? SIGTERM : 0,
                                                   [&] { return become_controller(site); }));
    BH_TRY(await_ready(controller));
    ++started;
  }
  std::vector<Starting> agents;
  for (const NodeSpec& node : site.config.cluster.nodes) {
    if (!pid_file_holder(site.paths.agent_pid(node.name))) {
      BH_LET(agents.emplace_back(),
             start_daemon(site.paths, "agent-" + node.name, tied ? kEndJobsSignal : 0,
                          [&] { return become_agent(site, node.name); }));
      ++started;
    }
    if (agents.size() < kStartedAtOnce && &node != &site.config.cluster.nodes.back()) continue;
    for (const Starting& agent : std::exchange(agents, {})) BH_TRY(await_ready(agent));
  }
  return started;
}

Result<size_t> stop_daemons(const StatePaths& paths, bool end_jobs) {
  std::vector<std::string> agents;
  bool needs_daemons = false;
  for (const std::string& node : list_directory(paths.file("nodes"))) {
    agents.push_back(paths.agent_pid(node));
    needs_daemons |= end_jobs && has_unwatched_jobs(paths, node);
  }
  // Jobs outlive a daemon that was killed, and it takes the daemons to end and record them.
  Result<size_t> revived;
  if (needs_daemons && is_one_of_many_hosts(paths)) {
    if (!has_running_agent(paths)) revived = fail("start this host's agent first");
  } else if (needs_daemons) {
    revived = prepare_site({paths.root}).and_then([](const Site& site) {
      return start_daemons(site, false);
    });
  }
  size_t stopped = 0;
  BH_TRY(stop_all(agents, end_jobs ? kEndJobsSignal : SIGTERM, stopped));
  BH_TRY(stop_all({paths.controller_pid()}, SIGTERM, stopped));
  if (end_jobs && (exists(paths.controller_pid()) || !agents.empty()))
    (void)replace_file(paths.stopped_marker(), "");
  if (!revived) return fail("jobs may still be running: {}", revived.error().message);
  return stopped;
}

}  // namespace bulkhead::front::inline manage
