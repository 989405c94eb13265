#include "control/sched/priority.h"

#include <algorithm>

namespace bulkhead::control::inline sched {
namespace {

constexpr double kFirstPriority = 0xF0000000;

double share_of(double part, double whole) { return whole > 0 ? std::min(1.0, part / whole) : 0; }

double size_factor(const SiteView& site, const JobSpec& spec) {
  const PriorityPolicy& policy = site.config.priority;
  const auto all_cpus = static_cast<double>(site.inventory.total_cpus());
  const double cpus = least_cpus(spec.resources);
  double size =
      (share_of(cpus, all_cpus) + share_of(least_nodes(spec.resources), site.config.nodes.size())) /
      2;
  if (policy.size_relative_to_time) {
    size = share_of(cpus / std::max(1U, time_limit_of(spec)), all_cpus);
  }
  return policy.favours_small ? 1 - size : size;
}

double partition_factor(const ClusterConfig& config, const Partition& partition) {
  if (!config.priority.normalises_partition) return partition.job_factor;
  uint32_t highest = 0;
  for (const Partition& each : config.partitions) highest = std::max(highest, each.job_factor);
  return share_of(partition.job_factor, highest);
}

std::vector<TresWeight> tres_factors(const PriorityPolicy& policy, const JobSpec& spec,
                                     const PartitionStock& partition) {
  std::vector<TresWeight> factors = policy.tres_weights;
  if (factors.empty()) return factors;
  const Tres asked = requested_tres(spec.resources);
  const auto amount = [](const Tres& tres, const std::string& name) {
    const auto found = tres.find(name);
    return found != tres.end() ? static_cast<double>(found->second) : 0.0;
  };
  for (auto& [name, factor] : factors) {
    factor = amount(asked, name);
    if (policy.normalises_tres) factor = share_of(factor, amount(partition.totals, name));
  }
  return factors;
}

uint32_t rounded(double priority) {
  return static_cast<uint32_t>(std::clamp<double>(priority, 1, UINT32_MAX - 2));
}

}  // namespace

UnixTime accrual_time(const Job& job, const PriorityPolicy& policy) {
  return policy.always_accrues ? job.submit_time : job.eligible_time;
}

PriorityFactors priority_factors(const SiteView& site, const JobSpec& spec,
                                 const PartitionStock& partition, int64_t age_seconds) {
  const PriorityPolicy& policy = site.config.priority;
  const Standing standing = site.accounts.standing_of(spec, *partition.spec);
  const auto age = static_cast<double>(std::max<int64_t>(age_seconds, 0));
  return {.age = policy.max_age_seconds == 0 ? 1 : share_of(age, policy.max_age_seconds),
          .association = standing.association,
          .fair_share = standing.fair_share,
          .size = size_factor(site, spec),
          .partition_factor = partition_factor(site.config, *partition.spec),
          .qos = standing.qos,
          .tres = tres_factors(policy, spec, partition)};
}

double weigh(const PriorityFactors& factors, const JobSpec& spec, const PriorityPolicy& policy) {
  if (spec.fixed_priority != 0) return spec.fixed_priority;
  double sum = policy.age_weight * factors.age + policy.association_weight * factors.association +
               policy.fair_share_weight * factors.fair_share + policy.size_weight * factors.size +
               policy.partition_weight * factors.partition_factor + policy.qos_weight * factors.qos;
  for (size_t i = 0; i < factors.tres.size(); ++i) {
    sum += policy.tres_weights[i].weight * factors.tres[i].weight;
  }
  return sum + spec.site_factor - spec.nice;
}

double basic_priority(const JobSpec& spec, JobId order) {
  return spec.fixed_priority != 0 ? spec.fixed_priority : kFirstPriority - order - spec.nice;
}

std::vector<PriorityFactors> priority_factors(const SiteView& site, const Job& job, UnixTime now) {
  const PriorityPolicy& policy = site.config.priority;
  const UnixTime since = accrual_time(job, policy);
  std::vector<PriorityFactors> all;
  for (const PartitionStock* partition : site.inventory.find_partitions(job.spec->partition)) {
    PriorityFactors& factors = all.emplace_back();
    double priority = basic_priority(*job.spec, order_of(job));
    if (policy.multifactor) {
      factors = priority_factors(site, *job.spec, *partition, since != 0 ? now - since : 0);
      priority = weigh(factors, *job.spec, policy);
    }
    factors.partition = partition->spec->name;
    factors.priority = job.hold == Hold::kNone ? rounded(priority) : 0;
  }
  return all;
}

uint32_t priority_of(const SiteView& site, const Job& job, UnixTime now) {
  if (job.hold != Hold::kNone) return 0;
  if (job.run && job.run->priority != 0) return job.run->priority;
  if (!site.config.priority.multifactor) return rounded(basic_priority(*job.spec, order_of(job)));
  uint32_t best = 1;
  for (const PriorityFactors& factors : priority_factors(site, job, now)) {
    best = std::max(best, factors.priority);
  }
  return best;
}

}  // namespace bulkhead::control::inline sched
