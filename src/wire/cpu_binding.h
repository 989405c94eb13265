// --cpu-bind, which travels as text: srun checks it, and a step's helper works out each task's
// CPUs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/distribution.h"
#include "model/hardware.h"

namespace bulkhead::inline wire {

enum class BindTo : uint8_t {
  kDefault,
  kNone,
  kThreads,
  kCores,
  kSockets,
  kDomains,  // NUMA
  kRank,
  kDomainRank,
  kCpuMap,
  kCpuMask,
  kDomainMap,
  kDomainMask,
};

inline constexpr EnumWord<BindTo> kBindingWords[] = {
    {BindTo::kNone, "none"},
    {BindTo::kThreads, "threads"},
    {BindTo::kCores, "cores"},
    {BindTo::kSockets, "sockets"},
    {BindTo::kDomains, "ldoms"},
    {BindTo::kRank, "rank"},
    {BindTo::kDomainRank, "rank_ldom"},
    {BindTo::kCpuMap, "map_cpu:"},
    {BindTo::kCpuMask, "mask_cpu:"},
    {BindTo::kDomainMap, "map_ldom:"},
    {BindTo::kDomainMask, "mask_ldom:"},
};
constexpr auto& words_of(BindTo) { return kBindingWords; }

inline bool is_unbound(BindTo target) {
  return target == BindTo::kDefault || target == BindTo::kNone;
}

struct CpuBinding {
  BindTo target = BindTo::kDefault;
  bool verbose = false;
  std::string list;                         // as typed
  std::vector<std::vector<uint32_t>> sets;  // the list's CPUs or domains, for each task in turn
};

// "cores", "verbose,map_cpu:0,2*3" or "mask_cpu:0x3,0xc"
Result<CpuBinding> parse_cpu_binding(std::string_view text);
// "0x3"
std::string format_cpu_mask(const std::vector<uint32_t>& cpus);

struct TaskShape {
  uint32_t tasks = 1;  // on the node
  uint32_t cpus_per_task = 1;
  uint32_t threads_per_core = 0;  // 0: all
  Distribution distribution;
};

// Each task's CPUs, out of those that the step has on the node.
Result<std::vector<std::vector<uint32_t>>> bind_tasks(const CpuBinding& binding,
                                                      std::vector<HostCpu> cpus,
                                                      const TaskShape& shape);

}  // namespace bulkhead::inline wire
