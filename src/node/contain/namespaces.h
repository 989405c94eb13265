// A job's own IPC objects, /dev/shm and, where the site wants it, /tmp.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/leftover.h"

namespace bulkhead::node::inline contain {

struct KernelSetting {
  std::string path;
  std::string value;
};

// What a new namespace needs to know of the host's. It is read outside, once for many jobs.
struct HostSettings {
  std::vector<KernelSetting> ipc_limits;  // those that differ from the kernel's defaults
  bool mounts_are_shared = false;         // else later mounts on the host do not reach a job

  static HostSettings read();
};

struct IsolationPlan {
  bool own_ipc = true;
  bool use_user_namespace = false;  // if there is no other way
  std::string private_tmp;          // a directory to show as /tmp
  std::string keep_visible;         // a directory that must not be hidden by these mounts
  uint64_t shm_bytes = 0;           // 0: as large as the host's memory
  uint32_t tmp_owner = 0;
  std::vector<std::string> shown_in_shm;  // names in the host's /dev/shm
};

struct Isolation {
  bool mounts = false;
  bool ipc = false;
  bool shm = false;
  uint64_t shm_device = 0;
  std::vector<std::string> shown_in_shm;  // paths
  bool tmp = false;
  bool user_namespace = false;
  bool host_ipc_limits = false;
  bool host_mounts = false;
  std::vector<std::string> problems;  // beyond a lack of privilege
};

// The namespaces that the calling process is in, to come back to after a job.
class HomeNamespaces {
 public:
  HomeNamespaces();
  bool return_from(const Isolation& isolation) const;

 private:
  Fd mounts_;
  Fd ipc_;
};

// Moves the calling process, which must have one thread, into new namespaces as far as it may.
Isolation isolate(const IsolationPlan& plan, const HostSettings& host);
// For another process to enter those that isolate() has made for the caller.
Result<std::vector<Fd>> open_namespaces(const Isolation& isolation);
// Shows the host's /tmp again, and stops showing what is the host's inside the job's /dev/shm.
void undo_overlays(const IsolationPlan& plan, const Isolation& isolation);
// Lists and frees what the job has left. The kernel would, but only some time after the namespaces'
// last process has gone, and the job's memory is offered to the next job before that.
std::vector<Leftover> sweep_namespaces(const Isolation& isolation);
// What the job's segments and /dev/shm hold now.
uint64_t shared_memory_in_use(const Isolation& isolation);

}  // namespace bulkhead::node::inline contain
