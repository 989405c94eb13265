#include "control/sched/demand.h"

#include <algorithm>
#include <utility>

#include "base/units.h"
#include "control/sched/cpu_limits.h"
#include "control/sched/gpu_sockets.h"
#include "control/sched/near_room.h"
#include "model/system_cpus.h"

namespace bulkhead::control::inline sched {
namespace {

// As in Slurm, beside a number of tasks --mincpus only chooses nodes that have so many free.
uint32_t least_cpus_given(const JobSpec& job, const MemoryPolicy& limits) {
  const Resources& request = job.resources;
  if (request.tasks == 0 || request.min_cpus_per_node == 0 ||
      job.launch.distribution.starts_with("arbitrary"))
    return request.min_cpus_per_node;
  const uint64_t most = limits.max_per_cpu_mb.value_or(0);
  const uint64_t for_memory =
      most != 0 ? divide_up(request.memory_per_node_mb.value_or(0), most) : 0;
  return std::min<uint64_t>(for_memory, request.min_cpus_per_node);
}

}  // namespace

Demand::Demand(const Inventory& stock, const PartitionStock& where, const JobSpec& job)
    : inventory(&stock),
      partition(&where),
      spec(&job),
      constraint(Constraint::parse(job.resources.constraint).value_or(Constraint())),
      licenses(stock.licenses_in(job.resources.licenses)),
      slots_per_cpu(control::slots_per_cpu(*where.spec, job.resources)),
      exclusive(job.resources.exclusive || where.spec->exclusive),
      gpus(job.resources),
      least_cpus_on_node(least_cpus_given(job, memory_limits(*where.spec, stock.config()))) {
  if (job.least_minutes != 0 || job.deadline != 0 || (where.spec->host_ipc && !job.host_ipc))
    abilities |= kReadsAllocation;
  if (chooses_batch_host(job)) abilities |= kReadsBatchHost;
  if (over_minutes_of(*where.spec, stock.config()) != 0) abilities |= kBendsTimeLimits;
  if (job.het.leader != 0) abilities |= kJoinsSteps;
  if (gpu_entry(request()) == nullptr) return;
  keeps_tasks_by_gpus =
      request().tasks > 1 && request().tasks_per_node == 0 && request().max_nodes != 1 &&
      !request().overcommit &&
      (gpus.varies() ? gpus.total != 0 && least_nodes(request()) > 1 : gpus.most_nodes > 1);
}

NodeRange node_range(const Demand& demand) {
  const Resources& request = demand.request();
  const Partition& partition = *demand.partition->spec;
  uint32_t least = std::max(least_nodes(request), partition.min_nodes);
  uint32_t apart = 0;
  for (const FeatureCount& count : demand.constraint.counts) {
    least = std::max(least, count.on_own_nodes ? apart += count.nodes : count.nodes);
  }
  uint32_t most = std::max(least, request.max_nodes);
  if (request.min_nodes == 0 && request.max_nodes == 0)
    most = std::max({least, request.tasks, demand.gpus.total});
  if (request.tasks != 0) most = std::min(most, request.tasks);
  most = std::min(most, std::max(least, demand.most_nodes_within_limits));
  return {least, std::min({most, partition.max_nodes.value_or(most), demand.gpus.most_nodes})};
}

NodeOffer::NodeOffer(const Demand& demand, NodeIndex node, const Amounts& idle)
    : demand_(&demand),
      request_(&demand.request()),
      index_(node),
      node_(&demand.inventory->nodes()[node]),
      idle_(&idle),
      counter_(*request_, *node_->spec, demand.inventory->config(), demand.least_cpus_on_node) {}

bool NodeOffer::is_suitable() const {
  const NodeSpec& spec = *node_->spec;
  return spec.sockets >= request_->sockets_per_node &&
         spec.cores_per_socket >= request_->cores_per_socket &&
         spec.threads_per_core >= request_->threads_per_core &&
         spec.tmp_disk_mb >= request_->tmp_disk_mb &&
         !std::ranges::binary_search(demand_->avoided, index_) &&
         !std::ranges::binary_search(request_->excluded_nodes, spec.name) &&
         (!names_a_pool(*request_) ||
          std::ranges::binary_search(request_->required_nodes, spec.name));
}

// Whether it has GPUs for each socket that its CPUs reach into.
bool NodeOffer::follows_sockets() const {
  return request_->gpus_per_socket != 0 && !request_->names_gpus_per_node && request_->gpus == 0 &&
         !demand_->exclusive && gpu_entry(*request_) != nullptr;
}

uint64_t NodeOffer::gpus_for(uint32_t tasks, uint32_t dealt_gpus) const {
  if (demand_->gpus.varies()) return demand_->gpus.on_node(tasks, dealt_gpus);
  const uint64_t least = count_gpus(request_->gres);
  if (!follows_sockets()) return least;
  const NodeSpec& spec = *node_->spec;
  const auto sockets =
      divide_up<uint64_t>(uint64_t{counter_.cpus_for(tasks)} * spec.sockets, spec.cpus);
  return std::max(least, sockets * request_->gpus_per_socket);
}

uint32_t NodeOffer::cpus_for_gpus(uint32_t tasks, uint32_t dealt_gpus) const {
  if (request_->cpus_per_gpu == 0) return counter_.cpus_for(1);
  const uint64_t gpus = std::min<uint64_t>(gpus_for(tasks, dealt_gpus), UINT32_MAX);
  return counter_.cpus_for(1, gpus * request_->cpus_per_gpu);
}

uint32_t NodeOffer::least_tasks() const {
  const uint32_t cpus =
      std::max({cpus_for_gpus(1, 0), counter_.threads(), request_->min_cpus_per_node});
  const uint64_t by_gpus = uint64_t{demand_->gpus.per_task} * request_->cpus_per_gpu;
  return by_gpus != 0 ? counter_.most_used_in(cpus) / by_gpus : counter_.tasks_on(cpus);
}

uint32_t NodeOffer::tasks_by_gpus(uint32_t dealt_gpus) const {
  const uint32_t near =
      node_->gpu_distances.empty()
          ? node_->spec->cpus
          : cpus_in_sockets_of_gpus(*node_, usable_cpus({}), gpus_for(1, dealt_gpus));
  return counter_.tasks_on(
      request_->cpus_per_gpu != 0 ? std::min(near, cpus_for_gpus(1, dealt_gpus)) : near);
}

uint64_t NodeOffer::memory_per_node() const {
  const uint64_t asked = request_->memory_per_node_mb.value_or(0);
  if (request_->memory_per_gpu_mb != 0)
    return std::max(asked, count_gpus(request_->gres) * request_->memory_per_gpu_mb);
  return asked == 0 && request_->memory_per_node_mb ? std::max<int64_t>(0, idle_->memory_mb)
                                                    : asked;
}

bool NodeOffer::pick_gres(const Amounts& room, uint64_t gpus, Amounts* held) const {
  if (request_->gres.empty()) return true;
  const std::vector<Counted>& kinds = node_->spec->gres;
  const Counted* first_of_gpus = gpu_entry(*request_);
  const auto more_gpus = static_cast<int64_t>(gpus - std::min(gpus, count_gpus(request_->gres)));
  decltype(Amounts::counted) taken(kinds.size());
  for (const Counted& wanted : request_->gres) {
    auto missing = static_cast<int64_t>(wanted.count);
    if (&wanted == first_of_gpus) missing += more_gpus;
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
  const std::string& type = gpu_entry(*request_)->type;
  uint64_t gpus = 0;
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i].name == "gpu" && (type.empty() || type == kinds[i].type))
      gpus += std::max<int64_t>(0, room.counted[i]);
  }
  if (const uint64_t each = request_->memory_per_gpu_mb)
    gpus = std::min<uint64_t>(gpus, std::max<int64_t>(0, room.memory_mb) / each);
  if (const uint64_t each = request_->cpus_per_gpu)
    gpus = std::min(gpus, counter_.most_used_in(cpus) / each);
  return std::min<uint64_t>(gpus, UINT32_MAX);
}

// A job that takes the node whole has memory for each of its CPUs, or each of its GPUs.
bool NodeOffer::has_memory_for_whole_node() const {
  const NodeSpec& spec = *node_->spec;
  const ClusterConfig& config = demand_->inventory->config();
  const uint64_t for_cpus =
      request_->memory_per_cpu_mb.value_or(0) * counter_.used_of(cpus_of_whole_node());
  const uint64_t most =
      memory_limits(*demand_->partition->spec, config).max_per_node_mb.value_or(0);
  if (most != 0 && for_cpus > most) return false;
  const uint64_t needed = for_cpus + request_->memory_per_gpu_mb * count_gpus(spec.gres);
  return std::cmp_less_equal(needed, node_->whole.memory_mb) || !config.reserves_memory;
}

Capacity NodeOffer::capacity(const Amounts& room, uint32_t usable_cpus) const {
  if (room.cpu_slots < (demand_->exclusive ? idle_->cpu_slots : 1)) return {};
  const uint64_t memory = std::max<int64_t>(0, room.memory_mb);
  if (memory_per_node() > memory || (demand_->exclusive && !has_memory_for_whole_node())) return {};
  uint64_t cpus = std::min<int64_t>(usable_cpus, room.cpu_slots / demand_->slots_per_cpu);
  if (spares_cpus(*request_)) cpus = cpus_of_whole_node();
  if (has_cpu_limits(*demand_)) cpus = std::min<uint64_t>(cpus, most_cpus_on(*demand_, index_));
  if (const uint32_t most = demand_->partition->spec->max_cpus_per_node) {
    cpus = std::min<uint64_t>(cpus, most);
  }
  if (const uint64_t per_cpu = request_->memory_per_cpu_mb.value_or(0)) {
    cpus = std::min(cpus, counter_.held_for(memory / per_cpu));
  }
  if (!pick_gres(room, 0, nullptr)) return {};
  if (follows_sockets()) {
    const uint64_t sockets = gpus_within(room, cpus) / request_->gpus_per_socket;
    cpus = std::min(cpus, sockets * node_->spec->cpus / node_->spec->sockets);
  }
  cpus -= cpus % counter_.unit();
  if (cpus < std::max(cpus_for_gpus(1, 0), request_->min_cpus_per_node)) return {};
  uint32_t tasks = counter_.tasks_on(cpus);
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
  return {tasks, gpus, static_cast<uint32_t>(cpus)};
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
  const bool amounts_tell_all = counter_.unit() == 1 && node_->sharers == 0 &&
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

// As in Slurm, they go with the whole node. Shares of GPUs would count the GPUs twice.
void NodeOffer::hold_all_gres(const Amounts& room, Claim& claim) const {
  const std::vector<Counted>& kinds = node_->spec->gres;
  uint64_t gpus = 0;
  for (size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i].name == "mps" || kinds[i].name == "shard") continue;
    claim.held.counted.resize(kinds.size());
    claim.held.counted[i] = std::max<int64_t>(0, room.counted[i]);
    if (kinds[i].name == "gpu") gpus += claim.held.counted[i];
  }
  claim.memory_mb = std::max(claim.memory_mb, gpus * request_->memory_per_gpu_mb);
}

Claim NodeOffer::claim(uint32_t tasks, uint32_t dealt_gpus, const Amounts& room,
                       uint32_t least_cpus) const {
  const uint64_t gpus = gpus_for(tasks, dealt_gpus);
  Claim claim{index_, tasks,
              std::max(counter_.cpus_for(tasks, gpus * request_->cpus_per_gpu), least_cpus),
              std::max(memory_per_node(), gpus * request_->memory_per_gpu_mb)};
  pick_gres(room, gpus, &claim.held);
  if (demand_->exclusive) {
    claim.cpus = cpus_of_whole_node();
    hold_all_gres(room, claim);
  }
  if (request_->memory_per_cpu_mb)
    claim.memory_mb =
        *request_->memory_per_cpu_mb * std::max<uint64_t>(1, counter_.used_of(claim.cpus));
  // A whole node may have lost some of its memory.
  claim.memory_mb = std::min<uint64_t>(claim.memory_mb, std::max<int64_t>(0, room.memory_mb));
  claim.held.cpu_slots =
      demand_->exclusive ? idle_->cpu_slots : claim.cpus * demand_->slots_per_cpu;
  if (demand_->inventory->config().reserves_memory) {
    claim.held.memory_mb = static_cast<int64_t>(claim.memory_mb);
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
  const uint32_t unit = demand_->exclusive ? 1 : counter_.unit();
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
      limits_sockets ? std::max(counter_.cpus_for(request_->tasks_per_socket), cpus_for_gpus(1, 0))
                     : spec.cpus;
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
  NodeShare share = choose(claim, steps_aside, counter_.unit());
  share.tasks = claim.tasks;
  share.unused_cpus = share.cpus.size() - std::max<uint64_t>(counter_.used_of(share.cpus.size()),
                                                             share.cpus.empty() ? 0 : 1);
  share.memory_mb = claim.memory_mb;
  return share;
}

}  // namespace bulkhead::control::inline sched
