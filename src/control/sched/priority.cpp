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

PriorityFactors shared_factors(const SiteView& site, const JobSpec& spec,
                               const PartitionStock& partition) {
  const Standing standing = site.accounts.standing_of(spec, *partition.spec);
  return {.association = standing.association,
          .fair_share = standing.fair_share,
          .partition_factor = partition_factor(site.config, *partition.spec),
          .qos = standing.qos};
}

void set_own_factors(const SiteView& site, const JobSpec& spec, const PartitionStock& partition,
                     PriorityFactors& factors) {
  factors.size = size_factor(site, spec);
  factors.tres = tres_factors(site.config.priority, spec, partition);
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

const std::vector<PriorityFactors>& Priorities::factors_of(const Job& job, const JobSpec& request) {
  const PriorityPolicy& policy = site_.config.priority;
  const auto [known, is_new] = by_spec_.try_emplace(job.spec.get());
  auto& [partitions, all] = known->second;
  if (is_new) partitions = site_.inventory.find_partitions(request.partition);
  for (size_t i = 0; is_new && i < partitions.size(); ++i) {
    all.push_back(policy.multifactor ? shared_factors(site_, request, *partitions[i])
                                     : PriorityFactors());
    all.back().partition = partitions[i]->spec->name;
  }
  const UnixTime since = accrual_time(job, policy);
  const auto age = static_cast<double>(since != 0 ? std::max<int64_t>(now_ - since, 0) : 0);
  for (size_t i = 0; i < all.size(); ++i) {
    double priority = basic_priority(request, order_of(job));
    if (policy.multifactor) {
      all[i].age = policy.max_age_seconds == 0 ? 1 : share_of(age, policy.max_age_seconds);
      set_own_factors(site_, request, *partitions[i], all[i]);
      priority = weigh(all[i], request, policy);
    }
    all[i].priority = job.hold == Hold::kNone ? rounded(priority) : 0;
  }
  return all;
}

uint32_t Priorities::of(const Job& job, const JobSpec& request) {
  if (job.hold != Hold::kNone) return 0;
  if (job.run && job.run->priority != 0) return job.run->priority;
  if (!site_.config.priority.multifactor) return rounded(basic_priority(request, order_of(job)));
  uint32_t best = 1;
  for (const PriorityFactors& factors : factors_of(job, request))
    best = std::max(best, factors.priority);
  return best;
}

}  // namespace bulkhead::control::inline sched
