#include "node/contain/namespaces.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::node::inline contain {
namespace {

// With what a new namespace starts with, whatever the host has.
constexpr std::pair<const char*, std::string_view> kIpcLimits[] = {
    {"kernel/shmmax", "18446744073692774399"},
    {"kernel/shmall", "18446744073692774399"},
    {"kernel/shmmni", "4096"},
    {"kernel/shm_rmid_forced", "0"},
    {"kernel/sem", "32000\t1024000000\t500\t32000"},
    {"kernel/msgmax", "8192"},
    {"kernel/msgmnb", "16384"},
    {"kernel/msgmni", "32000"},
    {"fs/mqueue/queues_max", "256"},
    {"fs/mqueue/msg_max", "10"},
    {"fs/mqueue/msgsize_max", "8192"},
    {"fs/mqueue/msg_default", "10"},
    {"fs/mqueue/msgsize_default", "8192"},
};

bool root_mount_is_shared() {
  bool shared = false;
  const std::string mounts = read_file("/proc/self/mountinfo").value_or("");
  for (const std::string_view line : split(mounts, '\n')) {
    const auto fields = split_words(line);
    if (fields.size() > 6 && fields[4] == "/") shared = fields[6].starts_with("shared:");
  }
  return shared;
}

Result<> enter_user_namespace(int others) {
  const std::string uid_map = format("{0} {0} 1", geteuid());
  const std::string gid_map = format("{0} {0} 1", getegid());
  if (unshare(CLONE_NEWUSER | others) != 0) return fail_errno("cannot make a user namespace");
  BH_TRY(write_kernel_file("/proc/self/uid_map", uid_map));
  BH_TRY(write_kernel_file("/proc/self/setgroups", "deny"));
  return write_kernel_file("/proc/self/gid_map", gid_map);
}

Result<> attach(const std::string& source, const std::string& target, const char* type,
                unsigned long flags, const std::string& options = "") {
  if (mount(source.c_str(), target.c_str(), type, flags, options.c_str()) == 0) return {};
  return fail_errno("cannot mount the job's {}", target);
}

// The kernel follows this to the very file, whatever has become of its name.
std::string handle_of(const Fd& file) { return format("/proc/self/fd/{}", file.get()); }

// The job's owner may be able to write below `top`, so no link is followed.
Result<Fd> make_mount_point(const std::string& top, std::string_view below) {
  BH_LET(Fd place, open_file(top, O_PATH | O_DIRECTORY));
  for (const std::string_view name : split(below, '/')) {
    if (name.empty()) continue;
    const std::string next = format("{}/{}", handle_of(place), name);
    mkdir(next.c_str(), 0755);
    BH_LET(place, open_file(next, O_PATH | O_DIRECTORY | O_NOFOLLOW));
  }
  return place;
}

// Mounts over `target`, and brings `kept` back if that hid it.
Result<> overlay(const std::string& source, const std::string& target, const char* type,
                 unsigned long flags, const std::string& options, const std::string& kept) {
  if (!kept.starts_with(target + "/")) return attach(source, target, type, flags, options);
  BH_LET(const Fd original, open_file(kept, O_PATH | O_DIRECTORY));
  BH_TRY(attach(source, target, type, flags, options));
  BH_LET(const Fd place, make_mount_point(target, kept.substr(target.size())));
  return attach(handle_of(original), handle_of(place), nullptr, MS_BIND);
}

// The directory is its user's, who can put something else in its place at any time.
Result<> overlay_tmp(const IsolationPlan& plan) {
  BH_LET(const Fd directory, open_file(plan.private_tmp, O_PATH | O_DIRECTORY | O_NOFOLLOW));
  struct stat status {};
  if (fstat(directory.get(), &status) != 0 || status.st_uid != plan.tmp_owner)
    return fail("{} is not the job's directory any more", plan.private_tmp);
  return overlay(handle_of(directory), "/tmp", nullptr, MS_BIND, "", plan.keep_visible);
}

bool show_at(const Fd& original, const std::string& path) {
  struct stat status {};
  if (fstat(original.get(), &status) != 0) return false;
  const bool has_place = (S_ISDIR(status.st_mode) && mkdir(path.c_str(), 0700) == 0) ||
                         (S_ISREG(status.st_mode) && open_file(path, O_WRONLY | O_CREAT | O_EXCL));
  if (!has_place) return false;
  if (attach(handle_of(original), path, nullptr, MS_BIND | MS_REC)) return true;
  remove(path.c_str());
  return false;
}

Result<> overlay_shm(const IsolationPlan& plan, std::vector<std::string>& shown) {
  std::vector<std::pair<std::string, Fd>> originals;
  for (const std::string& name : plan.shown_in_shm) {
    std::string path = "/dev/shm/" + name;
    if (auto original = open_file(path, O_PATH | O_NOFOLLOW))
      originals.emplace_back(std::move(path), std::move(*original));
  }
  const std::string size = plan.shm_bytes != 0 ? std::to_string(plan.shm_bytes) : "100%";
  BH_TRY(overlay("shm", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777,size=" + size,
                 plan.keep_visible));
  for (const auto& [path, original] : originals) {
    if (show_at(original, path)) shown.push_back(path);
  }
  return {};
}

uint64_t device_of_shm() {
  struct stat status {};
  return stat("/dev/shm", &status) == 0 ? status.st_dev : 0;
}

// False if the job has unmounted its /dev/shm, or mounted something else over it.
bool shm_is_in_place(const Isolation& isolation) {
  return isolation.shm && device_of_shm() == isolation.shm_device;
}

void take_back(const std::string& kept, const std::string& target) {
  if (!kept.starts_with(target + "/")) return;
  umount2(kept.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
  for (std::string path = kept; path != target && rmdir(path.c_str()) == 0;) path = parent_of(path);
}

uint64_t bytes_in_dev_shm() {
  struct statvfs status {};
  if (statvfs("/dev/shm", &status) != 0) return 0;
  return (status.f_blocks - status.f_bfree) * status.f_frsize;
}

// Returns the highest slot in use.
int read_segments(shm_info& info) {
  return shmctl(0, SHM_INFO, reinterpret_cast<shmid_ds*>(&info));
}

uint64_t bytes_in(const shm_info& info) { return (info.shm_rss + info.shm_swp) * getpagesize(); }

Leftover sweep_segments() {
  shm_info info{};
  const int last = read_segments(info);
  for (int slot = 0; info.used_ids > 0 && slot <= last; ++slot) {
    shmid_ds status{};
    if (const int id = shmctl(slot, SHM_STAT, &status); id >= 0) shmctl(id, IPC_RMID, nullptr);
  }
  return {LeftoverKind::kShmSegments, static_cast<uint64_t>(info.used_ids), bytes_in(info)};
}

Leftover sweep_semaphores() {
  seminfo info{};
  const int last = semctl(0, 0, SEM_INFO, &info);
  for (int slot = 0; info.semusz > 0 && slot <= last; ++slot) {
    semid_ds status{};
    if (const int id = semctl(slot, 0, SEM_STAT, &status); id >= 0) semctl(id, 0, IPC_RMID);
  }
  return {LeftoverKind::kSemaphoreSets, static_cast<uint64_t>(info.semusz)};
}

Leftover sweep_message_queues() {
  msginfo info{};
  const int last = msgctl(0, MSG_INFO, reinterpret_cast<msqid_ds*>(&info));
  for (int slot = 0; info.msgpool > 0 && slot <= last; ++slot) {
    msqid_ds status{};
    if (const int id = msgctl(slot, MSG_STAT, &status); id >= 0) msgctl(id, IPC_RMID, nullptr);
  }
  return {LeftoverKind::kMessageQueues, static_cast<uint64_t>(info.msgpool),
          static_cast<uint64_t>(info.msgtql)};
}

Leftover sweep_dev_shm(LeftoverKind kind) {
  constexpr size_t kMostExamples = 3;
  std::vector<std::string> names = list_directory("/dev/shm");
  Leftover finding{kind, names.size(), names.empty() ? 0 : bytes_in_dev_shm()};
  for (const std::string& name : names) (void)remove_tree("/dev/shm/" + name);
  names.resize(std::min(names.size(), kMostExamples));
  finding.examples = printable(join(names, ", "));
  return finding;
}

}  // namespace

HostSettings HostSettings::read() {
  HostSettings host{.mounts_are_shared = root_mount_is_shared()};
  for (const auto& [name, initial] : kIpcLimits) {
    const std::string path = format("/proc/sys/{}", name);
    const auto value = read_file(path);
    if (value && trim(*value) != initial) host.ipc_limits.push_back({path, *value});
  }
  return host;
}

HomeNamespaces::HomeNamespaces()
    : mounts_(open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC)),
      ipc_(open("/proc/self/ns/ipc", O_RDONLY | O_CLOEXEC)) {}

bool HomeNamespaces::return_from(const Isolation& isolation) const {
  if (!isolation.mounts) return true;
  // Entering a mount namespace also sets the root directory, which would leave a chroot.
  struct stat before {};
  struct stat after {};
  return stat("/", &before) == 0 && setns(ipc_.get(), CLONE_NEWIPC) == 0 &&
         setns(mounts_.get(), CLONE_NEWNS) == 0 && stat("/", &after) == 0 &&
         before.st_dev == after.st_dev && before.st_ino == after.st_ino;
}

Isolation isolate(const IsolationPlan& plan, const HostSettings& host) {
  Isolation done{.host_ipc_limits = true, .host_mounts = true};
  const auto worked = [&](const Result<>& outcome) {
    if (!outcome && outcome.error().system_code != EPERM)
      done.problems.push_back(outcome.error().message);
    return outcome.has_value();
  };
  if (!plan.own_ipc && plan.private_tmp.empty()) return done;
  const int wanted = CLONE_NEWNS | (plan.own_ipc ? CLONE_NEWIPC : 0);
  if (unshare(wanted) != 0) {
    const bool try_again = errno == EPERM && plan.use_user_namespace;
    if (!worked(try_again ? enter_user_namespace(wanted) : fail_errno("cannot make namespaces")))
      return done;
    done.user_namespace = true;
  }
  done.mounts = true;
  done.ipc = plan.own_ipc;
  done.host_mounts = host.mounts_are_shared;
  for (const KernelSetting& limit : host.ipc_limits) {
    if (done.ipc && !write_kernel_file(limit.path, limit.value)) done.host_ipc_limits = false;
  }
  // Without this, the mounts below would reach the host.
  if (!worked(attach("none", "/", nullptr, MS_REC | MS_SLAVE))) return done;
  if (plan.own_ipc) {
    done.shm = worked(overlay_shm(plan, done.shown_in_shm));
    done.shm_device = device_of_shm();
    (void)attach("mqueue", "/dev/mqueue", "mqueue", MS_NOSUID | MS_NODEV | MS_NOEXEC);
  }
  if (!plan.private_tmp.empty()) done.tmp = worked(overlay_tmp(plan));
  return done;
}

Result<std::vector<Fd>> open_namespaces(const Isolation& isolation) {
  std::vector<Fd> held;
  if (isolation.ipc) {
    BH_LET(held.emplace_back(), open_file("/proc/self/ns/ipc", O_RDONLY));
  }
  if (isolation.mounts) {
    BH_LET(held.emplace_back(), open_file("/proc/self/ns/mnt", O_RDONLY));
  }
  return held;
}

void undo_overlays(const IsolationPlan& plan, const Isolation& isolation) {
  if (isolation.shm) take_back(plan.keep_visible, "/dev/shm");
  for (const std::string& path : isolation.shown_in_shm) {
    if (!shm_is_in_place(isolation)) break;
    umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
    remove(path.c_str());
  }
  if (isolation.tmp) umount2("/tmp", MNT_DETACH);
}

std::vector<Leftover> sweep_namespaces(const Isolation& isolation) {
  std::vector<Leftover> findings;
  if (isolation.ipc) findings = {sweep_segments(), sweep_semaphores(), sweep_message_queues()};
  if (shm_is_in_place(isolation)) {
    findings.push_back(sweep_dev_shm(LeftoverKind::kShmFiles));
    // POSIX queues can be listed only through a mount, and not every host has /dev/mqueue.
    if (mount("mqueue", "/dev/shm", "mqueue", 0, nullptr) == 0)
      findings.push_back(sweep_dev_shm(LeftoverKind::kPosixQueues));
  }
  std::erase_if(findings, [](const Leftover& finding) { return finding.count == 0; });
  return findings;
}

uint64_t shared_memory_in_use(const Isolation& isolation) {
  shm_info info{};
  if (isolation.ipc) read_segments(info);
  return bytes_in(info) + (isolation.shm ? bytes_in_dev_shm() : 0);
}

}  // namespace bulkhead::node::inline contain
