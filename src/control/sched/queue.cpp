#include "control/sched/queue.h"

#include "base/text.h"
#include "control/sched/components.h"
#include "control/sched/fit.h"
#include "control/sched/partition_terms.h"
#include "control/sched/priority.h"

namespace bulkhead::control::inline sched {
namespace {

auto shape_of(const JobSpec& spec) {
  return std::tie(spec.uid, spec.time_limit_minutes, spec.least_minutes, spec.deadline,
                  spec.host_ipc, spec.nice, spec.fixed_priority, spec.partition, spec.account,
                  spec.qos, spec.qos_choices, spec.site_factor, spec.reservation, spec.het,
                  spec.resources, spec.launch.distribution, spec.takes_partition_time);
}

// None if the partition would run such a job.
WaitReason partition_objection(const SiteView& site, const Partition& partition,
                               const JobSpec& spec) {
  if (partition.state == PartitionState::kDown) return WaitKind::kPartitionDown;
  if (partition.state == PartitionState::kInactive) return WaitKind::kPartitionInactive;
  if (needed_minutes(spec) > partition.max_minutes &&
      !site.accounts.rules_of(spec.qos).overrides_time_limit)
    return WaitKind::kPartitionTimeLimit;
  return {};
}

// One for each pair of a QOS and a license that the job would take, the best first.
std::vector<JobSpec> choices_of(const JobSpec& spec) {
  std::vector<JobSpec> choices;
  const std::vector<Counted>& licenses = spec.resources.license_choices;
  std::vector<std::string_view> all_qos = split(spec.qos_choices, ',');
  if (spec.qos_choices.empty()) all_qos = {spec.qos};
  for (const std::string_view qos : all_qos) {
    for (size_t i = 0; i < std::max<size_t>(1, licenses.size()); ++i) {
      JobSpec& choice = choices.emplace_back(spec);
      choice.qos = qos;
      if (!licenses.empty()) choice.resources.licenses = {licenses[i]};
    }
  }
  return choices;
}

// The group's own copy, which its prospects may point to.
const JobSpec& keep_variant(Group& group, JobSpec spec) {
  if (spec == *group.shape) return *group.shape;
  if (group.variants.empty() || spec != *group.variants.back())
    group.variants.push_back(std::make_shared<const JobSpec>(std::move(spec)));
  return *group.variants.back();
}

void add_prospect(Group& group, Demand demand, const Reservation* reservation) {
  demand.reservation = reservation;
  demand.is_drawn_in = reservation != nullptr && demand.spec->reservation.empty();
  Prospect& prospect = group.prospects.emplace_back(Prospect{std::move(demand)});
  const std::string& preference = prospect.demand.request().preference;
  if (preference.empty()) return;
  prospect.preferred = std::make_unique<Demand>(prospect.demand);
  prospect.preferred->constraint = Constraint::parse(preference).value_or(Constraint());
}

// In each reservation that it names. Else in the magnetic ones that are open to it, and in none.
void add_prospects(const SiteView& site, Group& group, Demand demand) {
  const JobSpec& spec = *demand.spec;
  if (!spec.reservation.empty()) {
    for (const std::string_view name : split(spec.reservation, ','))
      add_prospect(group, demand, site.bookings.find(std::string(name)));
    return;
  }
  for (const auto& [name, reservation] : site.bookings.all()) {
    if (reservation.magnetic && group.shape->het.leader == 0 &&
        is_open_to(reservation, spec.user, site.accounts.lineage_of(spec.account), {}))
      add_prospect(group, demand, &reservation);
  }
  add_prospect(group, std::move(demand), nullptr);
}

}  // namespace

void find_prospects(const SiteView& site, Group& group) {
  const Inventory& inventory = site.inventory;
  if (std::exchange(group.prospects_version, inventory.layout_version()) ==
      inventory.layout_version())
    return;
  group.prospects.clear();
  group.variants.clear();
  WaitReason reason = WaitKind::kPartitionConfig;
  const auto look_at = [&](const PartitionStock& partition, const JobSpec& spec) {
    const WaitReason objection = partition_objection(site, *partition.spec, spec);
    if (!objection.is_none()) {
      reason = objection;
      return;
    }
    Demand demand(inventory, partition, spec);
    if (spec.resources.max_nodes > spec.resources.min_nodes) {
      demand.most_nodes_within_limits =
          site.accounts.most_nodes(spec, *partition.spec).value_or(UINT32_MAX);
    }
    if (fits_when_idle(demand)) return add_prospects(site, group, std::move(demand));
    if (fits_ever(inventory, partition, spec)) reason = WaitKind::kNodesUnavailable;
  };
  for (const PartitionStock* partition : inventory.find_partitions(group.shape->partition)) {
    for (JobSpec& choice : choices_of(*group.shape)) {
      if (auto there = adjusted_to(site, *partition->spec, std::move(choice)))
        look_at(*partition, keep_variant(group, std::move(*there)));
    }
  }
  if (group.prospects.empty()) {
    group.reason = reason;
  } else if (!group.companions.empty()) {
    find_joint_prospects(site, group);
  }
}

size_t hash_of_shape(const JobSpec& spec) {
  const Resources& request = spec.resources;
  size_t hash = 0;
  const auto mix = [&](uint64_t value) {
    hash = (hash ^ (hash >> 29) ^ value) * 0x9E3779B97F4A7C15;
  };
  for (const uint64_t number : std::initializer_list<uint64_t>{
           spec.uid, spec.time_limit_minutes.value_or(0), static_cast<uint64_t>(spec.nice),
           static_cast<uint64_t>(spec.deadline), spec.least_minutes, spec.fixed_priority,
           request.min_nodes, request.tasks, request.tasks_per_node, request.cpus_per_task,
           request.tmp_disk_mb, request.gpus, request.memory_per_node_mb.value_or(0),
           request.memory_per_cpu_mb.value_or(0)}) {
    mix(number);
  }
  const std::hash<std::string> of_text;
  for (const std::string* text : {&spec.partition, &spec.account, &spec.qos, &request.constraint}) {
    mix(of_text(*text));
  }
  for (const Counted& item : request.gres) mix(item.count);
  for (const std::string& node : request.required_nodes) mix(of_text(node));
  mix(request.excluded_nodes.size());
  mix(spec.het.leader);
  return hash;
}

bool Queue::SameShape::operator()(const JobSpec* a, const JobSpec* b) const {
  return a == b ||
         (shape_of(*a) == shape_of(*b) && chooses_batch_host(*a) == chooses_batch_host(*b));
}

Rank Queue::rank_of(const Job& job) const {
  const bool age_counts = config_.priority.multifactor || config_.backfill.predicts();
  return {age_counts ? accrual_time(job, config_.priority) : 0, order_of(job), job.id};
}

bool Queue::add(const Job& job, const std::vector<Job*>& companions) {
  std::shared_ptr<Group>& group = groups_[job.spec.get()];
  if (!group) {
    group = std::make_shared<Group>(Group{job.spec});
    for (const Job* companion : companions) group->companions.push_back({companion->spec});
  }
  const auto [place, is_new] = group->jobs.insert(rank_of(job));
  return is_new && place == group->jobs.begin();
}

bool Queue::remove(const Job& job) {
  const auto group = groups_.find(job.spec.get());
  if (group == groups_.end() || group->second->jobs.erase(rank_of(job)) == 0) return false;
  if (group->second->jobs.empty()) groups_.erase(group);
  return true;
}

const Group* Queue::group_of(const Job& job) const {
  const auto found = groups_.find(job.spec.get());
  return found != groups_.end() ? found->second.get() : nullptr;
}

std::vector<std::shared_ptr<Group>> Queue::groups() const {
  std::vector<std::shared_ptr<Group>> all;
  all.reserve(groups_.size());
  for (const auto& [shape, group] : groups_) all.push_back(group);
  return all;
}

size_t Queue::memory_bytes() const {
  size_t bytes = 0;
  for (const auto& [shape, group] : groups_) {
    bytes += sizeof(Group) + group->prospects.size() * sizeof(Prospect) +
             group->variants.size() * sizeof(JobSpec) + group->jobs.size() * sizeof(Rank);
  }
  return bytes;
}

}  // namespace bulkhead::control::inline sched
