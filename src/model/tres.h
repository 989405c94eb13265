// Trackable resources: what limits, priorities and bills count.
#pragma once

#include <map>
#include <string>
#include <tl/expected.hpp>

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

struct WeightList {
  std::vector<TresWeight> weights;
  std::vector<std::string> uncounted;  // resources that Slurm can weigh, and Bulkhead cannot
};

// "CPU=1,Mem=0.25G,GRES/gpu=2". The error says what was expected.
tl::expected<WeightList, std::string> parse_tres_weights(std::string_view text);

}  // namespace bulkhead::inline model
