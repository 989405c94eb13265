// What one node of a job has left for a step, and what the step takes of that.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "control/sched/pick.h"
#include "control/sched/step_gres.h"

namespace bulkhead::control::inline sched {

// Both are null if the node is no longer configured.
struct StepNode {
  const NodeSpec* spec = nullptr;
  const GpuDistances* gpu_distances = nullptr;
};

struct StepRoom {
  StepRoom(const NodeShare& share, StepNode shape);
  // `used` is the running step's share of this node, and `overlaps` is the new step's wish.
  // A step holds all of its nodes until the last has reported, as in Slurm. Otherwise the next
  // step's layout would depend on the order of the reports.
  void make_way_for(const Step& running, const NodeShare& used, bool overlaps);

  std::vector<uint32_t> free_gpus(const std::string& type) const;
  uint64_t free_of(const Counted& kind) const;

  const NodeShare* whole;
  StepNode node;
  uint32_t threads;  // of a core
  NodeShare free;
  std::vector<Counted> gres_in_use;
  bool is_idle = true;  // no step of srun's runs there
};

// A request, with what it takes over from its job. Valid while both live.
class StepTerms {
 public:
  StepTerms(const Job& job, const CreateStep& request, const ClusterConfig& site);

  const std::vector<GresNeed>& needs() const { return needs_; }
  uint32_t cpus_per_task() const { return cpus_per_task_; }
  bool shares_cpus() const { return exact_ && overcommit_; }
  bool shares_memory() const;

  // How many tasks all of the job's CPUs there are enough for.
  uint32_t tasks_that_fill(const StepRoom& room) const;
  // 0 if the step cannot use the node.
  uint32_t most_tasks(const StepRoom& room) const;
  // Of those, how many leave each task its CPUs and its part of a core.
  uint32_t tasks_at_ease(const StepRoom& room) const;
  // Leaves out GPUs whose CPUs or memory are not free.
  uint64_t available(const StepRoom& room, const GresNeed& need) const;
  // `dealt` has the node's part of each need that is a total.
  std::optional<NodeShare> share(const StepRoom& room, uint32_t tasks,
                                 std::span<const uint64_t> dealt) const;

 private:
  uint32_t used_threads(const StepRoom& room) const;
  uint64_t usable(const StepRoom& room, size_t cpus) const;
  uint64_t spacing(const StepRoom& room) const;
  uint64_t free_memory(const StepRoom& room) const;
  size_t cpus_to_hold(const StepRoom& room, uint32_t tasks, uint64_t used) const;

  const Resources& asked_;
  const Resources& of_job_;
  std::vector<GresNeed> needs_;
  uint32_t cpus_per_task_;
  uint32_t threads_per_core_;  // 0: all
  bool overcommit_;
  bool exact_;  // only the CPUs that its tasks need
  bool takes_all_;
  bool takes_cores_;
  bool divides_memory_;
};

}  // namespace bulkhead::control::inline sched
