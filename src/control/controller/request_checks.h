// Checks of what a job asks for that do not depend on who asks.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

// Of reservations, QOS or licenses. The scheduler tries each combination.
inline constexpr size_t kMostChoices = 16;

// Refuses overlong names and paths and absurd times, and shortens the recorded command line.
Decision<> check_lengths(JobSpec& spec);
Decision<> check_nodes_exist(const State& state, const std::vector<std::string>& names);
// Refuses resources, licenses, features and nodes that the cluster lacks, and sorts the lists.
Decision<> check_names(const State& state, Resources& request);
// For the components of a heterogeneous job.
Decision<> check_room_together(const State& state, const std::vector<const JobSpec*>& components);
// For a job that the partition could never run.
tl::unexpected<Refusal> explain_misfit(const State& state, const PartitionStock& partition,
                                       const JobSpec& spec);

}  // namespace bulkhead::control::inline controller
