#include "control/controller/site_binding.h"

#include "base/format.h"
#include "model/system_cpus.h"

namespace bulkhead::control::inline controller {
namespace {

// Empty unless all of them agree.
std::string binding_of_nodes(const Inventory& inventory, const std::vector<NodeShare>& shares) {
  std::string binding;
  for (const NodeShare& share : shares) {
    const auto index = inventory.find_node(share.node);
    if (!index) continue;
    const std::string& own = inventory.nodes()[*index].spec->cpu_binding;
    if (own.empty() || (!binding.empty() && own != binding)) return {};
    binding = own;
  }
  return binding;
}

}  // namespace

std::optional<std::string> apply_binding_policy(const BindingPolicy& policy, Resources& request) {
  if (policy.fills_sockets && !request.fills_sockets) request.fills_sockets = true;
  if (policy.stays_near_gpus && !request.stays_near_gpus) request.stays_near_gpus = true;
  if (!spares_cpus(request)) return std::nullopt;
  if (policy.jobs_may_spare) {
    request.exclusive = true;
    request.oversubscribe = false;
    return std::nullopt;
  }
  const char* option = request.spared_cores ? "-S" : "--thread-spec";
  request.spared_cores.reset();
  request.spared_threads = 0;
  return format(
      "error: Ignoring {} since it's not allowed by configuration (AllowSpecResourcesUsage = No)",
      option);
}

void add_site_binding(const Inventory& inventory, const Job& job, Step& step) {
  const ClusterConfig& config = inventory.config();
  const BindingPolicy& policy = config.binding;
  std::string binding = binding_of_nodes(inventory, step.shares);
  if (const auto* partition = inventory.find_partition(partition_of(job));
      partition != nullptr && binding.empty())
    binding = partition->spec->cpu_binding;
  if (binding.empty()) binding = policy.cpu_binding;
  if (!policy.has_affinity.value_or(config.containment.constrain_cpus) ||
      step.id == kInteractiveStep) {
    binding = "none";
  } else if (policy.is_verbose) {
    binding.append(binding.empty() ? "" : ",").append("verbose");
  }
  step.layout.site_binding = std::move(binding);
  step.layout.fallback_binding = policy.fallback;
}

}  // namespace bulkhead::control::inline controller
