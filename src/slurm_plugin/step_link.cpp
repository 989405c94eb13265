#include "slurm_plugin/step_link.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/environment.h"
#include "base/files.h"
#include "base/run_program.h"
#include "slurm_plugin/packets.h"

namespace bulkhead::slurm_plugin {
namespace {

// Not every C library names these.
constexpr unsigned kCloneTree = 1;      // OPEN_TREE_CLONE
constexpr unsigned kFromEmptyPath = 4;  // MOVE_MOUNT_F_EMPTY_PATH

Result<std::string> watcher_program() {
  Dl_info module{};
  const auto path = real_path(dladdr(&kFromEmptyPath, &module) != 0 ? module.dli_fname : "");
  if (!path) return fail("cannot find the plugin's own file");
  return parent_of(parent_of(*path)) + "/bin/bulkhead-watcher";
}

// The program says on its standard output whether a watcher is listening, and exits.
Result<> start_watcher(const std::vector<std::string>& command, uint32_t seconds) {
  BH_LET(auto ends, make_packet_pair());
  auto& [ours, theirs] = ends;
  Environment environment;
  for (const char* name : {"SLURM_CONF", "SLURM_CONF_SERVER", "PATH", "LD_LIBRARY_PATH"}) {
    if (const auto value = get_variable(name)) set_variable(environment, name, *value);
  }
  BH_LET(const pid_t pid,
         start_program({command, environment, {STDIN_FILENO, theirs.get(), STDERR_FILENO}}));
  theirs.reset();
  const auto word = receive_packet(ours.get(), SteadyClock::now() + std::chrono::seconds(seconds));
  // One that is stuck in the kernel is left for slurmstepd, which reaps any child.
  if (!word) kill(pid, SIGKILL);
  while (waitpid(pid, nullptr, word ? 0 : WNOHANG) < 0 && errno == EINTR) {
  }
  if (!word) return fail("{} did not start", command[0]);
  if (!word->word(0).empty()) return fail("{}", word->word(0));
  return {};
}

// Another plugin has given this step mounts of its own, which it must keep.
Result<> borrow_shm(int job_mounts) {
  BH_LET(const Fd own, open_file("/proc/self/ns/mnt", O_RDONLY));
  if (setns(job_mounts, CLONE_NEWNS) != 0) return fail_errno("cannot reach the job's /dev/shm");
  const Fd shm(
      static_cast<int>(syscall(SYS_open_tree, AT_FDCWD, "/dev/shm", kCloneTree | O_CLOEXEC)));
  if (setns(own.get(), CLONE_NEWNS) != 0 || !shm || unshare(CLONE_NEWNS) != 0 ||
      mount("none", "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0 ||
      syscall(SYS_move_mount, shm.get(), "", AT_FDCWD, "/dev/shm", kFromEmptyPath) != 0) {
    return fail_errno("cannot mount the job's /dev/shm among the step's own mounts");
  }
  return {};
}

}  // namespace

Result<Fd> reach_watcher(const PluginSettings& settings, const std::vector<std::string>& words,
                         uint32_t job, uint32_t uid) {
  if (auto link = connect_for_packets(settings.socket(job))) return link;
  BH_LET(const std::string program, watcher_program());
  std::vector<std::string> command{program, std::to_string(job), std::to_string(uid)};
  command.insert(command.end(), words.begin(), words.end());
  BH_TRY(start_watcher(command, settings.timeout_seconds));
  return connect_for_packets(settings.socket(job));
}

Result<> enter_job_namespaces(const PluginSettings& settings, uint32_t job, bool host_ipc) {
  BH_LET(const Fd link, connect_for_packets(settings.socket(job)));
  BH_LET(const Packet reply,
         ask_watcher(link.get(), {"join", host_ipc ? "yes" : "no"}, settings.timeout_seconds));
  if (reply.descriptors.size() != 2) return {};
  if (setns(reply.descriptors[0].get(), CLONE_NEWIPC) != 0)
    return fail_errno("cannot enter the job's IPC namespace");
  const std::string directory = current_directory().value_or("/");
  const int mounts = reply.descriptors[1].get();
  if (reply.word(1) == "borrow") {
    BH_TRY(borrow_shm(mounts));
  } else if (setns(mounts, CLONE_NEWNS) != 0) {
    return fail_errno("cannot enter the job's mount namespace");
  }
  // Root may be refused where the user is not. Slurm goes there again, as the user.
  [[maybe_unused]] const int returned = chdir(directory.c_str());
  return {};
}

Result<> tell_job_is_over(const PluginSettings& settings, uint32_t job) {
  const auto link = connect_for_packets(settings.socket(job));
  if (!link) {
    // A watcher that was killed has left its directory.
    return link.error().system_code == EAGAIN ? Result<>()
                                              : remove_tree(settings.job_directory(job));
  }
  // A watcher that is on its way out hangs up instead of answering, which is as good.
  (void)ask_watcher(link->get(), {"over"}, settings.timeout_seconds);
  return {};
}

}  // namespace bulkhead::slurm_plugin
