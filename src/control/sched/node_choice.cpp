// The part of NodeOffer that says which CPUs and GPUs, once it is known how many.
#include <algorithm>
#include <numeric>

#include "control/sched/demand.h"
#include "control/sched/near_room.h"
#include "model/system_cpus.h"

namespace bulkhead::control::inline sched {

bool NodeOffer::stays_near() const {
  return request_->stays_near_gpus == true && !node_->gpu_distances.empty() &&
         !demand_->exclusive && !request_->gres.empty();
}

Capacity NodeOffer::capacity(const Amounts& room) const {
  const uint32_t cpus = node_->spec->cpus;
  if (!stays_near()) return capacity(room, cpus);
  demand_->inventory->spend(cpus / 4);
  Vacancies all{std::vector<uint32_t>(cpus)};
  std::iota(all.cpus.begin(), all.cpus.end(), 0);
  std::erase_if(all.cpus, [&](uint32_t cpu) { return holds(node_->spec->system_cpus, cpu); });
  return capacity(keep_near(*node_, *request_, all, demand_->slots_per_cpu, room), cpus);
}

uint32_t NodeOffer::cpus_of_whole_node() const {
  const int64_t usual = idle_->cpu_slots / kCpuSlots;
  if (!spares_cpus(*request_)) return usual;
  const NodeSpec& spec = *node_->spec;
  return std::max<int64_t>(0, usual + std::ssize(spec.system_cpus) - spared_count(spec, *request_));
}

std::vector<uint32_t> NodeOffer::spared_cpus() const {
  return choose_system_cpus(*node_->spec, spared_count(*node_->spec, *request_),
                            demand_->inventory->config().binding.spares_first_cores);
}

Vacancies NodeOffer::vacancies(const StepsAside& steps_aside) const {
  Vacancies vacant{.cpus = usable_cpus(steps_aside), .taken_gpus = node_->withheld.gpus};
  for (size_t i = 0; !node_->spec->gres.empty() && i < node_->tenants.size(); ++i) {
    const Tenant& tenant = node_->tenants[i];
    if (steps_aside && steps_aside(*tenant.holding)) continue;
    const std::vector<uint32_t>& gpus = tenant.share().gpus;
    vacant.taken_gpus.insert(vacant.taken_gpus.end(), gpus.begin(), gpus.end());
  }
  return vacant;
}

NodeShare NodeOffer::choose(const Claim& claim, const StepsAside& steps_aside,
                            uint32_t unit) const {
  const NodeSpec& spec = *node_->spec;
  Vacancies vacant{usable_cpus(steps_aside), unit, node_->withheld.gpus, request_->gpus_per_socket};
  // A job that steps aside may be suspended, and then keeps its GPUs.
  for (size_t i = 0; !claim.held.counted.empty() && i < node_->tenants.size(); ++i) {
    const std::vector<uint32_t>& gpus = node_->tenants[i].share().gpus;
    vacant.taken_gpus.insert(vacant.taken_gpus.end(), gpus.begin(), gpus.end());
  }
  // Where jobs share CPUs, a light load counts for more than their places.
  const bool goes_by_load = node_->sharers > 0 || steps_aside;
  if (!goes_by_load && claim.cpus < vacant.cpus.size() && !demand_->exclusive) {
    // As in Slurm, only tasks of one CPU take turns among the sockets.
    order_for_tasks(spec, request_->cpus_per_task,
                    request_->cpus_per_task <= 1 && request_->fills_sockets != true, vacant);
  }
  static const GpuDistances unknown;
  const bool goes_by_gpus = request_->stays_near_gpus.value_or(!goes_by_load);
  NodeShare share = pick(spec, goes_by_gpus ? node_->gpu_distances : unknown, std::move(vacant),
                         claim.cpus, claim.held.counted);
  if (spares_cpus(*request_)) {
    const uint32_t spared = spared_count(spec, *request_);
    share.spared_cpus = spared - std::min<size_t>(spared, spec.system_cpus.size());
  }
  return share;
}

}  // namespace bulkhead::control::inline sched
