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

  bool has_gpus() const;
  // Then they are checked, and fenced off.
  bool describes_gpus() const;
  bool wants_nvml() const;
};

struct DeviceMatch {
  NodeDevices devices;
  std::string fault;  // empty: nothing is missing
};

// `by_nvml` is an error if the library failed, or was not asked.
DeviceMatch match_devices(const NodeGres& gres, const Result<FoundGpus>& by_nvml);

}  // namespace bulkhead::node::inline hardware
