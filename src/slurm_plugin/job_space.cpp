#include "slurm_plugin/job_space.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "base/files.h"
#include "base/text.h"
#include "slurm_plugin/packets.h"

namespace bulkhead::slurm_plugin {
namespace {

bool is_namespace_of(const Fd& held, pid_t pid, const char* kind) {
  struct stat ours {};
  struct stat theirs {};
  return fstat(held.get(), &ours) == 0 &&
         stat(format("/proc/{}/ns/{}", pid, kind).c_str(), &theirs) == 0 &&
         ours.st_ino == theirs.st_ino && ours.st_dev == theirs.st_dev;
}

// Runs `work`, and comes back from whatever namespaces it has entered.
Result<> on_a_visit(const std::function<Result<>()>& work) {
  const node::HomeNamespaces home;
  BH_LET(const Fd root, open_file("/", O_RDONLY | O_DIRECTORY));
  const auto come_back = [&]() -> Result<> {
    if (home.return_from({.mounts = true})) return {};
    if (fchdir(root.get()) != 0 || chroot(".") != 0) return fail_errno("cannot make namespaces");
    return fail("cannot use namespaces, since slurmd lacks CAP_SYS_ADMIN or runs in a chroot");
  };
  BH_TRY(come_back());
  Result<> outcome = work();
  BH_TRY(come_back());
  return outcome;
}

Leftover guess_ipc_objects(const char* table, LeftoverKind kind, uint32_t uid, int64_t since) {
  Leftover found{kind};
  const std::string text = read_file(format("/proc/sysvipc/{}", table)).value_or("");
  const std::vector<std::string_view> lines = split(trim(text), '\n');
  if (lines.empty()) return found;
  const std::vector<std::string_view> names = split_words(lines[0]);
  for (size_t i = 1; i < lines.size(); ++i) {
    const std::vector<std::string_view> cells = split_words(lines[i]);
    const auto number = [&](std::string_view name) -> int64_t {
      const size_t column = std::ranges::find(names, name) - names.begin();
      return column < cells.size() ? parse_number<int64_t>(cells[column]).value_or(0) : 0;
    };
    if (number("cuid") != uid || number("ctime") < since || number("nattch") != 0) continue;
    ++found.count;
    found.bytes += number("rss") + number("cbytes");
  }
  return found;
}

// For a child, since there is no way back from a user namespace. The job's namespaces must belong
// to the task's, or the task could not enter them.
Result<> make_and_send_namespaces(pid_t task, const Fd& task_mounts, int parent) {
  const node::HostSettings host = node::HostSettings::read();
  // The task's /proc may be that of a PID namespace in which this process does not show.
  BH_LET(const Fd own, open_file("/proc/self/ns", O_RDONLY | O_DIRECTORY));
  const Result<Fd> users = open_file(format("/proc/{}/ns/user", task), O_RDONLY);
  const bool has_other_users = users && !is_namespace_of(*users, getpid(), "user");
  if (setns(task_mounts.get(), CLONE_NEWNS) != 0)
    return fail_errno("cannot enter the task's mount namespace");
  if (has_other_users && setns(users->get(), CLONE_NEWUSER) != 0)
    return fail_errno("cannot enter the task's user namespace");
  // As large as the site has made it, since Slurm may set no limit on memory.
  struct statvfs shm {};
  statvfs("/dev/shm", &shm);
  const node::Isolation made = node::isolate({.shm_bytes = shm.f_blocks * shm.f_frsize}, host);
  if (!made.ipc || !made.shm)
    return fail("{}", made.problems.empty() ? "cannot make namespaces" : made.problems.front());
  const Fd ipc(openat(own.get(), "ipc", O_RDONLY | O_CLOEXEC));
  const Fd mounts(openat(own.get(), "mnt", O_RDONLY | O_CLOEXEC));
  if (!ipc || !mounts) return fail_errno("cannot hold the job's namespaces");
  return send_packet(parent,
                     {"", std::to_string(made.shm_device), made.host_ipc_limits ? "yes" : "no",
                      made.host_mounts ? "yes" : "no"},
                     {ipc.get(), mounts.get()});
}

}  // namespace

Result<JobSpace> JobSpace::make(pid_t task) {
  JobSpace space;
  BH_LET(space.origin_, open_file(format("/proc/{}/ns/mnt", task), O_RDONLY));
  // What cannot be visited cannot be swept.
  BH_TRY(on_a_visit([] { return Result<>(); }));
  BH_LET(auto ends, make_packet_pair());
  auto& [ours, theirs] = ends;
  const pid_t maker = fork();
  if (maker < 0) return fail_errno("cannot make namespaces");
  if (maker == 0) {
    if (const Result<> sent = make_and_send_namespaces(task, space.origin_, theirs.get()); !sent)
      (void)send_packet(theirs.get(), {sent.error().message});
    _exit(0);
  }
  theirs.reset();
  Result<Packet> made = receive_packet(ours.get(), kNever);
  // It would be taken for one of the job's processes.
  waitpid(maker, nullptr, 0);
  if (made && !made->word(0).empty()) return fail("{}", made->word(0));
  if (!made || made->descriptors.size() != 2) return fail("cannot make namespaces");
  space.ipc_ = std::move(made->descriptors[0]);
  space.mounts_ = std::move(made->descriptors[1]);
  space.isolation_ = {.mounts = true,
                      .ipc = true,
                      .shm = true,
                      .shm_device = parse_number<uint64_t>(made->word(1)).value_or(0),
                      .host_ipc_limits = made->word(2) == "yes",
                      .host_mounts = made->word(3) == "yes"};
  return space;
}

bool JobSpace::suits(pid_t task) const { return is_namespace_of(origin_, task, "mnt"); }

std::vector<pid_t> JobSpace::processes() const {
  std::vector<pid_t> pids;
  for (const std::string& name : list_directory("/proc")) {
    const auto pid = parse_number<pid_t>(name);
    if (pid && *pid != getpid() && is_namespace_of(ipc_, *pid, "ipc")) pids.push_back(*pid);
  }
  return pids;
}

Result<std::vector<Leftover>> JobSpace::sweep() const {
  std::vector<Leftover> findings;
  BH_TRY(on_a_visit([&]() -> Result<> {
    if (setns(ipc_.get(), CLONE_NEWIPC) != 0 || setns(mounts_.get(), CLONE_NEWNS) != 0)
      return fail_errno("cannot enter the job's namespaces");
    findings = node::sweep_namespaces(isolation_);
    return {};
  }));
  return findings;
}

std::vector<Leftover> guess_leftovers(uint32_t uid, int64_t since) {
  Leftover files{LeftoverKind::kShmFiles};
  for (const std::string& name : list_directory("/dev/shm")) {
    struct stat status {};
    if (lstat(("/dev/shm/" + name).c_str(), &status) != 0) continue;
    if (status.st_uid != uid || status.st_ctime < since) continue;
    if (files.count++ == 0) files.examples = printable(name);
    files.bytes += status.st_blocks * 512;
  }
  std::vector<Leftover> findings = {
      guess_ipc_objects("shm", LeftoverKind::kShmSegments, uid, since),
      guess_ipc_objects("sem", LeftoverKind::kSemaphoreSets, uid, since),
      guess_ipc_objects("msg", LeftoverKind::kMessageQueues, uid, since), files};
  std::erase_if(findings, [](const Leftover& finding) { return finding.count == 0; });
  return findings;
}

}  // namespace bulkhead::slurm_plugin
