#include "node/contain/audit.h"

#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

namespace bulkhead::node::inline contain {
namespace {

constexpr size_t kMostExamples = 3;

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
  std::vector<std::string> names = list_directory("/dev/shm");
  Leftover finding{kind, names.size(), names.empty() ? 0 : bytes_in_dev_shm()};
  for (const std::string& name : names) (void)remove_tree("/dev/shm/" + name);
  names.resize(std::min(names.size(), kMostExamples));
  finding.examples = printable(join(names, ", "));
  return finding;
}

}  // namespace

std::vector<Leftover> sweep_namespaces(const Isolation& isolation) {
  std::vector<Leftover> findings;
  if (isolation.ipc) findings = {sweep_segments(), sweep_semaphores(), sweep_message_queues()};
  if (shm_is_in_place(isolation)) {
    findings.push_back(sweep_dev_shm(LeftoverKind::kShmFiles));
    // POSIX queues can be listed only through a mount, and not every host has /dev/mqueue.
    if (mount("mqueue", "/dev/shm", "mqueue", 0, nullptr) == 0) {
      findings.push_back(sweep_dev_shm(LeftoverKind::kPosixQueues));
    }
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
