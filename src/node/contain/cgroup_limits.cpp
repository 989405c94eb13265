#include "base/files.h"
#include "node/contain/cgroup.h"

namespace bulkhead {
namespace {

constexpr uint64_t kCpuPeriodUs = 100'000;  // the kernel's default

}  // namespace

Result<> Cgroup::limit_memory(uint64_t memory, std::optional<uint64_t> swap) const {
  BH_TRY(write_kernel_file(file(kMemory, "memory.limit_in_bytes", "memory.max"),
                           std::to_string(memory)));
  if (!swap) return {};
  const bool is_v1 = version_ == CgroupVersion::kV1;
  auto written = write_kernel_file(file(kMemory, "memory.memsw.limit_in_bytes", "memory.swap.max"),
                                   std::to_string(is_v1 ? memory + *swap : *swap));
  if (written || written.error().system_code != ENOENT) return written;
  // The kernel does not account swap. v1 can still keep the cgroup out of it.
  if (is_v1 && *swap == 0) return write_kernel_file(file(kMemory, "memory.swappiness", ""), "0");
  return {};
}

void Cgroup::protect_memory(uint64_t bytes) const {
  if (version_ != CgroupVersion::kV2 || !has(kMemory)) return;
  (void)write_kernel_file(file(kMemory, "", "memory.min"), std::to_string(bytes));
}

Result<> Cgroup::limit_processes(uint64_t count) const {
  return write_kernel_file(file(kPids, "pids.max", "pids.max"), std::to_string(count));
}

Result<> Cgroup::limit_cpu_time(uint32_t cpus) const {
  return write_kernel_file(file(kCpuQuota, "cpu.cfs_quota_us", "cpu.max"),
                           std::to_string(cpus * kCpuPeriodUs));
}

Result<> Cgroup::limit_cpus(const std::vector<uint32_t>& cpus) const {
  std::string list;
  for (const uint32_t cpu : cpus) list += format("{}{}", list.empty() ? "" : ",", cpu);
  return write_kernel_file(file(kCpuSet, "cpuset.cpus", "cpuset.cpus"), list);
}

bool Cgroup::reset_meters() const {
  return version_ == CgroupVersion::kV1 &&
         write_kernel_file(file(kMemory, "memory.max_usage_in_bytes", ""), "0") &&
         (!has(kCpuTime) || write_kernel_file(file(kCpuTime, "cpuacct.usage", ""), "0"));
}

void Cgroup::reclaim(uint64_t bytes) const {
  if (!has(kMemory)) return;
  // Falling short is an error to the kernel, and expected here.
  (void)write_kernel_file(file(kMemory, "memory.force_empty", "memory.reclaim"),
                          std::to_string(bytes));
}

}  // namespace bulkhead
