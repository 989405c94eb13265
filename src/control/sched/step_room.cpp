#include "control/sched/step_room.h"

#include <algorithm>

#include "base/units.h"
#include "control/sched/fit.h"
#include "model/lists.h"
#include "model/system_cpus.h"

namespace bulkhead::control::inline sched {
namespace {

uint64_t count_of(const std::vector<Counted>& gres, const Counted& kind) {
  uint64_t total = 0;
  for (const Counted& item : gres) {
    if (item.name == kind.name && (kind.type.empty() || item.type == kind.type))
      total += item.count;
  }
  return total;
}

uint64_t count_on_node(const StepRoom& room, const GresNeed& need, uint32_t tasks, uint64_t dealt) {
  const uint64_t count = need.kind.count;
  switch (need.scope) {
    case GresScope::kNode:
      return count;
    case GresScope::kTask:
      return count * tasks;
    case GresScope::kStep:
      return dealt;
    case GresScope::kNodeAtMost:
      return std::min(count, count_of(room.whole->gres, need.kind));
    case GresScope::kTaskGroup:
      return divide_up(uint64_t{tasks}, count);
  }
  return count;
}

// A count for each task or GPU means that the step needs no more, unless its tasks share CPUs.
bool is_exact(const CreateStep& request, bool overcommit) {
  const Resources& asked = request.resources;
  if (request.layout.whole) return false;
  return request.exact || asked.exclusive ||
         (!overcommit && (asked.cpus_per_task != 0 || asked.cpus_per_gpu != 0));
}

}  // namespace

StepRoom::StepRoom(const NodeShare& share, StepNode shape)
    : whole(&share),
      node(shape),
      threads(shape.spec != nullptr ? cpus_per_core(*shape.spec) : 1),
      free(share) {}

void StepRoom::make_way_for(const Step& running, const NodeShare& used, bool overlaps) {
  is_idle &= running.id >= kInteractiveStep;
  if (overlaps || running.overlaps) return;
  if (!running.shares_cpus) {
    for (const uint32_t cpu : used.cpus) std::erase(free.cpus, cpu);
  }
  if (!running.shares_memory) free.memory_mb -= std::min(free.memory_mb, used.memory_mb);
  for (const uint32_t gpu : used.gpus) std::erase(free.gpus, gpu);
  gres_in_use.insert(gres_in_use.end(), used.gres.begin(), used.gres.end());
}

// A share lists its GPUs in the order of its kinds.
std::vector<uint32_t> StepRoom::free_gpus(const std::string& type) const {
  std::vector<uint32_t> found;
  const std::vector<uint32_t>& all = whole->gpus;
  size_t next = 0;
  for (const Counted& kind : whole->gres) {
    for (uint64_t i = 0; kind.name == "gpu" && i < kind.count && next < all.size(); ++i, ++next) {
      if ((type.empty() || type == kind.type) && holds(free.gpus, all[next]))
        found.push_back(all[next]);
    }
  }
  return found;
}

uint64_t StepRoom::free_of(const Counted& kind) const {
  if (kind.name == "gpu") return free_gpus(kind.type).size();
  const uint64_t all = count_of(whole->gres, kind);
  return all - std::min(all, count_of(gres_in_use, kind));
}

StepTerms::StepTerms(const Job& job, const CreateStep& request, const ClusterConfig& site)
    : asked_(request.resources),
      of_job_(job.spec->resources),
      cpus_per_task_(std::max(1U, asked_.cpus_per_task)),
      threads_per_core_(asked_.threads_per_core != 0 ? asked_.threads_per_core
                                                     : job.spec->resources.threads_per_core),
      overcommit_(asked_.overcommit || job.spec->resources.overcommit),
      exact_(is_exact(request, overcommit_)),
      takes_all_(request.takes_all),
      takes_cores_(site.whole_cores || site.whole_sockets),
      divides_memory_(site.reserves_memory) {
  if (!takes_all_) needs_ = gres_needs(job, request);
}

bool StepTerms::shares_memory() const {
  if (asked_.memory_per_gpu_mb != 0) return std::ranges::none_of(needs_, &GresNeed::is_gpu);
  if (asked_.memory_per_cpu_mb.value_or(0) != 0) return shares_cpus();
  return asked_.memory_per_node_mb.value_or(0) == 0;
}

uint32_t StepTerms::used_threads(const StepRoom& room) const {
  return threads_per_core_ != 0 ? std::min(threads_per_core_, room.threads) : room.threads;
}

// Of so many CPUs, those that the step's tasks may run on.
uint64_t StepTerms::usable(const StepRoom& room, size_t cpus) const {
  return std::min<uint64_t>(cpus, divide_up<uint64_t>(cpus, room.threads) * used_threads(room));
}

// A task's CPUs, with those that --ntasks-per-core keeps other tasks from.
uint64_t StepTerms::spacing(const StepRoom& room) const {
  if (asked_.tasks_per_core == 0) return cpus_per_task_;
  const uint64_t part = std::max(1U, used_threads(room) / asked_.tasks_per_core);
  return divide_up<uint64_t>(cpus_per_task_, part) * part;
}

uint64_t StepTerms::free_memory(const StepRoom& room) const {
  // A job that reserved no memory has none to divide.
  const bool is_counted = divides_memory_ && room.whole->memory_mb != 0 && !shares_memory();
  return is_counted ? room.free.memory_mb : UINT64_MAX;
}

uint32_t StepTerms::tasks_that_fill(const StepRoom& room) const {
  uint64_t tasks = usable(room, room.whole->cpus.size()) / spacing(room);
  for (const GresNeed& need : needs_) {
    if (need.scope == GresScope::kTask)
      tasks = std::min(tasks, count_of(room.whole->gres, need.kind) / need.kind.count);
  }
  return tasks;
}

uint64_t StepTerms::available(const StepRoom& room, const GresNeed& need) const {
  uint64_t count = room.free_of(need.kind);
  if (!need.is_gpu()) return count;
  if (asked_.memory_per_gpu_mb != 0)
    count = std::min(count, free_memory(room) / asked_.memory_per_gpu_mb);
  // A step that inherits both figures runs even if the job has too few CPUs for all of its GPUs.
  const bool takes_what_is_there = need.scope == GresScope::kNodeAtMost &&
                                   asked_.cpus_per_gpu == of_job_.cpus_per_gpu &&
                                   room.free.cpus.size() == room.whole->cpus.size();
  if (asked_.cpus_per_gpu != 0 && !overcommit_ && !takes_what_is_there)
    count = std::min(count, usable(room, room.free.cpus.size()) / asked_.cpus_per_gpu);
  return count;
}

uint32_t StepTerms::most_tasks(const StepRoom& room) const {
  const size_t cpus = room.free.cpus.size();
  if (cpus == 0 || (!exact_ && cpus < room.whole->cpus.size())) return 0;
  const uint64_t each = exact_ ? spacing(room) : cpus_per_task_;
  uint64_t tasks = overcommit_ ? kMostTasksPerNode : usable(room, cpus) / each;
  if (const uint64_t memory = asked_.memory_per_cpu_mb.value_or(0); memory != 0) {
    const uint64_t served = free_memory(room) / memory;
    if (served < usable(room, cpus)) tasks = std::min(tasks, served / each);
  } else if (asked_.memory_per_gpu_mb == 0 && asked_.memory_per_node_mb > free_memory(room)) {
    return 0;
  }
  for (const GresNeed& need : needs_) {
    const uint64_t count = available(room, need);
    if (count < count_on_node(room, need, 1, 1)) return 0;
    if (need.scope == GresScope::kTask) tasks = std::min(tasks, count / need.kind.count);
    if (need.scope == GresScope::kTaskGroup) tasks = std::min(tasks, count * need.kind.count);
  }
  return tasks;
}

uint32_t StepTerms::tasks_at_ease(const StepRoom& room) const {
  return std::max<uint64_t>(1, usable(room, room.free.cpus.size()) / spacing(room));
}

// With a core, it takes the threads that it leaves idle.
size_t StepTerms::cpus_to_hold(const StepRoom& room, uint32_t tasks, uint64_t used) const {
  const size_t free = room.free.cpus.size();
  if (!exact_) return free;
  if (!takes_cores_ && used_threads(room) == room.threads) return used;
  // As in Slurm, a task for each of a node's cores means one on each.
  const NodeSpec* node = room.node.spec;
  if (node != nullptr && free == node->cpus && size_t{tasks} * room.threads == free) return free;
  return std::min<size_t>(free, divide_up<uint64_t>(used, used_threads(room)) * room.threads);
}

std::optional<NodeShare> StepTerms::share(const StepRoom& room, uint32_t tasks,
                                          std::span<const uint64_t> dealt) const {
  NodeShare share = takes_all_ ? *room.whole : NodeShare{room.whole->node};
  share.tasks = tasks;
  if (takes_all_) return share;
  for (size_t i = 0; i < needs_.size(); ++i) {
    const Counted& kind = needs_[i].kind;
    const uint64_t count = count_on_node(room, needs_[i], tasks, dealt[i]);
    if (count == 0) continue;
    share.gres.push_back({kind.name, kind.type, count});
    if (!needs_[i].is_gpu()) continue;
    const size_t enough = share.gpus.size() + count;
    for (const uint32_t gpu : room.free_gpus(kind.type)) {
      if (share.gpus.size() < enough && !holds(share.gpus, gpu)) share.gpus.push_back(gpu);
    }
    if (share.gpus.size() < enough) return std::nullopt;
  }
  std::ranges::sort(share.gpus);

  uint64_t used = usable(room, room.free.cpus.size());
  if (exact_) {
    const uint64_t for_gpus = share.gpus.size() * asked_.cpus_per_gpu;
    used = std::min(used, std::max(tasks * spacing(room), for_gpus));
  }
  share.cpus = room.free.cpus;
  share.cpus.resize(cpus_to_hold(room, tasks, used));
  if (const StepNode& node = room.node; node.spec != nullptr)
    pick_for_step(*node.spec, *node.gpu_distances, of_job_, asked_, cpus_per_task_, room.free,
                  share);

  const uint64_t all = room.whole->memory_mb;
  share.memory_mb = shares_memory()                 ? all
                    : asked_.memory_per_gpu_mb != 0 ? asked_.memory_per_gpu_mb * share.gpus.size()
                    : asked_.memory_per_cpu_mb      ? *asked_.memory_per_cpu_mb * used
                                                    : asked_.memory_per_node_mb.value_or(0);
  if (all != 0) share.memory_mb = std::min({share.memory_mb, all, free_memory(room)});
  return share;
}

}  // namespace bulkhead::control::inline sched
