// What the plugin starts for a job's first step on a node:
//   bulkhead-watcher JOB UID [SETTING...]
// It sends one packet to its standard output, and exits as soon as a watcher is listening.
#include <fcntl.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "base/files.h"
#include "base/resident.h"
#include "base/rlimits.h"
#include "base/signals.h"
#include "base/text.h"
#include "node/contain/host.h"
#include "slurm_plugin/node_ledger.h"
#include "slurm_plugin/watcher.h"

namespace bulkhead::slurm_plugin {
namespace {

// Nothing of slurmstepd's may be kept: it waits for the ends of its pipes.
void detach() {
  setsid();
  const int nothing = open("/dev/null", O_RDWR);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, fd);
  if (nothing > STDERR_FILENO) close(nothing);
  reset_signals();
  // A rule for rotating logs may signal every process of this name.
  for (const int number : {SIGPIPE, SIGHUP, SIGUSR2}) signal(number, SIG_IGN);
  // Each step and each task that is starting has a connection.
  allow_many_descriptors();
  openlog("bulkhead-watcher", LOG_PID, LOG_DAEMON);
  node::shield_from_oom_killer();
}

Result<> start(uint32_t job, uint32_t uid, const std::vector<std::string>& words) {
  BH_LET(const PluginSettings settings, PluginSettings::parse(words));
  const SlurmOrigin origin = SlurmOrigin::find(getppid());
  close_all_except({});
  umask(022);
  if (chdir("/") != 0) return fail_errno("cannot enter /");
  BH_TRY(leave_job_cgroups(job));
  BH_LET(Fd lock, lock_run_directory(settings, "jobs.lock"));
  // Another step has been quicker.
  if (connect_for_packets(settings.socket(job))) return {};
  const bool had_watcher = exists(settings.socket(job));
  BH_TRY(make_directories(settings.job_directory(job), 0700));
  BH_LET(Fd listener, listen_for_packets(settings.socket(job)));
  const pid_t pid = fork();
  if (pid < 0) return fail_errno("cannot start the job's watcher");
  if (pid > 0) return {};

  lock.reset();
  detach();
  Watcher watcher(settings, origin, job, uid, std::move(listener));
  if (had_watcher) {
    watcher.warn(
        "The job's watcher was killed, so its earlier steps went unwatched, and later "
        "ones do not share their IPC objects and /dev/shm.");
  }
  lock_program_pages();
  lock_own_memory();
  watcher.run();
  _exit(0);
}

}  // namespace
}  // namespace bulkhead::slurm_plugin

int main(int argc, char** argv) {
  using namespace bulkhead;
  using namespace bulkhead::slurm_plugin;
  const auto job = argc >= 3 ? parse_number<uint32_t>(argv[1]) : std::nullopt;
  const auto uid = argc >= 3 ? parse_number<uint32_t>(argv[2]) : std::nullopt;
  if (!job || !uid) {
    fputs("This program is started by Bulkhead's plugin for Slurm.\n", stderr);
    return 2;
  }
  const Result<> started = start(*job, *uid, {argv + 3, argv + argc});
  return send_packet(STDOUT_FILENO, {started ? "" : started.error().message}) && started ? 0 : 1;
}
