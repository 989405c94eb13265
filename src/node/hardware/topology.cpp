#include "node/hardware/topology.h"

#include <hwloc.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <set>

#include "base/units.h"
#include "model/resources.h"
#include "node/hardware/gpu_probe.h"

namespace bulkhead::node::inline hardware {
namespace {

std::vector<HostCpu> locate(hwloc_topology_t machine, const std::vector<uint32_t>& allowed) {
  std::vector<HostCpu> threads;
  for (hwloc_obj_t thread = nullptr;
       (thread = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_PU, thread)) != nullptr;) {
    if (!std::ranges::binary_search(allowed, thread->os_index)) continue;
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_CORE, thread);
    hwloc_obj_t socket = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_PACKAGE, thread);
    threads.push_back({thread->os_index, (core != nullptr ? core : thread)->logical_index,
                       socket != nullptr ? socket->logical_index : 0,
                       static_cast<uint32_t>(std::max(0, hwloc_bitmap_first(thread->nodeset)))});
  }
  return threads;
}

// "gpu:nvidia_a100:2,gpu:nvidia_t4:1", or "gpu:3" if only their files are found.
std::string describe_gpus() {
  const Result<FoundGpus> by_nvml = await_gpus();
  std::vector<Counted> kinds;
  for (const FoundGpu& gpu : by_nvml ? *by_nvml : gpus_in_dev()) {
    auto same = std::ranges::find(kinds, gpu.model, &Counted::type);
    if (same == kinds.end()) same = kinds.insert(same, {"gpu", gpu.model, 0});
    ++same->count;
  }
  return to_string(kinds);
}

}  // namespace

Hardware read_hardware(const std::vector<uint32_t>& allowed, std::optional<double> cpu_time_limit) {
  setenv("HWLOC_PLUGINS_PATH", "", 1);  // they find devices, which takes long
  Hardware hardware{
      static_cast<uint32_t>(sysconf(_SC_NPROCESSORS_ONLN)),
      static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) / kMebibyte};
  hwloc_topology_t machine = nullptr;
  if (hwloc_topology_init(&machine) == 0) {
    // It visits every CPU. Setting HWLOC_COMPONENTS would turn off hwloc's other variables.
    hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_cache_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_NONE);
    if (hwloc_topology_load(machine) == 0) hardware.threads = locate(machine, allowed);
    hwloc_topology_destroy(machine);
  }
  if (hardware.threads.empty()) {
    for (const uint32_t cpu : allowed) hardware.threads.push_back({cpu, cpu});
  }
  const auto threads = static_cast<double>(hardware.threads.size());
  const double quota = std::ceil(cpu_time_limit.value_or(threads));
  hardware.usable_cpus = static_cast<uint32_t>(std::clamp(quota, 1.0, threads));
  return hardware;
}

std::string describe_machine(const Hardware& hardware, uint64_t memory_bytes) {
  std::map<uint32_t, uint32_t> threads_of_cores;
  std::set<uint32_t> sockets;
  for (const HostCpu& thread : hardware.threads) {
    ++threads_of_cores[thread.core];
    sockets.insert(thread.socket);
  }
  const size_t cores = threads_of_cores.size();
  const size_t threads = threads_of_cores.begin()->second;
  std::string line = format("CPUs={}", hardware.usable_cpus);
  if (cores * threads == hardware.usable_cpus && cores % sockets.size() == 0) {
    line += format(" Sockets={} CoresPerSocket={} ThreadsPerCore={}", sockets.size(),
                   cores / sockets.size(), threads);
  }
  line += format(" RealMemory={}", memory_bytes / kMebibyte);
  if (struct statvfs disk{}; statvfs("/tmp", &disk) == 0)
    line += format(" TmpDisk={}", uint64_t{disk.f_blocks} * disk.f_frsize / kMebibyte);
  if (const std::string gpus = describe_gpus(); !gpus.empty()) line += " Gres=" + gpus;
  return line;
}

}  // namespace bulkhead::node::inline hardware
