// Processes as /proc shows them. A process that hangs in exec() blocks whoever reads its stat, io
// or wchan, and one that holds the lock on its memory map blocks smaps_rollup. The calls here that
// "can stall" read those, so make them from a child. No process can block the others.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bulkhead::node::inline contain {

// Between two rounds of SIGKILL.
inline constexpr std::chrono::milliseconds kKillPause(10);

struct ProcessStatus {
  pid_t pid = 0;
  pid_t parent = 0;
  char state = '?';
  std::string name;
  uint64_t threads = 0;
};

struct ProcessInfo : ProcessStatus {
  // With those of the children that it has waited for.
  uint64_t user_cpu_us = 0;
  uint64_t system_cpu_us = 0;
  uint64_t major_faults = 0;
  int64_t start_uptime = 0;  // in seconds since the boot
};

struct DiskTraffic {
  uint64_t read_bytes = 0;
  uint64_t written_bytes = 0;
};

// The ids among the words of `text`. A process outside our PID namespace is listed as 0, which
// kill() takes for our own group, so that is left out.
std::vector<pid_t> pids_in(std::string_view text);
std::optional<ProcessStatus> read_status(pid_t pid);
// These two can stall.
std::optional<ProcessInfo> read_process(pid_t pid);
DiskTraffic read_disk_traffic(pid_t pid);
// Whether it has a handler for the signal, and is not asleep: it may be in that handler.
bool may_be_handling(pid_t pid, int signal);
// Everything below `root`, parents first, apart from the `skipped` and what is below them.
std::vector<pid_t> descendants_of(pid_t root, const std::vector<pid_t>& skipped = {});
// Our number for the process that `root`, which may be in a PID namespace below, knows as `number`.
std::optional<pid_t> find_descendant(pid_t root, pid_t number);
void drop_zombies(std::vector<pid_t>& pids);
// Heap and shared memory, swapped or not. A shared page counts in full.
uint64_t private_footprint(pid_t pid);
// Its share of heap and shared memory. It can stall.
uint64_t proportional_footprint(pid_t pid, uint64_t& of_which_shared);

// "sleep, python3 and 4 more"
std::string name_processes(const std::vector<pid_t>& pids);
// "dd (pid 71) waits in state D"
std::string describe_states(const std::vector<pid_t>& pids);
// "dd (pid 71) waits in fuse_wait_answer". It can stall.
std::string describe_waits(const std::vector<pid_t>& pids);

// SIGKILL, for its process group too if that is in another session than the caller.
void kill_with_group(pid_t pid);
// Reaps the children that have ended. Returns whether any is left.
bool reap_children();
// For a subreaper: one round of SIGKILL over everything below it.
void kill_descendants(const std::vector<pid_t>& skipped = {});
// For a subreaper with nothing else to do: kills and reaps until it has no child, for up to 2
// seconds.
void clear_descendants();

}  // namespace bulkhead::node::inline contain
