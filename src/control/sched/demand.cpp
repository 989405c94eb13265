#include "control/sched/demand.h"

#include <algorithm>

#include "base/units.h"
#include "control/sched/cpu_limits.h"
#include "control/sched/near_room.h"
#include "model/system_cpus.h"

namespace bulkhead::control::inline sched {

Demand::Demand(const Inventory& stock, const PartitionStock& where, const JobSpec& job)
    : inventory(&stock),
      partition(&where),
      spec(&job),
      constraint(Constraint::parse(job.resources.constraint).value_or(Constraint())),
      licenses(stock.licenses_in(job.resources.licenses)),
      slots_per_cpu(control::slots_per_cpu(*where.spec, job.resources)),
      exclusive(job.resources.exclusive || where.spec->exclusive),
      gpus(job.resources) {
  if (job.least_minutes != 0 || job.deadline != 0 || (where.spec->host_ipc && !job.host_ipc))
    abilities |= kReadsAllocation;
  if (chooses_batch_host(job)) abilities |= kReadsBatchHost;
  if (over_minutes_of(*where.spec, stock.config()) != 0) abilities |= kBendsTimeLimits;
  if (!gpus.varies()) return;
  cpus_per_gpu = request().cpus_per_gpu;
  const uint64_t memory = request().memory_per_gpu_mb;
  if (memory == 0) return;
  const MemoryPolicy& limits = memory_limits(*where.spec, stock.config());
  if (const uint64_t most = limits.max_per_node_mb.value_or(0)) most_gpus_on_node = most / memory;
  if (const uint64_t most = limits.max_per_cpu_mb.value_or(0))
    cpus_per_gpu = std::clamp<uint64_t>((memory - 1) / most + 1, cpus_per_gpu, UINT32_MAX);
}

NodeOffer::NodeOffer(const Demand& demand, NodeIndex node, const Amounts& idle)
    : demand_(&demand),
      request_(&demand.request()),
      index_(node),
      node_(&demand.inventory->nodes()[node]),
      idle_(&idle),
      cpus_per_task_(std::max(1U, request_->cpus_per_task)) {
  const NodeSpec& spec = *node_->spec;
  const ClusterConfig& config = demand.inventory->config();
  if (spec.cpus == spec.sockets * spec.cores_per_socket * spec.threads_per_core) {
    used_threads_ = threads_ = spec.threads_per_core;
  }
  if (request_->threads_per_core != 0)
    used_threads_ = std::min(threads_, request_->threads_per_core);
  if (threads_ > 1) {
    tasks_per_core_ = request_->tasks_per_core;
    if (tasks_per_core_ == 0 && config.one_task_per_core) tasks_per_core_ = 1;
  }
  if (config.whole_cores || used_threads_ < threads_ || tasks_per_core_ != 0) unit_ = threads_;
  if (config.whole_sockets && spec.cpus % spec.sockets == 0) unit_ = spec.cpus / spec.sockets;
  if (request_->spared_threads != 0 && used_threads_ == threads_ && tasks_per_core_ == 0) unit_ = 1;
}

bool NodeOffer::is_suitable() const {
  const NodeSpec& spec = *node_->spec;
  return spec.sockets >= request_->sockets_per_node &&
         spec.cores_per_socket >= request_->cores_per_socket &&
         spec.threads_per_core >= request_->threads_per_core &&
         spec.tmp_disk_mb >= request_->tmp_disk_mb &&
         !std::ranges::binary_search(request_->excluded_nodes, spec.name);
}

uint32_t NodeOffer::cpus_for(uint32_t tasks) const {
  if (request_->overcommit) tasks = 1;
  uint32_t cpus = tasks * cpus_per_task_;
  if (used_threads_ < threads_) cpus = divide_up(cpus, used_threads_) * threads_;
  if (tasks_per_core_ != 0) cpus = std::max(cpus, divide_up(tasks, tasks_per_core_) * threads_);
  return divide_up(std::max(cpus, request_->min_cpus_per_node), unit_) * unit_;
}

uint32_t NodeOffer::tasks_on(uint32_t cpus) const {
  if (request_->overcommit) return kMostTasksPerNode;
  uint32_t tasks =
      (used_threads_ < threads_ ? cpus / threads_ * used_threads_ : cpus) / cpus_per_task_;
  if (tasks_per_core_ != 0) tasks = std::min(tasks, cpus / threads_ * tasks_per_core_);
  return tasks;
}

uint64_t NodeOffer::memory_per_node() const {
  const uint64_t asked = request_->memory_per_node_mb.value_or(0);
  return asked == 0 && request_->memory_per_node_mb ? std::max<int64_t>(0, idle_->memory_mb)
                                                    : asked;
}

bool NodeOffer::pick_gres(const Amounts& room, uint64_t varying_gpus, Amounts* held) const {
  if (request_->gres.empty()) return true;
  const std::vector<Counted>& kinds = node_->spec->gres;
  decltype(Amounts::counted) taken(kinds.size());
  for (const Counted& wanted : request_->gres) {
    auto missing = static_cast<int64_t>(wanted.count);
    if (&wanted == demand_->gpus.kind) missing = std::max<int64_t>(missing, varying_gpus);
    for (size_t i = 0; i < kinds.size() && missing > 0; ++i) {
      if (kinds[i].name != wanted.name) continue;
      if (!wanted.type.empty() && wanted.type != kinds[i].type) continue;
      const int64_t count = std::clamp<int64_t>(room.counted[i] - taken[i], 0, missing);
      taken[i] += count;
      missing -= count;
    }
    if (missing > 0) return false;
  }
  if (held != nullptr) held->counted = std::move(taken);
  return true;
}

uint32_t NodeOffer::gpus_within(const Amounts& room, uint64_t cpus) const {
  const std::vector<Counted>& kinds = node_->spec->gres;
  const std::string& type = demand_->gpus.kind->type;
  uint64_t gpus = 0;
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i].name == "gpu" && (type.empty() || type == kinds[i].type))
      gpus += std::max<int64_t>(0, room.counted[i]);
  }
  if (const uint64_t each = request_->memory_per_gpu_mb)
    gpus = std::min<uint64_t>(gpus, std::max<int64_t>(0, room.memory_mb) / each);
  if (const uint64_t each = demand_->cpus_per_gpu) gpus = std::min(gpus, cpus / each);
  return std::min({gpus, demand_->most_gpus_on_node, uint64_t{UINT32_MAX}});
}

Capacity NodeOffer::capacity(const Amounts& room, uint32_t usable_cpus) const {
  if (room.cpu_slots < (demand_->exclusive ? idle_->cpu_slots : 1)) return {};
  const uint64_t memory = std::max<int64_t>(0, room.memory_mb);
  if (memory_per_node() > memory) return {};
  uint64_t cpus = std::min<int64_t>(usable_cpus, room.cpu_slots / demand_->slots_per_cpu);
  if (spares_cpus(*request_)) cpus = cpus_of_whole_node();
  if (has_cpu_limits(*demand_)) cpus = std::min<uint64_t>(cpus, most_cpus_on(*demand_, index_));
  if (const uint32_t most = demand_->partition->spec->max_cpus_per_node) {
    cpus = std::min<uint64_t>(cpus, most);
  }
  if (const uint64_t per_cpu = request_->memory_per_cpu_mb.value_or(0)) {
    cpus = std::min(cpus, memory / per_cpu * threads_ / used_threads_);
  }
  cpus -= cpus % unit_;
  if (cpus < cpus_for(1) || !pick_gres(room, 0, nullptr)) return {};
  uint32_t tasks = tasks_on(cpus);
  if (request_->tasks_per_socket != 0) {
    tasks = std::min<uint64_t>(tasks, uint64_t{request_->tasks_per_socket} * node_->spec->sockets);
  }
  const uint32_t per_node = request_->tasks_per_node;
  if (per_node != 0) tasks = std::min(tasks, per_node);
  uint32_t gpus = 0;
  if (demand_->gpus.varies()) {
    gpus = gpus_within(room, cpus);
    tasks = demand_->gpus.tasks_within(tasks, gpus);
  }
  // Alone, --ntasks-per-node is exact. Beside --ntasks it is a maximum.
  if (tasks == 0 || (request_->tasks == 0 && tasks < per_node)) return {};
  return {tasks, gpus};
}

Capacity NodeOffer::capacity_now(const Amounts& room, const StepsAside& steps_aside) const {
  if (capacity(room).tasks == 0) return {};
  const Partition& partition = *demand_->partition->spec;
  const bool wants_privacy = request_->exclusive_to_user || partition.exclusive_to_user;
  uint32_t cpus = node_->spec->cpus;
  uint32_t partition_cpus = 0;
  for (const Tenant& tenant : node_->tenants) {
    const Holding& holding = *tenant.holding;
    if (steps_aside && steps_aside(holding)) continue;
    if ((wants_privacy || holding.exclusive_to_user) &&
        holding.job->spec->uid != demand_->spec->uid) {
      return {};
    }
    if (partition.max_cpus_per_node != 0 &&
        holding.job->run->allocation.partition == partition.name) {
      partition_cpus += tenant.share().cpus.size();
    }
  }
  demand_->inventory->spend(node_->tenants.size() / 8);
  const bool amounts_tell_all = unit_ == 1 && node_->sharers == 0 &&
                                demand_->slots_per_cpu == kCpuSlots && !steps_aside &&
                                request_->tasks_per_socket == 0 && node_->withheld.cpus.empty();
  if (!amounts_tell_all || has_cpu_limits(*demand_)) cpus = usable_cpus(steps_aside).size();
  if (const uint32_t most = partition.max_cpus_per_node) {
    cpus = std::min(cpus, most - std::min(most, partition_cpus));
  }
  if (!stays_near()) return capacity(room, cpus);
  return capacity(
      keep_near(*node_, *request_, vacancies(steps_aside), demand_->slots_per_cpu, room), cpus);
}

Claim NodeOffer::claim(uint32_t tasks, uint32_t dealt_gpus, const Amounts& room) const {
  Claim claim{index_, tasks, cpus_for(tasks), memory_per_node()};
  const uint64_t gpus = demand_->gpus.varies() ? demand_->gpus.on_node(tasks, dealt_gpus) : 0;
  if (gpus != 0) {
    claim.cpus =
        std::max(claim.cpus, divide_up<uint32_t>(gpus * demand_->cpus_per_gpu, unit_) * unit_);
    claim.memory_mb = std::max(claim.memory_mb, gpus * request_->memory_per_gpu_mb);
  }
  if (demand_->exclusive) claim.cpus = cpus_of_whole_node();
  if (request_->memory_per_cpu_mb) {
    claim.memory_mb = std::min<uint64_t>(
        *request_->memory_per_cpu_mb * std::max(1U, claim.cpus * used_threads_ / threads_),
        std::max<int64_t>(0, room.memory_mb));
  }
  claim.held.cpu_slots =
      demand_->exclusive ? idle_->cpu_slots : claim.cpus * demand_->slots_per_cpu;
  if (demand_->inventory->config().reserves_memory) {
    claim.held.memory_mb = static_cast<int64_t>(claim.memory_mb);
  }
  pick_gres(room, gpus, &claim.held);
  // As in Slurm, every GPU goes with the whole node.
  const std::vector<Counted>& kinds = node_->spec->gres;
  for (size_t i = 0; demand_->exclusive && i < kinds.size(); ++i) {
    if (kinds[i].name != "gpu") continue;
    claim.held.counted.resize(kinds.size());
    claim.held.counted[i] = std::max<int64_t>(0, room.counted[i]);
  }
  return claim;
}

// In whole units, the least loaded first.
std::vector<uint32_t> NodeOffer::usable_cpus(const StepsAside& steps_aside) const {
  const NodeSpec& spec = *node_->spec;
  demand_->inventory->spend(spec.cpus / 4);
  std::vector<int64_t> loads = node_->cpu_loads;
  if (spares_cpus(*request_)) {
    load_cpus(loads, {.cpus = spec.system_cpus}, -kCpuSlots);
    load_cpus(loads, {.cpus = spared_cpus()}, kCpuSlots);
  }
  for (const Tenant& tenant : node_->tenants) {
    const Holding& holding = *tenant.holding;
    if (!steps_aside || holding.cpu_use == CpuUse::kSuspended || !steps_aside(holding)) continue;
    load_cpus(loads, tenant.share(), -holding.slots_per_cpu);
  }
  const uint32_t unit = demand_->exclusive ? 1 : unit_;
  std::vector<uint32_t> firsts;
  for (uint32_t first = 0; first + unit <= spec.cpus; first += unit) {
    const int64_t load = *std::max_element(loads.begin() + first, loads.begin() + first + unit);
    if (load + demand_->slots_per_cpu <= kCpuSlots) firsts.push_back(first);
  }
  if (node_->sharers > 0 || steps_aside) {
    // Suspended jobs count too, for they can go on only when their CPUs are free.
    std::vector<int64_t> demand = node_->cpu_loads;
    for (const Tenant& tenant : node_->tenants) {
      if (tenant.holding->cpu_use == CpuUse::kSuspended) load_cpus(demand, tenant.share(), 1);
    }
    std::ranges::stable_sort(firsts, {}, [&](uint32_t first) { return demand[first]; });
  }
  const bool limits_sockets = request_->tasks_per_socket != 0 && !demand_->exclusive;
  const uint32_t per_socket =
      limits_sockets ? cpus_for(std::min(request_->tasks_per_socket, spec.cpus)) : spec.cpus;
  std::vector<uint32_t> on_socket(spec.sockets);
  std::vector<uint32_t> cpus;
  for (const uint32_t first : firsts) {
    if ((on_socket[uint64_t{first} * spec.sockets / spec.cpus] += unit) > per_socket) continue;
    for (uint32_t cpu = first; cpu < first + unit; ++cpu) cpus.push_back(cpu);
  }
  if (has_cpu_limits(*demand_)) apply_cpu_limits(*demand_, index_, steps_aside, unit, cpus);
  return cpus;
}

NodeShare NodeOffer::allocate(const Claim& claim, const StepsAside& steps_aside) const {
  NodeShare share = choose(claim, steps_aside, unit_);
  share.tasks = claim.tasks;
  share.memory_mb = claim.memory_mb;
  return share;
}

}  // namespace bulkhead::control::inline sched
