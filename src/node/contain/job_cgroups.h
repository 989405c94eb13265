// Makes, limits and removes the cgroups of one job and of its cells. That is slow on v1, so there
// those that bear no mark go to the next step or job.
#pragma once

#include "node/contain/cells.h"
#include "node/contain/guard.h"
#include "node/contain/namespaces.h"
#include "node/contain/verdict.h"

namespace bulkhead::node::inline contain {

inline constexpr std::string_view kScriptCellName = "batch";
inline constexpr std::string_view kStepCellPrefix = "step";
inline constexpr Controllers kCellControllers = kMemory | kCpuTime;

// The files that a cell may not open. With a list, even an empty one, it has a cgroup for devices.
using HiddenDevices = std::optional<std::vector<std::string>>;

struct CompartmentPlan {
  std::string name;
  MemoryBudget memory;
  std::optional<uint64_t> swap_bytes;  // nothing: unlimited
  uint64_t reserve_margin = 0;
  uint64_t processes = 0;
  std::vector<uint32_t> cpus;  // the host's numbers; empty: not bound
  uint32_t cpu_quota = 0;      // in CPUs, for a job that is not bound; 0: none
  IsolationPlan isolation;
  GuardPolicy guard;
  bool fences_devices = false;
  std::vector<std::string> hidden_devices;  // their files
  std::vector<std::string> gpu_uuids;       // of those to meter
};

// A closed one, to be used again, or one that was made ready ahead of its step.
struct SpareCell {
  std::string name;
  Cgroup held;  // only for its descriptors: its job's cgroup may have been renamed since
  bool is_unused = false;

  Cgroup within(const Cgroup& job) const;
};

// For the next job with the same limits.
struct SpareCgroups {
  CompartmentPlan plan;
  Cgroup job;
  std::optional<SpareCell> cell;
  OomCounter ooms;

  void remove() const;
};

class JobCgroups {
 public:
  JobCgroups(const CompartmentPlan& plan, Cgroup all_jobs);

  // Both are known before anything is made.
  const Cgroup& job() const { return job_; }
  const Cgroup& all_jobs() const { return all_jobs_; }
  // Returns the counter of hits on the job's memory limit.
  Result<OomCounter> make(std::optional<SpareCgroups> spare);
  // Whether make() has fenced devices off, or why it could not.
  const Result<bool>& fence() const { return fence_; }

  // Does the slow part of make_cell() while the step's srun is still on its way.
  void expect_cell(const std::string& name);
  Result<Cgroup> make_cell(const std::string& name, std::optional<uint64_t> memory_limit,
                           const HiddenDevices& hidden_devices);
  Result<Cgroup> make_login_cell();
  // Without its last reading, it is not used again.
  void retire_cell(Cells::Cell cell, const std::optional<MemoryReading>& memory);
  // Those that are not to be used again. It is a call of its own so that srun need not wait for it.
  void remove_retired_cells();

  // One round of SIGKILL.
  void kill_all();
  bool remove();
  // Instead of removing them, if they are fit for it: gives them another name, and takes `ooms`.
  std::optional<SpareCgroups> retire(const std::string& name, OomCounter& ooms);

 private:
  bool adopt(const SpareCgroups& spare);
  Result<> set_limits() const;
  Result<> make_or_reuse(Cgroup& cell, bool may_reuse);

  const CompartmentPlan& plan_;
  Cgroup all_jobs_;
  Cgroup job_;
  Result<bool> fence_ = false;
  std::optional<SpareCell> spare_cell_;
  std::vector<Cgroup> retired_cells_;
  bool is_marked_ = false;  // by a kill, a login or a failed fence
  bool has_stopped_forks_ = false;
};

}  // namespace bulkhead::node::inline contain
