// NVIDIA's management library, loaded at run time. A driver can stall any of these calls for good,
// so they belong in a child that nobody has to wait for.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/shared_library.h"
#include "model/hardware.h"

namespace bulkhead::node::inline hardware {

struct GpuIdentity {
  std::string uuid;
  std::string model;
  std::optional<uint32_t> minor;    // of /dev/nvidiaN
  int32_t domain = kUnknownDomain;  // the NUMA node that it is attached to, if the driver knows
  std::vector<uint32_t> near_cpus;  // by the kernel's numbers
  uint64_t bus_address = 0;
};

struct GpuUser {
  pid_t pid = 0;
  std::optional<uint64_t> memory_bytes;
};

struct GpuLoad {
  std::optional<uint32_t> busy_percent;  // a partitioned GPU does not tell
  std::vector<GpuUser> users;
};

class Nvml {
 public:
  using Handle = void*;

  static Result<Nvml> load();

  // Those that can be reached, in NVML's order, which need not be that of the bus.
  std::vector<Handle> gpus() const;
  GpuIdentity identify(Handle gpu) const;
  std::optional<GpuLoad> read_load(Handle gpu) const;

 private:
  explicit Nvml(SharedLibrary library) : library_(library) {}

  SharedLibrary library_;
};

// Whether a GPU on which one of the processes computes is busy. False without the library.
bool keeps_a_gpu_busy(const std::vector<pid_t>& pids);

}  // namespace bulkhead::node::inline hardware
