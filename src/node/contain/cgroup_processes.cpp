// Puts processes into a cgroup, lists them and kills them.
#include <fcntl.h>
#include <linux/sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "base/files.h"
#include "base/text.h"
#include "node/contain/cgroup.h"

namespace bulkhead {

Result<> Cgroup::join() const {
  for (const Directory& directory : directories_) {
    // Moving one thread by "tasks" avoids a global lock that costs milliseconds on many kernels.
    const char* list = version_ == CgroupVersion::kV1 ? "/tasks" : "/cgroup.procs";
    BH_TRY(write_kernel_file(directory.path + list, "0"));
  }
  return {};
}

Result<pid_t> Cgroup::fork_into(const std::function<void(const Error&)>& on_join_error) const {
  if (version_ == CgroupVersion::kV2) {
    BH_LET(const Fd directory, open_file(directories_.front().path, O_RDONLY | O_DIRECTORY));
    clone_args arguments{.flags = CLONE_INTO_CGROUP,
                         .exit_signal = SIGCHLD,
                         .cgroup = static_cast<uint64_t>(directory.get())};
    const auto pid = static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
    if (pid >= 0) return pid;
    // A full job must not get round its process limit by the other way in.
    if (errno == EAGAIN) return fail_errno("cannot start a process");
  }
  const pid_t pid = fork();
  if (pid < 0) return fail_errno("cannot start a process");
  if (pid != 0) return pid;
  if (const auto joined = join(); !joined) on_join_error(joined.error());
  return 0;
}

Result<std::vector<Fd>> Cgroup::open_process_lists() const {
  std::vector<Fd> lists;
  for (const Directory& directory : directories_) {
    BH_LET(Fd list, open_file(directory.path + "/cgroup.procs", O_WRONLY));
    lists.insert(&directory == tracker() ? lists.begin() : lists.end(), std::move(list));
  }
  return lists;
}

std::vector<pid_t> Cgroup::processes() const {
  std::vector<pid_t> pids;
  if (tracker() == nullptr) return pids;
  const std::string listed = read_file(tracker()->path + "/cgroup.procs").value_or("");
  for (const std::string_view word : split_words(listed)) {
    // A process outside our PID namespace is listed as 0, which kill() takes for our own group.
    if (const pid_t pid = parse_number<pid_t>(word).value_or(0); pid > 0) pids.push_back(pid);
  }
  for (const std::string& name : child_names()) {
    const std::vector<pid_t> below = child(name).processes();
    pids.insert(pids.end(), below.begin(), below.end());
  }
  return pids;
}

void Cgroup::kill_all() const {
  if (version_ == CgroupVersion::kV2 && write_kernel_file(tracker()->path + "/cgroup.kill", "1")) {
    return;
  }
  // A loop that forks can outrun a pass over the list, unless it can fork no more.
  for (const Directory& directory : directories_) {
    if (directory.owned && (directory.controllers & kPids) != 0) {
      (void)write_kernel_file(directory.path + "/pids.max", "0");
    }
  }
  for (const pid_t pid : processes()) kill(pid, SIGKILL);
}

}  // namespace bulkhead
