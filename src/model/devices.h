// gres.conf: which device files a node's generic resources stand for.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/hardware.h"

namespace bulkhead::inline model {

// A line of gres.conf.
struct GresLine {
  std::string nodes;  // a host list; empty: all
  std::string name;
  std::string type;
  std::vector<std::string> files;
  uint64_t count = 0;
  bool detects = false;                // AutoDetect=nvml
  std::vector<std::string> variables;  // that name a job's GPUs, by Flags=
  std::vector<uint32_t> cores;         // that are near its devices
};

struct DeviceSettings {
  bool constrain = true;  // ConstrainDevices
  std::vector<GresLine> lines;
  // Only where that line is written, since it keeps tasks from sending data from GPU to GPU.
  bool constrain_tasks = false;
};

struct Device {
  std::vector<std::string> files;
  std::string uuid;                 // empty unless NVML knows it
  uint32_t number = 0;              // by which CUDA knows it while none is hidden
  int32_t domain = kUnknownDomain;  // the NUMA node that it is attached to
};

// What an agent has found on its host. NodeShare::gpus counts along them.
struct NodeDevices {
  bool constrain = false;
  std::vector<Device> devices;
  std::vector<std::string> variables;
  bool constrain_tasks = false;
};

}  // namespace bulkhead::inline model
