// A step's tasks on this node: their numbers, variables and CPUs, and how each one starts.
#pragma once

#include <array>
#include <vector>

#include "node/keeper/job_gpus.h"
#include "node/keeper/step_helper.h"
#include "node/keeper/task_cpus.h"
#include "node/mpi/step_mpi.h"
#include "wire/memory_binding.h"

namespace bulkhead::node::inline keeper {

class StepTasks {
 public:
  // The first is called as root, and the second as the user.
  static Result<StepTasks> plan(const JobSetting& setting, const StepLaunch& launch);
  void describe_step();
  // As srun has these variables.
  void leave_as_given(std::string_view names);

  // A task's place in this list is its local number.
  const std::vector<uint32_t>& numbers() const { return own_ranks(world_); }
  bool has_terminal(uint32_t task) const { return task == 0 && launch_.request.terminal; }
  bool have_epilog() const;
  // What all of them are told.
  const Environment& environment() const { return environment_; }
  const MpiWorld& world() const { return world_; }
  const std::vector<std::string>& command_of(uint32_t local) const;
  void note_directory(const std::string& path) { set_variable(environment_, "PWD", path); }
  std::string path_for(const std::string& pattern, uint32_t task) const;

  // Each in a new process.
  [[noreturn]] void run(uint32_t local, const std::array<Fd, 3>& streams,
                        const MpiAccess& mpi) const;
  [[noreturn]] void run_epilog(uint32_t local, pid_t task_pid) const;

 private:
  StepTasks(const JobSetting& setting, const StepLaunch& launch);

  const NodeShare& share() const { return launch_.step.shares[node_index_]; }
  Environment environment_of(uint32_t local, pid_t pid, bool has_own_fence = false) const;
  void finish_binding(uint32_t local) const;

  const JobSetting& setting_;
  const StepLaunch& launch_;
  uint32_t node_index_ = 0;
  MpiWorld world_;
  Environment environment_;
  TaskCpus cpus_;
  MemoryBinding memory_;
  StepGpus gpus_;
};

}  // namespace bulkhead::node::inline keeper
