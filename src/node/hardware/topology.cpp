#include "node/hardware/topology.h"

#include <hwloc.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "model/resources.h"
#include "node/hardware/gpu_probe.h"

namespace bulkhead {
namespace {

size_t count_threads(const Topology& topology) {
  size_t threads = 0;
  for (const auto& core : topology.cores) threads += core.size();
  return threads;
}

void add_cores(hwloc_topology_t machine, const std::vector<uint32_t>& allowed, Topology& topology) {
  std::set<hwloc_obj_t> sockets;
  hwloc_obj_t previous = nullptr;
  for (hwloc_obj_t thread = nullptr;
       (thread = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_PU, thread)) != nullptr;) {
    if (!std::binary_search(allowed.begin(), allowed.end(), thread->os_index)) continue;
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_CORE, thread);
    if (core == nullptr || core != previous) topology.cores.emplace_back();
    topology.cores.back().push_back(thread->os_index);
    sockets.insert(hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_PACKAGE, thread));
    previous = core;
  }
  topology.sockets = std::max<size_t>(1, sockets.size());
}

// "gpu:nvidia_a100:2,gpu:nvidia_t4:1", or "gpu:3" if only their files are found.
std::string describe_gpus() {
  const Result<FoundGpus> by_nvml = await_gpus();
  std::vector<Counted> kinds;
  for (const FoundGpu& gpu : by_nvml ? *by_nvml : gpus_in_dev()) {
    const auto same = std::find_if(kinds.begin(), kinds.end(),
                                   [&](const Counted& kind) { return kind.type == gpu.model; });
    if (same == kinds.end()) {
      kinds.push_back({"gpu", gpu.model, 1});
    } else {
      ++same->count;
    }
  }
  return to_string(kinds);
}

}  // namespace

Topology Topology::read(const std::vector<uint32_t>& allowed,
                        std::optional<double> cpu_time_limit) {
  // Plugins find devices, which takes long, and the x86 back end visits every CPU.
  setenv("HWLOC_PLUGINS_PATH", "", 1);
  setenv("HWLOC_COMPONENTS", "-x86", 0);
  Topology topology;
  hwloc_topology_t machine = nullptr;
  if (hwloc_topology_init(&machine) == 0) {
    hwloc_topology_set_cache_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_NONE);
    if (hwloc_topology_load(machine) == 0) add_cores(machine, allowed, topology);
    hwloc_topology_destroy(machine);
  }
  if (topology.cores.empty()) {
    for (const uint32_t cpu : allowed) topology.cores.push_back({cpu});
  }
  const auto threads = static_cast<double>(count_threads(topology));
  const double quota = std::ceil(cpu_time_limit.value_or(threads));
  topology.usable_cpus = static_cast<uint32_t>(std::clamp(quota, 1.0, threads));
  return topology;
}

std::vector<uint32_t> Topology::number_cpus(uint32_t claimed) const {
  std::vector<uint32_t> numbers;
  if (claimed > usable_cpus || usable_cpus < count_threads(*this)) return numbers;
  // A node that claims no more CPUs than it has cores gives each job whole cores' first threads.
  const bool by_core = claimed <= cores.size();
  for (const auto& core : cores) {
    numbers.insert(numbers.end(), core.begin(), by_core ? core.begin() + 1 : core.end());
  }
  return numbers;
}

std::string describe_machine(const Topology& topology, uint64_t memory_bytes) {
  const size_t cores = topology.cores.size();
  const size_t threads = topology.cores.front().size();
  std::string line = format("CPUs={}", topology.usable_cpus);
  if (cores * threads == topology.usable_cpus && cores % topology.sockets == 0) {
    line += format(" Sockets={} CoresPerSocket={} ThreadsPerCore={}", topology.sockets,
                   cores / topology.sockets, threads);
  }
  line += format(" RealMemory={}", memory_bytes / kMebibyte);
  if (struct statvfs disk{}; statvfs("/tmp", &disk) == 0) {
    line += format(" TmpDisk={}", uint64_t{disk.f_blocks} * disk.f_frsize / kMebibyte);
  }
  if (const std::string gpus = describe_gpus(); !gpus.empty()) line += " Gres=" + gpus;
  return line;
}

}  // namespace bulkhead
