#include "contain/gpu_activity.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>

namespace bulkhead {
namespace {

constexpr unsigned kBusyPercent = 5;
constexpr unsigned kMostProcesses = 1024;

// The layouts that NVML's documentation gives for these calls. Each returns 0 on success.
struct Utilization {
  unsigned gpu;
  unsigned memory;
};

struct GpuProcess {
  unsigned pid;
  uint64_t used_memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

template <class... Args>
bool call(void* library, const char* name, Args... arguments) {
  auto* function = reinterpret_cast<int (*)(Args...)>(dlsym(library, name));
  return function != nullptr && function(arguments...) == 0;
}

bool is_used_by(void* library, void* device, const std::vector<pid_t>& pids) {
  std::vector<GpuProcess> users(kMostProcesses);
  unsigned count = kMostProcesses;
  if (!call(library, "nvmlDeviceGetComputeRunningProcesses_v3", device, &count, users.data()) &&
      !call(library, "nvmlDeviceGetComputeRunningProcesses_v2", device, &count, users.data())) {
    return false;
  }
  users.resize(std::min(count, kMostProcesses));
  return std::any_of(users.begin(), users.end(), [&](const GpuProcess& user) {
    return std::find(pids.begin(), pids.end(), static_cast<pid_t>(user.pid)) != pids.end();
  });
}

}  // namespace

bool keeps_a_gpu_busy(const std::vector<pid_t>& pids) {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  unsigned devices = 0;
  if (library == nullptr || !call(library, "nvmlInit_v2") ||
      !call(library, "nvmlDeviceGetCount_v2", &devices)) {
    return false;
  }
  for (unsigned index = 0; index < devices; ++index) {
    void* device = nullptr;
    if (!call(library, "nvmlDeviceGetHandleByIndex_v2", index, &device)) continue;
    if (!is_used_by(library, device, pids)) continue;
    // A partitioned GPU does not tell its utilisation, and the job gets the benefit of the doubt.
    Utilization utilization{};
    if (!call(library, "nvmlDeviceGetUtilizationRates", device, &utilization)) return true;
    if (utilization.gpu >= kBusyPercent) return true;
  }
  return false;
}

}  // namespace bulkhead
