// Finds NVIDIA's GPUs. The library is asked by a program of its own, which a driver may stall.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "model/hardware.h"

namespace bulkhead::node::inline hardware {

inline constexpr std::string_view kGpuProbeOption = "--gpus";  // of bulkhead-keeper
// Without its persistence daemon, the driver takes seconds to wake each GPU.
inline constexpr std::chrono::seconds kNvmlPatience(60);

struct FoundGpu {
  std::string file;   // empty where the driver has none, as under WSL
  std::string uuid;   // empty unless it was found by NVML
  std::string model;  // "nvidia_h100_80gb_hbm3"
  int32_t domain = kUnknownDomain;
  std::vector<uint32_t> near_cpus;  // by the kernel's numbers
};

using FoundGpus = std::vector<FoundGpu>;

// What `bulkhead-keeper --gpus` does. It exits without the library's clean-up, which may stall too.
[[noreturn]] int print_gpus();

// Destroying it kills a program that has not answered, and does not wait for that.
class GpuProbe {
 public:
  GpuProbe();
  ~GpuProbe();

  // Readable when there is something for poll(), unless the program could not be started.
  int fd() const { return output_.get(); }
  // In CUDA's order, once the program is done.
  std::optional<Result<FoundGpus>> poll();

 private:
  pid_t pid_ = 0;
  Fd output_;
  std::string received_;
  bool has_answered_ = false;
};

// Waits for a probe, for up to kNvmlPatience.
Result<FoundGpus> await_gpus();
// By the files in /dev alone.
FoundGpus gpus_in_dev();
bool is_nvidia_gpu_file(std::string_view path);

}  // namespace bulkhead::node::inline hardware
