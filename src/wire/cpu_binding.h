// --cpu-bind, which travels as text: srun checks it, and a step's helper works out each task's
// CPUs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/distribution.h"
#include "model/hardware.h"

namespace bulkhead::inline wire {

enum class BindTo : uint8_t {
  kDefault,  // automatic
  kNone,
  kThreads,
  kCores,
  kSockets,
  kDomains,  // NUMA
  kDomainRank,
  kCpuMap,
  kCpuMask,
  kDomainMap,
  kDomainMask,
};

inline constexpr EnumWord<BindTo> kBindingWords[] = {
    {BindTo::kNone, "none"},           {BindTo::kThreads, "threads"},
    {BindTo::kCores, "cores"},         {BindTo::kSockets, "sockets"},
    {BindTo::kDomains, "ldoms"},       {BindTo::kDomainRank, "rank_ldom"},
    {BindTo::kCpuMap, "map_cpu:"},     {BindTo::kCpuMask, "mask_cpu:"},
    {BindTo::kDomainMap, "map_ldom:"}, {BindTo::kDomainMask, "mask_ldom:"},
};
constexpr auto& words_of(BindTo) { return kBindingWords; }

inline bool is_unbound(BindTo target) {
  return target == BindTo::kDefault || target == BindTo::kNone;
}

struct CpuBinding {
  BindTo target = BindTo::kDefault;
  bool verbose = false;
  bool named_rank = false;                  // which Slurm has dropped
  std::string list;                         // as typed
  std::vector<std::vector<uint32_t>> sets;  // the list's CPUs or domains, for each task in turn
};

// These three serve --mem-bind too.
// Takes "core" for "cores", "no" for "none", and "mapcpu" for "map_cpu".
bool spells_binding(std::string_view typed, std::string_view name);
// Whether the word says to be verbose or quiet.
bool read_voice(std::string_view word, bool& verbose);
// "0,2*3", or with `are_masks` "0x3,c"
Result<std::vector<std::vector<uint32_t>>> parse_binding_list(std::string_view list,
                                                              bool are_masks);

template <HasWords Enum>
std::optional<Enum> find_binding_word(std::string_view typed) {
  for (const auto& [value, name] : words_of(Enum{})) {
    if (spells_binding(typed, name)) return value;
  }
  return std::nullopt;
}

// Whether tasks take all of a socket before the next. Nothing if it does not say.
std::optional<bool> fills_sockets(const Distribution& distribution);

// "cores", "verbose,map_cpu:0,2*3" or "mask_cpu:0x3,0xc"
Result<CpuBinding> parse_cpu_binding(std::string_view text);
// "0x3"
std::string format_cpu_mask(const std::vector<uint32_t>& cpus);
// "0x00F0", with a digit for every four of the node's CPUs
std::string format_wide_mask(const std::vector<uint32_t>& cpus, uint32_t node_cpus);

struct TaskShape {
  uint32_t tasks = 1;  // on the node
  uint32_t cpus_per_task = 1;
  uint32_t threads_per_core = 0;  // 0: all
  Distribution distribution;
  uint32_t cpus_per_socket = 0;        // of the node
  BindTo fallback = BindTo::kDefault;  // where automatic binding finds nothing
};

// Each task's CPUs, out of those that the step has on the node. Automatic binding gives each of
// their CPUs a thread, a core or a socket, if the step has just so many of one of those.
Result<std::vector<std::vector<uint32_t>>> bind_tasks(const CpuBinding& binding,
                                                      std::vector<HostCpu> cpus,
                                                      const TaskShape& shape);

}  // namespace bulkhead::inline wire
