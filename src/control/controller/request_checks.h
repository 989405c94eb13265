// Checks of what a job asks for that do not depend on who asks.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// Of reservations, QOS or licenses. The scheduler tries each combination.
inline constexpr size_t kMostChoices = 16;

// Refuses overlong names and paths and absurd times, and shortens the recorded command line.
Decision<> check_lengths(JobSpec& spec);
// Counts large enough to overflow a product, and memory asked for in two ways.
Decision<> check_counts(const Resources& request);
Decision<> check_nodes_exist(const State& state, const std::vector<std::string>& names);
// Refuses resources, licenses, features and nodes that the cluster lacks, and sorts the lists.
Decision<> check_names(const State& state, Resources& request);
// Fills in the default, and applies the maxima.
Decision<> settle_memory(const Partition& partition, const ClusterConfig& config,
                         Resources& request);
// For a job that the partition could never run.
tl::unexpected<Refusal> explain_misfit(const State& state, const PartitionStock& partition,
                                       const JobSpec& spec);

}  // namespace bulkhead::control::inline controller
