#include "config/binding_keys.h"

#include "base/text.h"
#include "model/index_set.h"
#include "model/lists.h"
#include "model/system_cpus.h"

namespace bulkhead::inline config {
namespace {

Result<Verdict> read_task_plugins(Draft& draft, std::string_view value) {
  bool& has_affinity = draft.cluster.binding.has_affinity.emplace(false);
  for (const std::string_view name : split(value, ','))
    has_affinity |= is_one_of(trim(name), "affinity task/affinity");
  return Verdict{};
}

Result<Verdict> read_task_parameters(Draft& draft, std::string_view value) {
  BindingPolicy& policy = draft.cluster.binding;
  policy.cpu_binding = policy.fallback = "";
  policy.is_verbose = false;
  std::vector<std::string> others;
  for (const std::string_view flag : split(value, ',')) {
    if (is_one_of(trim(flag), "none threads cores sockets")) {
      policy.cpu_binding = to_lower(trim(flag));
    } else {
      others.emplace_back(flag);
    }
  }
  static constexpr KeyRow kFlags[] = {
      {"Verbose", set_to<true, &BindingPolicy::is_verbose>},
      {"Autobind", cpu_binding_into<&BindingPolicy::fallback>},
      not_needed("Sched", "tasks are always bound in that way"),
      unsupported("SlurmdOffSpec SlurmdSpecOverride", "the agent may run on any CPU"),
      unsupported("OOMKillStep", "use srun's --kill-on-bad-exit"),
  };
  return read_flags(draft, join(others, ","), kFlags);
}

constexpr KeyRow kBindingKeys[] = {
    {"TaskPlugin", read_task_plugins},
    {"TaskPluginParam", read_task_parameters},
    {"AllowSpecResourcesUsage", into<&BindingPolicy::jobs_may_spare>},
};

}  // namespace

std::span<const KeyRow> binding_keys() { return kBindingKeys; }

Result<std::string> parse_binding_unit(std::string_view text) {
  if (text.empty() || is_one_of(text, "off")) return "";
  if (is_one_of(text, "none threads cores sockets ldoms")) return to_lower(text);
  if (is_one_of(text, "thread core socket ldom")) return to_lower(text) + "s";
  return fail("expected none, socket, ldom, core or thread");
}

Result<std::vector<uint32_t>> parse_numbers(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  const auto numbers = IndexSet::parse(text);
  if (!numbers || numbers->empty() || numbers->back() > UINT16_MAX)
    return fail("expected numbers up to {}, such as 0-3,8", UINT16_MAX);
  return numbers->values();
}

Result<> settle_system_cpus(const NodeLine& line, const BindingPolicy& policy, NodeSpec& node) {
  if (line.system_cores != 0 && !line.system_cpus.empty())
    return fail("{}: CoreSpecCount and CpuSpecList cannot both be given", line.place);
  const uint32_t threads = cpus_per_core(node);
  node.system_cpus = choose_system_cpus(
      node, spared_count(node, {.spared_cores = line.system_cores}), policy.spares_first_cores);
  for (const uint32_t cpu : line.system_cpus) {
    if (cpu >= node.cpus)
      return fail("{}: CpuSpecList names CPU {}, and the last is {}", line.place, cpu,
                  node.cpus - 1);
    for (uint32_t thread = 0; thread < threads; ++thread)
      node.system_cpus.push_back(cpu - cpu % threads + thread);
  }
  sort_without_repeats(node.system_cpus);
  if (effective_cpus(node) != 0) return {};
  return fail("{}: {} leaves no CPU for jobs", line.place,
              line.system_cores != 0 ? "CoreSpecCount" : "CpuSpecList");
}

}  // namespace bulkhead::inline config
