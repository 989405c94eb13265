// --mem-bind, which travels as text: srun checks it, and each task sets its own policy.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum_words.h"
#include "base/result.h"

namespace bulkhead::inline wire {

enum class MemoryFrom : uint8_t { kDefault, kNone, kLocal, kRank, kMap, kMask };

inline constexpr EnumWord<MemoryFrom> kMemorySourceWords[] = {
    {MemoryFrom::kNone, "none"},    {MemoryFrom::kLocal, "local"},    {MemoryFrom::kRank, "rank"},
    {MemoryFrom::kMap, "map_mem:"}, {MemoryFrom::kMask, "mask_mem:"},
};
constexpr auto& words_of(MemoryFrom) { return kMemorySourceWords; }

struct MemoryBinding {
  MemoryFrom source = MemoryFrom::kDefault;
  bool verbose = false;
  bool prefers = false;  // the first NUMA node, and may use any
  bool sorts = false;
  std::string list;                         // as typed
  std::vector<std::vector<uint32_t>> sets;  // the list's NUMA nodes, for each task in turn

  bool binds() const { return source != MemoryFrom::kDefault && source != MemoryFrom::kNone; }
};

// "local", "verbose,prefer,map_mem:0,1*3" or "mask_mem:0x3"
Result<MemoryBinding> parse_memory_binding(std::string_view text);
// SLURM_MEM_BIND and its kin. A job's script gets fewer than a task.
std::vector<std::string> memory_binding_variables(const MemoryBinding& binding, bool for_task);

}  // namespace bulkhead::inline wire
