// Trackable resources: what limits, priorities and bills count.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <tl/expected.hpp>
#include <utility>
#include <vector>

#include "model/cluster.h"
#include "model/job.h"

namespace bulkhead::inline model {

// By Slurm's names: "cpu", "mem" (megabytes), "node", "billing", "gres/gpu", "gres/gpu:a100" and
// "license/matlab".
using Tres = std::map<std::string, uint64_t, std::less<>>;

// The least that a request can be given.
Tres requested_tres(const Resources& request);
Tres allocated_tres(const Resources& request, const std::vector<NodeShare>& shares);
// TRESBillingWeights applied. Without any, the CPUs.
uint64_t billing_of(const Tres& tres, const Partition& partition, const PriorityPolicy& policy);

using TresItems = std::vector<std::pair<std::string, uint64_t>>;

// cpu, mem, node and billing, and then the rest by name.
TresItems in_queue_order(const Tres& tres);
// "cpu=2,mem=200M,node=1"
std::string list_tres(const TresItems& items,
                      const std::function<std::string(uint64_t megabytes)>& write_memory);

struct WeightList {
  std::vector<TresWeight> weights;
  std::vector<std::string> uncounted;  // resources that Slurm can weigh, and Bulkhead cannot
};

// "CPU=1,Mem=0.25G,GRES/gpu=2". The error says what was expected.
tl::expected<WeightList, std::string> parse_tres_weights(std::string_view text);

}  // namespace bulkhead::inline model
