// The SLURM_* variables that tell a program about its job and its step.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/job.h"

namespace bulkhead::inline model {

// Where programs are looked for if nothing says otherwise.
inline constexpr const char* kSystemPath = "/usr/local/bin:/usr/bin:/bin";

// Marks a TMPDIR as a job's own, so that a job submitted from it gets another.
inline constexpr const char* kOwnTmpVariable = "BULKHEAD_JOB_TMPDIR";

// Whether a variable describes one job's allocation, so that a new job must not inherit it.
bool describes_an_allocation(std::string_view name);

// Whether a variable ties a process to the PMI or PMIx server of one step.
bool describes_a_rank(std::string_view name);
// Makes the mpirun of each MPI start its daemons with `srun --external-launcher`.
void add_mpirun_variables(std::vector<std::string>& environment);
// Open MPI names its segments by host and local rank, so nodes that share a /dev/shm would write
// to each other's. These give a node's ranks another place, and keep a new step from inheriting it.
void move_mpi_segments(std::vector<std::string>& environment, std::string_view directory);
void forget_mpi_segments(std::vector<std::string>& environment);

// NAME=VALUE entries. The job must have started.
std::vector<std::string> job_variables(const Job& job, std::string_view cluster);
// How many tasks a job's CPUs hold on each node, if it gave no number of tasks.
std::vector<uint32_t> task_slots(const Job& job);
// What holds on one node of a job or a step.
std::vector<std::string> share_variables(const NodeShare& share, size_t node_index);
std::vector<std::string> step_variables(const Step& step, std::string_view node_list);

// `base`, with `entries` added or put in the place of their namesakes.
void overlay_variables(std::vector<std::string>& base, std::vector<std::string> entries);

}  // namespace bulkhead::inline model
