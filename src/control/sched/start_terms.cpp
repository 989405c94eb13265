#include "control/sched/start_terms.h"

#include <algorithm>

#include "base/hostlist.h"

namespace bulkhead::control::inline sched {

uint32_t minutes_for(const SiteView& site, const Demand& demand, UnixTime now) {
  const JobSpec& spec = *demand.spec;
  uint32_t minutes = time_limit_of(spec);
  if (spec.least_minutes != 0 && !site.accounts.rules_of(spec.qos).overrides_time_limit) {
    minutes = std::min(minutes, demand.partition->spec->max_minutes);
  }
  if (spec.deadline == 0) return minutes;
  return std::clamp<int64_t>((spec.deadline - now) / 60, 1, std::max(1U, minutes));
}

Length length_of(const SiteView& site, const JobSpec& spec, uint32_t minutes, bool by_prediction) {
  const int64_t limit =
      minutes == kNoTimeLimit ? 2 * kUnlimitedSeconds : std::max<int64_t>(1, int64_t{minutes} * 60);
  return {by_prediction ? std::clamp<int64_t>(site.predictor.predict(spec), 1, limit) : limit,
          limit};
}

Allocation grant(const Demand& demand, std::vector<NodeShare> shares, uint32_t minutes) {
  const Partition& partition = *demand.partition->spec;
  const uint64_t billing = billing_of(allocated_tres(demand.request(), shares), partition,
                                      demand.inventory->config().priority);
  std::string node_list = fold_hostlist(node_names(shares));
  return {.partition = partition.name,
          .shares = std::move(shares),
          .node_list = std::move(node_list),
          .billing = billing,
          .time_limit_minutes = minutes,
          .host_ipc = demand.spec->host_ipc || partition.host_ipc,
          .over_minutes = over_minutes_of(partition, demand.inventory->config()),
          .reservation = demand.reservation != nullptr ? demand.reservation->name : ""};
}

Tres with_billing(Tres tres, const Partition& partition, const ClusterConfig& config) {
  const uint64_t billing = billing_of(tres, partition, config.priority);
  tres["billing"] = billing;
  return tres;
}

WaitReason limit_objection(const SiteView& site, const Demand& demand) {
  const Enforcement& enforced = site.config.enforcement;
  if (!enforced.associations && !enforced.limits && !enforced.qos) return {};
  site.inventory.spend(20);
  const Partition& partition = *demand.partition->spec;
  return site.accounts.objection(
      *demand.spec, partition,
      with_billing(requested_tres(demand.request()), partition, site.config));
}

}  // namespace bulkhead::control::inline sched
