// Holds a node's Gres= and gres.conf against what is on its host.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/cluster.h"
#include "node/hardware/gpu_probe.h"

namespace bulkhead::node::inline hardware {

// What gres.conf says about one node, of the resources that it has.
struct NodeGres {
  NodeGres(const NodeSpec& spec, const DeviceSettings& settings);

  std::vector<Counted> wanted;
  std::vector<GresLine> lines;
  std::optional<bool> detects;  // AutoDetect
  bool constrains;
  bool constrains_tasks = false;
  std::vector<std::string> makers_variables;  // by AutoDetect, for GPUs that are not NVIDIA's

  bool has_gpus() const;
  // Then they are checked, and fenced off.
  bool describes_gpus() const;
  bool wants_nvml() const;
};

// What is said of the CPUs near a GPU.
struct GpuAffinity {
  std::vector<uint32_t> cores;      // by gres.conf
  std::vector<uint32_t> host_cpus;  // by NVML
};

struct DeviceMatch {
  NodeDevices devices;
  std::string fault;                    // empty: nothing is missing
  std::vector<GpuAffinity> affinities;  // beside the devices
};

// `by_nvml` is an error if the library failed, or was not asked.
DeviceMatch match_devices(const NodeGres& gres, const Result<FoundGpus>& by_nvml);
// `threads` is the one behind each of the node's CPUs. Without them, only gres.conf can tell, and
// the node is taken to be as it is configured.
std::vector<GpuPlace> locate_gpus(const DeviceMatch& match, const NodeSpec& node,
                                  const std::vector<HostCpu>& threads);

}  // namespace bulkhead::node::inline hardware
