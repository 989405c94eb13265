#include "model/tres.h"
#include "model/gpu_request.h"

#include <algorithm>

namespace bulkhead::inline model {
namespace {

void add_gres(Tres& tres, const std::vector<Counted>& gres) {
  for (const Counted& item : gres) {
    tres["gres/" + item.name] += item.count;
    if (!item.type.empty()) tres["gres/" + item.name + ":" + item.type] += item.count;
  }
}

void add_licenses(Tres& tres, const Resources& request) {
  for (const Counted& item : request.licenses) tres["license/" + item.name] += item.count;
}

}  // namespace

Tres requested_tres(const Resources& request) {
  const uint64_t nodes = least_nodes(request);
  const uint64_t gpus = least_gpus(request);
  const uint64_t cpus = std::max<uint64_t>(least_cpus(request), gpus * request.cpus_per_gpu);
  const uint64_t memory =
      request.memory_per_node_mb.value_or(0) * nodes + request.memory_per_cpu_mb.value_or(0) * cpus;
  Tres tres{
      {"cpu", cpus}, {"mem", std::max(memory, gpus * request.memory_per_gpu_mb)}, {"node", nodes}};
  add_gres(tres, least_gres(request));
  add_licenses(tres, request);
  return tres;
}

Tres allocated_tres(const Resources& request, const std::vector<NodeShare>& shares) {
  Tres tres{{"cpu", total_cpus(shares)}, {"mem", total_memory_mb(shares)}, {"node", shares.size()}};
  for (const NodeShare& share : shares) add_gres(tres, share.gres);
  add_licenses(tres, request);
  return tres;
}

uint64_t billing_of(const Tres& tres, const Partition& partition, const PriorityPolicy& policy) {
  if (partition.billing_weights.empty()) return tres.at("cpu");
  double of_nodes = 0;
  double of_licenses = 0;
  for (const auto& [name, weight] : partition.billing_weights) {
    const auto amount = tres.find(name);
    if (amount == tres.end()) continue;
    const double cost = weight * static_cast<double>(amount->second);
    if (name.starts_with("license/")) {
      of_licenses += cost;
    } else {
      of_nodes = policy.bills_largest ? std::max(of_nodes, cost) : of_nodes + cost;
    }
  }
  return static_cast<uint64_t>(of_nodes + of_licenses);
}

}  // namespace bulkhead::inline model
