#include "front/manage/up.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/environment.h"
#include "base/files.h"
#include "base/pid_file.h"
#include "base/run_program.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/units.h"
#include "front/console/console.h"
#include "front/manage/children.h"
#include "front/manage/daemons.h"
#include "front/manage/doctor.h"
#include "model/job_environment.h"

namespace bulkhead::front::inline manage {
namespace {

// The site's own copy of the configuration may have lost its controllers.
void warn_of_ignored_database(const Site& site) {
  if (site.config.cluster.membership.postgres.empty()) return;
  const Result<LoadedConfig> whole = load_config(site.conf);
  if (!whole || whole->cluster.membership.controllers.empty()) return;
  print_message("warning: PostgresConnection belongs to the SlurmctldHost, and is not used here");
}

Result<size_t> bring_up(const Site& site, bool tied) {
  if (!pid_file_holder(site.paths.controller_pid())) {
    warn_of_unsupported_keys(site);
    warn_of_ignored_database(site);
    warn_of_missing_guarantees(site.config.cluster.containment);
  }
  return start_daemons(site, tied);
}

// /var/tmp is on a disk where /tmp may be in memory.
Result<std::string> make_scratch_state() {
  for (const char* base : {"/var/tmp", "/tmp"}) {
    std::string path = format("{}/bulkhead.XXXXXX", base);
    if (mkdtemp(path.data()) == nullptr) continue;
    if (geteuid() == 0) chmod(path.c_str(), 0755);
    return path;
  }
  return fail_errno("cannot make a state directory in /var/tmp or /tmp");
}

[[noreturn]] void become_command(const Site& site, const std::vector<std::string>& command) {
  for (const std::string& entry : current_environment()) {
    const std::string name(variable_name(entry));
    if (describes_an_allocation(name)) unsetenv(name.c_str());
  }
  const std::string path = get_variable("PATH").value_or(kSystemPath);
  setenv("PATH", format("{}:{}", program_directory(), path).c_str(), 1);
  setenv(kStateVariable, site.paths.root.c_str(), 1);
  unblock_signals();
  const Error error = replace_process(command);
  print_error("{}", error.message);
  _exit(error.system_code == ENOENT ? 127 : 126);
}

Result<int> run_against(const Site& site, const std::vector<std::string>& command, int signals) {
  BH_TRY(bring_up(site, true));
  const pid_t child = fork();
  if (child < 0) return fail_errno("cannot start {}", command[0]);
  if (child == 0) become_command(site, command);
  return shell_status_of(wait_passing_signals(child, signals));
}

}  // namespace

Result<int> run_up(const SiteOptions& options) {
  BH_LET(const Site site, prepare_site(options));
  BH_LET(const size_t started, bring_up(site, false));
  const ClusterConfig& cluster = site.config.cluster;
  const ClusterTotals totals = totals_of(cluster);
  print(format("Cluster {} is {}up: {} node{}, {} CPUs, {}. Its state is in {}.\n",
               printable(cluster.name), started == 0 ? "already " : "", cluster.nodes.size(),
               cluster.nodes.size() == 1 ? "" : "s", totals.cpus,
               describe_bytes(totals.memory_mb * kMebibyte), printable(site.paths.root)));
  if (!options.state.empty())
    print(format("Commands reach it with {}={}\n", kStateVariable, printable(site.paths.root)));
  return 0;
}

Result<int> run_up_for(SiteOptions options, const std::vector<std::string>& command) {
  BH_LET(const Fd signals, open_signal_queue(signals_of_a_parent()));
  const bool is_scratch = options.state.empty();
  if (is_scratch) {
    BH_LET(options.state, make_scratch_state());
  } else if (pid_file_holder(StatePaths{options.state}.controller_pid())) {
    return fail("a cluster is already up at {}", options.state);
  }
  const Result<Site> site = prepare_site(options);
  Result<int> status =
      site.and_then([&](const Site& s) { return run_against(s, command, signals.get()); });
  if (site) BH_TRY(stop_daemons(site->paths, true));
  if (is_scratch) BH_TRY(remove_tree(options.state));
  return status;
}

Result<int> run_down(const std::string& state, bool keep_jobs) {
  const StatePaths paths{state_to_manage(state)};
  BH_LET(const size_t stopped, stop_daemons(paths, !keep_jobs));
  if (stopped == 0) print_message(format("no cluster is up at {}", paths.root));
  return 0;
}

}  // namespace bulkhead::front::inline manage
