// Control groups, v1 and v2 behind one type. Only the cgroup*.cpp files know their file names.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/fd.h"

namespace bulkhead {

enum class CgroupVersion : uint8_t { kNone, kV1, kV2 };

using Controllers = uint8_t;
inline constexpr Controllers kMemory = 1;
inline constexpr Controllers kPids = 2;
inline constexpr Controllers kCpuQuota = 4;
inline constexpr Controllers kCpuSet = 8;
inline constexpr Controllers kDevices = 16;  // v2 needs no controller for this
inline constexpr Controllers kCpuTime = 32;  // nor for this
inline constexpr Controllers kAllControllers = 63;

// With everything below the cgroup included.
struct MemoryReading {
  uint64_t usage = 0;
  uint64_t need = 0;   // heap, tmpfs and shared segments: what reclaim cannot simply drop
  uint64_t cache = 0;  // file pages
  uint64_t kernel = 0;
  uint64_t major_faults = 0;
  std::optional<uint64_t> refaults;  // not counted by old kernels on v1
};

struct CpuTime {
  uint64_t user_us = 0;
  uint64_t system_us = 0;
};

// One directory on v2, and one for each hierarchy on v1.
class Cgroup {
 public:
  // The calling process's. The arguments are /proc/self/cgroup and /proc/self/mountinfo.
  static Cgroup locate(std::string_view membership, std::string_view mounts);
  static Cgroup own();
  static Cgroup from_paths(const std::vector<std::string>& paths);

  CgroupVersion version() const { return version_; }
  bool has(Controllers wanted) const { return (controllers() & wanted) == wanted; }
  Controllers controllers() const;
  // The directories that remove() takes away.
  std::vector<std::string> paths() const;

  // Names a child without making it. On v1 it has directories for `wanted` only, and shares its
  // parent's others. Either way it has one that tracks its processes, if the parent does.
  Cgroup child(std::string_view name, Controllers wanted = kAllControllers) const;
  Cgroup parent() const;
  // v1: without the hierarchies that hold none of these.
  Cgroup only(Controllers wanted) const;
  std::vector<std::string> child_names() const;
  Result<> make() const;
  // Like make(), but leaves out the hierarchies that refuse.
  void make_where_allowed();
  // Lets children use the controllers, and returns this cgroup with those that they can.
  Cgroup delegate(Controllers wanted) const;
  // v1 only. All of its directories or none.
  bool rename_to(const Cgroup& other) const;
  // With whatever is below. False while a process remains.
  bool remove() const;

  // cgroup_processes.cpp
  // Moves the calling process, which must have one thread.
  Result<> join() const;
  // fork(), with the child in this cgroup. A child that cannot get in calls `on_join_error`, which
  // must not return.
  Result<pid_t> fork_into(const std::function<void(const Error&)>& on_join_error) const;
  // Another process joins by writing "0" to each in turn. From the first on, kill_all() finds it.
  Result<std::vector<Fd>> open_process_lists() const;
  std::vector<pid_t> processes() const;
  // One round of SIGKILL. Repeat it until no process is left.
  void kill_all() const;

  // cgroup_limits.cpp
  // `swap` is on top of `memory`; nothing leaves it unlimited.
  Result<> limit_memory(uint64_t memory, std::optional<uint64_t> swap) const;
  void protect_memory(uint64_t bytes) const;
  Result<> limit_processes(uint64_t count) const;
  Result<> limit_cpu_time(uint32_t cpus) const;
  Result<> limit_cpus(const std::vector<uint32_t>& cpus) const;
  // v1 only: the peak of memory, and the CPU time.
  bool reset_meters() const;
  // Gives the page cache back, which frees dead children. It may take long.
  void reclaim(uint64_t bytes) const;

  // cgroup_devices.cpp. Adds to what the cgroups above deny, and cannot be undone.
  Result<> deny_devices(const std::vector<std::string>& files) const;

  // cgroup_readings.cpp
  std::optional<MemoryReading> read_memory() const;
  std::optional<uint64_t> memory_usage() const;
  uint64_t memory_need() const;  // 0 if it cannot be read
  std::optional<uint64_t> memory_peak() const;
  std::optional<uint64_t> memory_limit() const;
  std::optional<double> cpu_time_limit() const;  // in CPUs
  // Of all that has ever run in it, also of children that nobody has waited for.
  std::optional<uint64_t> cpu_us() const;
  std::optional<CpuTime> cpu_time() const;
  uint64_t oom_kills() const;  // of processes in it, by any cause
  // Whether a kill came at a limit that the processes have set themselves, in a cgroup below. v1
  // does not say, so there it is whether anything was killed below.
  bool had_oom_below() const;
  uint64_t refused_forks() const;
  std::optional<double> memory_pressure() const;   // "full", over 10 seconds, in percent
  std::optional<uint64_t> memory_wait_us() const;  // in all, of any process: "some"
  // Removed, but still holding kernel memory. On v1, of the whole host.
  uint64_t dying_count() const;

 private:
  friend class OomCounter;

  struct Directory {
    std::string path;
    Controllers controllers = 0;
    bool owned = true;
  };

  // Empty if there is no such controller.
  std::string file(Controllers controller, std::string_view v1_name,
                   std::string_view v2_name) const;
  const Directory* tracker() const;

  CgroupVersion version_ = CgroupVersion::kNone;
  std::vector<Directory> directories_;
};

// Counts the times that a cgroup's own limit, and no other, made the kernel look for a victim.
class OomCounter {
 public:
  OomCounter() = default;
  explicit OomCounter(const Cgroup& cgroup);
  // Brings the next two up to date.
  void look();
  uint64_t count() const { return count_; }
  // Whether a kill that is seen now can be put down to this limit.
  bool was_just_hit() const;
  // What has been counted so far explains no kill from now on.
  void forget_last_hit() { last_hit_ = Instant(); }

 private:
  uint64_t read();

  std::string events_file_;
  // v1 notifies every cgroup below the one that ran out, so the parent's count is taken off.
  Fd own_notices_;
  Fd parent_notices_;
  int64_t balance_ = 0;
  uint64_t count_ = 0;
  Instant last_hit_;
};

}  // namespace bulkhead
