#include "control/sched/inventory.h"
#include "model/system_cpus.h"

#include <algorithm>

namespace bulkhead::control::inline sched {
namespace {

Amounts whole_room(const NodeSpec& spec) {
  Amounts room{
      effective_cpus(spec) * kCpuSlots,
      static_cast<int64_t>(spec.memory_mb - std::min(spec.memory_mb, spec.system_memory_mb))};
  for (const Counted& kind : spec.gres) room.counted.push_back(static_cast<int64_t>(kind.count));
  return room;
}

CpuUse cpu_use_of(const Run& run) {
  if (run.suspend_time == 0) return CpuUse::kRuns;
  return run.suspended_for != 0 ? CpuUse::kYields : CpuUse::kSuspended;
}

int64_t load_of(const Holding& holding) {
  return holding.cpu_use == CpuUse::kSuspended ? 0 : holding.slots_per_cpu;
}

}  // namespace

int64_t slots_per_cpu(const Partition& partition, const Resources& request) {
  const bool shares = partition.forces_oversubscription || request.oversubscribe;
  if (!shares || request.exclusive || partition.exclusive) return kCpuSlots;
  return kCpuSlots / std::clamp<int64_t>(partition.jobs_per_cpu, 1, kCpuSlots);
}

Inventory::Inventory(const ClusterConfig& config) : config_(config) {
  for (const NodeSpec& spec : config.nodes) {
    node_indexes_[spec.name] = nodes_.size();
    const Amounts whole = whole_room(spec);
    nodes_.push_back({&spec, false, whole, whole, whole, std::vector<int64_t>(spec.cpus)});
    load_cpus(nodes_.back().cpu_loads, {.cpus = spec.system_cpus}, kCpuSlots);
    total_cpus_ += spec.cpus;
  }
  std::map<std::string, int64_t> licenses;
  for (const Counted& license : config.licenses) licenses[license.name] += license.count;
  for (const auto& [name, total] : licenses) {
    license_names_.push_back(name);
    all_licenses_.counted.push_back(total);
  }
  free_licenses_ = all_licenses_;
  index_partitions();
}

void Inventory::index_partitions() {
  partitions_.clear();
  for (NodeStock& node : nodes_) node.places.clear();
  for (const Partition& spec : config_.partitions) {
    PartitionStock& partition = partitions_[spec.name] = {&spec};
    for (const std::string& name : spec.nodes) {
      if (const auto node = find_node(name)) partition.nodes.push_back(*node);
    }
    std::vector<NodeIndex>& members = partition.nodes;
    std::ranges::sort(members, {},
                      [&](NodeIndex it) { return std::pair(config_.nodes[it].weight, it); });
    drop_repeats(members);
    partition.open.resize((members.size() + 63) / 64);
    for (uint32_t place = 0; place < members.size(); ++place) {
      nodes_[members[place]].places.emplace_back(&partition, place);
      const NodeSpec& node = config_.nodes[members[place]];
      if (partition.largest == nullptr || node.cpus > partition.largest->cpus)
        partition.largest = &node;
      const NodeShare whole{.cpus = std::vector<uint32_t>(effective_cpus(node)),
                            .memory_mb = node.memory_mb,
                            .gres = node.gres};
      for (const auto& [name, amount] : allocated_tres({}, {whole}))
        partition.totals[name] += amount;
    }
    for (const Counted& license : config_.licenses) {
      partition.totals["license/" + license.name] += license.count;
    }
  }
  for (const NodeStock& node : nodes_) mark_open(node);
  note_new_terms();
}

std::optional<NodeIndex> Inventory::find_node(const std::string& name) const {
  const auto found = node_indexes_.find(name);
  return found != node_indexes_.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<const PartitionStock*> Inventory::find_partitions(std::string_view names) const {
  std::vector<const PartitionStock*> found;
  for (size_t end = 0; end != std::string_view::npos; names.remove_prefix(end + 1)) {
    end = names.find(',');
    if (const auto* partition = find_partition(names.substr(0, end))) found.push_back(partition);
  }
  if (found.size() < 2) return found;
  std::ranges::stable_sort(found, std::greater(), [](auto* it) { return it->spec->priority_tier; });
  return found;
}

Amounts Inventory::licenses_in(const std::vector<Counted>& list) const {
  Amounts room;
  if (!list.empty()) room.counted.resize(license_names_.size());
  for (const Counted& item : list) {
    const auto name = std::ranges::lower_bound(license_names_, item.name);
    if (name == license_names_.end() || *name != item.name) continue;
    room.counted[name - license_names_.begin()] += static_cast<int64_t>(item.count);
  }
  return room;
}

Holding& Inventory::enter(const Job& job) {
  const Resources& request = job.spec->resources;
  Holding& holding = holdings_[job.id] = {.job = &job,
                                          .cpu_use = cpu_use_of(*job.run),
                                          .exclusive_to_user = request.exclusive_to_user,
                                          .licenses = licenses_in(request.licenses)};
  if (const PartitionStock* partition = find_partition(partition_of(job))) {
    holding.slots_per_cpu = slots_per_cpu(*partition->spec, request);
    holding.exclusive_to_user |= partition->spec->exclusive_to_user;
  }
  free_licenses_.add(holding.licenses, -1);
  add_tenants(holding);
  return holding;
}

void Inventory::release(JobId job, NodeIndex index) {
  NodeStock& node = nodes_[index];
  const auto tenant =
      std::ranges::find(node.tenants, job, [](const Tenant& it) { return it.holding->job->id; });
  if (tenant == node.tenants.end()) return;
  count(node, *tenant, -1);
  node.tenants.erase(tenant);
  released_[releases_++ % released_.size()] = index;
  ++gains_;
}

void Inventory::note_ending(const Job& job) {
  for (const NodeShare& share : shares_of(job)) {
    if (const auto index = find_node(share.node))
      released_[releases_++ % released_.size()] = *index;
  }
}

void Inventory::leave(JobId job) {
  const auto holding = holdings_.find(job);
  remove_tenants(*holding->second.job);
  free_licenses_.add(holding->second.licenses);
  holdings_.erase(holding);
}

void Inventory::recount(JobId job, const std::function<void()>& change) {
  Holding& holding = holdings_.at(job);
  remove_tenants(*holding.job);
  change();
  holding.cpu_use = cpu_use_of(*holding.job->run);
  add_tenants(holding);
}

bool Inventory::can_resume(const Job& job) const {
  for (const NodeShare& share : shares_of(job)) {
    const auto index = find_node(share.node);
    if (!index || share.released) continue;
    std::map<uint32_t, int64_t> loads;
    for (const uint32_t cpu : share.cpus) loads[cpu] = holdings_.at(job.id).slots_per_cpu;
    for (const Tenant& tenant : nodes_[*index].tenants) {
      if (tenant.holding->cpu_use != CpuUse::kRuns) continue;
      for (const uint32_t cpu : tenant.share().cpus) {
        if (loads.contains(cpu) && (loads[cpu] += load_of(*tenant.holding)) > kCpuSlots)
          return false;
      }
    }
  }
  return true;
}

void Inventory::set_available(NodeIndex index, bool available) {
  if (std::exchange(nodes_[index].available, available) == available) return;
  mark_open(nodes_[index]);
  note_new_layout();
}

void Inventory::take_registration(NodeIndex index, const Register& report) {
  NodeStock& node = nodes_[index];
  node.gpu_distances = gpu_distances(*node.spec, report.hardware.value_or(Hardware()), report.gpus);
  if (std::exchange(node.gpu_places, report.gpus) != report.gpus) note_new_layout();
  if (std::exchange(node.abilities, report.abilities) != report.abilities) note_new_layout();
}

void Inventory::withhold(NodeIndex index, NodeShare withheld) {
  NodeStock& node = nodes_[index];
  const auto parts = [](const auto& s) { return std::tie(s.cpus, s.memory_mb, s.gres, s.gpus); };
  if (parts(withheld) == parts(node.withheld)) return;
  const auto count_withheld = [&](int sign) {
    Amounts room = room_of(node, node.withheld, kCpuSlots);
    room.memory_mb = static_cast<int64_t>(node.withheld.memory_mb);
    node.usable.add(room, -sign);
    node.free.add(room, -sign);
    load_cpus(node.cpu_loads, node.withheld, sign * kCpuSlots);
  };
  count_withheld(-1);
  node.withheld = std::move(withheld);
  count_withheld(1);
  mark_open(node);
  note_new_layout();
}

void Inventory::restock(NodeIndex index) {
  NodeStock& node = nodes_[index];
  Amounts change = whole_room(*node.spec);
  change.add(node.whole, -1);
  for (Amounts* amounts : {&node.whole, &node.usable, &node.free}) amounts->add(change);
  note_new_terms();
}

void Inventory::note_new_layout() {
  ++gains_;
  ++layout_version_;
}

void Inventory::note_new_terms() {
  ++terms_version_;
  note_new_layout();
}

std::optional<std::vector<NodeIndex>> Inventory::released_since(uint64_t releases) const {
  if (releases_ - releases > released_.size()) return std::nullopt;
  std::vector<NodeIndex> nodes;
  for (; releases < releases_; ++releases) nodes.push_back(released_[releases % released_.size()]);
  return nodes;
}

size_t Inventory::memory_bytes() const {
  size_t bytes = total_cpus_ * sizeof(int64_t) + holdings_.size() * sizeof(Holding);
  for (const NodeStock& node : nodes_) {
    bytes += sizeof(NodeStock) + sizeof(NodeSpec) + node.tenants.capacity() * sizeof(Tenant);
  }
  return bytes;
}

Amounts Inventory::room_of(const NodeStock& node, const NodeShare& share, int64_t slots) const {
  const auto counts = [&](uint32_t cpu) {
    return cpu < node.spec->cpus && !std::ranges::binary_search(node.spec->system_cpus, cpu);
  };
  Amounts room{slots * (std::ranges::count_if(share.cpus, counts) + share.spared_cpus),
               config_.reserves_memory ? static_cast<int64_t>(share.memory_mb) : 0};
  const std::vector<Counted>& kinds = node.spec->gres;
  if (!share.gres.empty()) room.counted.resize(kinds.size());
  for (const Counted& held : share.gres) {
    if (held.name == "gpu" && !share.gpus.empty()) continue;
    const auto kind = std::ranges::find_if(kinds, [&](const Counted& each) {
      return each.name == held.name && each.type == held.type;
    });
    if (kind != kinds.end()) room.counted[kind - kinds.begin()] += static_cast<int64_t>(held.count);
  }
  // By position, as they are handed out: a restart may have brought other kinds.
  uint64_t first = 0;
  for (size_t i = 0; i < room.counted.size(); ++i) {
    if (kinds[i].name != "gpu") continue;
    const uint64_t end = first + kinds[i].count;
    room.counted[i] +=
        std::ranges::count_if(share.gpus, [&](uint32_t gpu) { return gpu >= first && gpu < end; });
    first = end;
  }
  return room;
}

void Inventory::add_tenants(const Holding& holding) {
  const Run& run = *holding.job->run;
  for (uint32_t i = 0; i < run.allocation.shares.size() + run.returned.size(); ++i) {
    const NodeShare& share = Tenant{&holding, i}.share();
    const auto index = find_node(share.node);
    if (!index || share.released) continue;
    NodeStock& node = nodes_[*index];
    node.tenants.push_back({&holding, i, room_of(node, share, load_of(holding))});
    count(node, node.tenants.back(), 1);
  }
}

void Inventory::remove_tenants(const Job& job) {
  for (const auto* shares : {&shares_of(job), &job.run->returned}) {
    for (const NodeShare& share : *shares) {
      if (const auto index = find_node(share.node)) release(job.id, *index);
    }
  }
}

void Inventory::count(NodeStock& node, const Tenant& tenant, int sign) {
  const Holding& holding = *tenant.holding;
  node.free.add(tenant.held, -sign);
  load_cpus(node.cpu_loads, tenant.share(), sign * load_of(holding));
  if (holding.cpu_use != CpuUse::kRuns || holding.slots_per_cpu != kCpuSlots) node.sharers += sign;
  mark_open(node);
}

void Inventory::mark_open(const NodeStock& node) {
  const bool is_open = node.available && node.free.cpu_slots > 0;
  for (const auto& [partition, place] : node.places) {
    uint64_t& word = partition->open[place / 64];
    const uint64_t bit = uint64_t{1} << (place % 64);
    word = is_open ? word | bit : word & ~bit;
  }
}

}  // namespace bulkhead::control::inline sched
