// The keys that say which of a node's CPUs jobs and tasks get.
#pragma once

#include "config/keys.h"

namespace bulkhead::inline config {

std::span<const KeyRow> binding_keys();

// CpuBind, as --cpu-bind spells it.
Result<std::string> parse_binding_unit(std::string_view text);
// Of CPUs or cores.
Result<std::vector<uint32_t>> parse_numbers(std::string_view text);

template <auto Member>
Result<Verdict> cpu_binding_into(Draft& draft, std::string_view value) {
  BH_LET(owner(draft, Member).*Member, parse_binding_unit(value));
  return Verdict{};
}

// Once the node's sockets, cores and threads are known.
Result<> settle_system_cpus(const NodeLine& line, const BindingPolicy& policy, NodeSpec& node);

}  // namespace bulkhead::inline config
