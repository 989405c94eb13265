#include "control/sched/group.h"

#include "base/text.h"
#include "control/sched/components.h"
#include "control/sched/fit.h"
#include "control/sched/partition_terms.h"

namespace bulkhead::control::inline sched {
namespace {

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
const JobSpec& keep_variant(Group& group, JobSpec&& spec) {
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
    if (group.shape->het.leader == 0 && draws_in(site, reservation, spec))
      add_prospect(group, demand, &reservation);
  }
  add_prospect(group, std::move(demand), nullptr);
}

}  // namespace

bool draws_in(const SiteView& site, const Reservation& reservation, const JobSpec& spec) {
  return reservation.magnetic &&
         is_open_to(reservation, spec.user, site.accounts.lineage_of(spec.account), {});
}

WaitReason for_each_variant(const SiteView& site, const JobSpec& spec, const VariantVisit& visit) {
  WaitReason reason = WaitKind::kPartitionConfig;
  for (const PartitionStock* partition : site.inventory.find_partitions(spec.partition)) {
    for (JobSpec& choice : choices_of(spec)) {
      auto there = adjusted_to(site, *partition->spec, std::move(choice));
      if (!there) continue;
      WaitReason objection = partition_objection(site, *partition->spec, *there);
      if (objection.is_none()) objection = visit(*partition, *there);
      if (!objection.is_none()) reason = objection;
    }
  }
  return reason;
}

void find_prospects(const SiteView& site, Group& group, bool is_taken_to_fit) {
  const Inventory& inventory = site.inventory;
  if (std::exchange(group.prospects_version, inventory.layout_version()) ==
      inventory.layout_version())
    return;
  group.prospects.clear();
  group.variants.clear();
  const auto look_at = [&](const PartitionStock& partition, JobSpec& variant) -> WaitReason {
    const JobSpec& spec = keep_variant(group, std::move(variant));
    Demand demand(inventory, partition, spec);
    if (spec.resources.max_nodes > spec.resources.min_nodes) {
      demand.most_nodes_within_limits =
          site.accounts.most_nodes(spec, *partition.spec).value_or(UINT32_MAX);
    }
    if (!is_taken_to_fit && !fits_when_idle(demand))
      return fits_ever(inventory, partition, spec) ? WaitKind::kNodesUnavailable : WaitKind::kNone;
    add_prospects(site, group, std::move(demand));
    return {};
  };
  const WaitReason reason = for_each_variant(site, *group.shape, look_at);
  if (group.prospects.empty()) {
    group.reason = reason;
  } else if (!group.companions.empty()) {
    find_joint_prospects(site, group);
  }
}

}  // namespace bulkhead::control::inline sched
