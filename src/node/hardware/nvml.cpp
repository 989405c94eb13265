#include "node/hardware/nvml.h"

#include <algorithm>
#include <bit>
#include <climits>

#include "model/lists.h"

namespace bulkhead::node::inline hardware {
namespace {

constexpr unsigned kBusyPercent = 5;
constexpr unsigned kMostGpuUsers = 1024;
constexpr unsigned kMostHostCpus = 4096;
constexpr unsigned kLongestNvmlText = 256;
constexpr uint64_t kNotAvailable = UINT64_MAX;
constexpr unsigned kScopeOfNumaNode = 0;
constexpr int kNoSuchFunction = 13;

// The layouts that NVML's documentation gives for these calls. Each returns 0 on success.
struct NvmlUtilization {
  unsigned gpu;
  unsigned memory;
};

struct NvmlProcess {
  unsigned pid;
  uint64_t used_memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct NvmlPciInfo {
  char old_text[16];
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned ids[2];
  char text[32];
};

template <class... Args>
int call_nvml(const SharedLibrary& library, const std::string& name, Args... arguments) {
  auto* function = library.find<int(Args...)>(name.c_str());
  return function != nullptr ? function(arguments...) : kNoSuchFunction;
}

std::string nvml_text(const SharedLibrary& library, const char* name, void* gpu) {
  char text[kLongestNvmlText + 1] = {};
  return call_nvml(library, name, gpu, &text[0], kLongestNvmlText) == 0 ? text : "";
}

std::vector<uint32_t> cpus_near(const SharedLibrary& library, void* gpu) {
  constexpr unsigned kBits = sizeof(unsigned long) * CHAR_BIT;
  unsigned long words[kMostHostCpus / kBits] = {};
  std::vector<uint32_t> cpus;
  if (call_nvml(library, "nvmlDeviceGetCpuAffinity", gpu, kMostHostCpus / kBits, &words[0]) != 0)
    return cpus;
  for (uint32_t cpu = 0; cpu < kMostHostCpus; ++cpu) {
    if ((words[cpu / kBits] >> cpu % kBits & 1) != 0) cpus.push_back(cpu);
  }
  return cpus;
}

bool add_gpu_users(const SharedLibrary& library, const std::string& call, void* gpu,
                   std::vector<GpuUser>& users) {
  std::vector<NvmlProcess> found(kMostGpuUsers);
  unsigned count = kMostGpuUsers;
  int code = call_nvml(library, call + "_v3", gpu, &count, found.data());
  if (code == kNoSuchFunction) code = call_nvml(library, call + "_v2", gpu, &count, found.data());
  if (code != 0) return false;
  found.resize(std::min(count, kMostGpuUsers));
  for (const NvmlProcess& process : found) {
    GpuUser user{static_cast<pid_t>(process.pid)};
    if (process.used_memory != kNotAvailable) user.memory_bytes = process.used_memory;
    if (std::ranges::count(users, user.pid, &GpuUser::pid) == 0) users.push_back(user);
  }
  return true;
}

}  // namespace

Result<Nvml> Nvml::load() {
  BH_LET(const SharedLibrary library, SharedLibrary::load("libnvidia-ml.so.1"));
  const int code = call_nvml(library, "nvmlInit_v2");
  if (code == 0) return Nvml(library);
  auto* describe = library.find<const char*(int)>("nvmlErrorString");
  return fail("{} (error {})", describe != nullptr ? describe(code) : "it does not start", code);
}

std::vector<Nvml::Handle> Nvml::gpus() const {
  std::vector<Handle> handles;
  unsigned count = 0;
  if (call_nvml(library_, "nvmlDeviceGetCount_v2", &count) != 0) return handles;
  for (unsigned index = 0; index < count; ++index) {
    Handle gpu = nullptr;
    if (call_nvml(library_, "nvmlDeviceGetHandleByIndex_v2", index, &gpu) == 0)
      handles.push_back(gpu);
  }
  return handles;
}

GpuIdentity Nvml::identify(Handle gpu) const {
  GpuIdentity identity{nvml_text(library_, "nvmlDeviceGetUUID", gpu),
                       nvml_text(library_, "nvmlDeviceGetName", gpu)};
  if (unsigned number = 0; call_nvml(library_, "nvmlDeviceGetMinorNumber", gpu, &number) == 0)
    identity.minor = number;
  unsigned long domains = 0;
  const int code =
      call_nvml(library_, "nvmlDeviceGetMemoryAffinity", gpu, 1U, &domains, kScopeOfNumaNode);
  if (code == 0 && domains != 0) identity.domain = std::countr_zero(domains);
  identity.near_cpus = cpus_near(library_, gpu);
  if (NvmlPciInfo pci{}; call_nvml(library_, "nvmlDeviceGetPciInfo_v3", gpu, &pci) == 0)
    identity.bus_address = uint64_t{pci.domain} << 16 | pci.bus << 8 | pci.device;
  return identity;
}

std::optional<GpuLoad> Nvml::read_load(Handle gpu) const {
  GpuLoad load;
  if (!add_gpu_users(library_, "nvmlDeviceGetComputeRunningProcesses", gpu, load.users))
    return std::nullopt;
  add_gpu_users(library_, "nvmlDeviceGetGraphicsRunningProcesses", gpu, load.users);
  if (NvmlUtilization rates{};
      call_nvml(library_, "nvmlDeviceGetUtilizationRates", gpu, &rates) == 0)
    load.busy_percent = std::min(rates.gpu, 100U);
  return load;
}

bool keeps_a_gpu_busy(const std::vector<pid_t>& pids) {
  const Result<Nvml> nvml = Nvml::load();
  if (!nvml) return false;
  const auto is_ours = [&](const GpuUser& user) { return holds(pids, user.pid); };
  return std::ranges::any_of(nvml->gpus(), [&](Nvml::Handle gpu) {
    const GpuLoad load = nvml->read_load(gpu).value_or(GpuLoad());
    // Where the figure is not known, the job gets the benefit of the doubt.
    return std::ranges::any_of(load.users, is_ours) &&
           load.busy_percent.value_or(kBusyPercent) >= kBusyPercent;
  });
}

}  // namespace bulkhead::node::inline hardware
