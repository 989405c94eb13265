// What the module and a job's watcher say to each other: packets of words, with descriptors. The
// daemons' codec cannot be linked into a module.
//
//   step ID ENDS_JOB NAME ARRAY_TASK        from slurmstepd, which stays connected
//   task PID                                its first task is in its cgroup
//   end                                      the reply has lines for the job's error output
//   join HOST_IPC                           from a task; the reply has the job's namespaces
//   over                                    from the epilog
//   evict                                   from the watcher of a job that is crowded out
//
// A reply's first word is empty, or names a fault.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/fd.h"

namespace bulkhead::slurm_plugin {

// Slurm's numbers for its special steps.
inline constexpr uint32_t kSlurmInteractiveStep = 0xFFFFFFFA;
inline constexpr uint32_t kSlurmBatchStep = 0xFFFFFFFB;
inline constexpr uint32_t kSlurmExternStep = 0xFFFFFFFC;
std::string slurm_step_name(uint32_t step);

struct Packet {
  std::vector<std::string> words;
  std::vector<Fd> descriptors;

  // Empty if there is none.
  std::string word(size_t index) const { return index < words.size() ? words[index] : ""; }
};

Result<std::pair<Fd, Fd>> make_packet_pair();
// No socket from these two blocks.
Result<Fd> listen_for_packets(const std::string& path);
Result<Fd> connect_for_packets(const std::string& path);
Result<> send_packet(int socket, const std::vector<std::string>& words,
                     const std::vector<int>& descriptors = {});
Result<Packet> receive_packet(int socket, Instant deadline);
// Sends, and waits for the reply. A fault that it names is an error.
Result<Packet> ask_watcher(int socket, const std::vector<std::string>& words, uint32_t seconds);

}  // namespace bulkhead::slurm_plugin
