// Heterogeneous jobs, and the steps that one srun starts together.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/job.h"
#include "model/requests.h"

namespace bulkhead::inline model {

inline constexpr size_t kMostComponents = 128;
inline constexpr std::string_view kGroupSuffix = "_HET_GROUP_";

inline bool is_het(const Job& job) { return job.spec->het.leader != 0; }
inline bool is_het_leader(const Job& job) { return job.spec->het.leader == job.id; }
// A component other than the first.
inline bool is_companion(const Job& job) { return is_het(job) && !is_het_leader(job); }
inline uint32_t het_offset(const Job& job) {
  return is_het(job) ? job.id - job.spec->het.leader : 0;
}
// The id by which its tasks know it.
inline JobId leader_of(const Job& job) { return job.id - het_offset(job); }
// "12-14", or nothing for an ordinary job.
std::string het_id_set(const Job& job);

// What the request submits: nothing, one job, or the components of one.
std::span<Submit> submissions_in(Request& request);
std::span<const Submit> submissions_in(const Request& request);

// Adds each NAME=VALUE as NAME_HET_GROUP_N=VALUE, unless all components have it alike.
void add_group_variables(std::vector<std::string>& to, const std::vector<std::string>& entries,
                         uint32_t group);
// Adds each of those again under its older name, NAME_PACK_GROUP_N.
void add_pack_variables(std::vector<std::string>& environment);
// SLURM_HET_SIZE and, for the leader, the variables of each component. The job must have started.
std::vector<std::string> het_variables(const Job& job);

// "batch", "0" or "0+1"
std::string step_name(const Step& step);
// The id by which its tasks know it.
inline StepId shared_id(const Step& step) { return step.id - step.het_offset.value_or(0); }
// Like tasks_by_node(), but counted through all of the parts.
std::vector<std::vector<uint32_t>> ranks_by_node(const Step& step);

}  // namespace bulkhead::inline model
