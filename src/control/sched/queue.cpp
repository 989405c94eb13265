#include "control/sched/queue.h"

#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "control/sched/fit.h"
#include "control/sched/priority.h"

namespace bulkhead::control::inline sched {
namespace {

constexpr uint64_t kEffortOfEntry = 60;

// What holds for a job in all of the partitions that take it.
struct Footprint {
  const PartitionStock* first_partition = nullptr;
  JobSize size;
  bool is_exclusive = true;
};

Footprint footprint_of(const SiteView& site, const JobSpec& request) {
  Footprint footprint;
  const bool has_choice = holds(request.partition, ',');
  for_each_variant(site, request, [&](const PartitionStock& partition, const JobSpec& variant) {
    if (has_choice && !fits_ever(site.inventory, partition, variant)) return WaitReason();
    const Demand demand(site.inventory, partition, variant);
    const JobSize size = size_of(demand);
    if (footprint.first_partition == nullptr) footprint = {&partition, size};
    footprint.size.lower_to(size);
    footprint.is_exclusive &= demand.exclusive;
    return WaitReason();
  });
  return footprint;
}

}  // namespace

void Queue::take_over(Queue& other) {
  places_ = std::move(other.places_);
  lanes_ = std::move(other.lanes_);
  lane_keys_ = std::move(other.lane_keys_);
  choices_ = std::move(other.choices_);
  last_number_ = other.last_number_;
  standings_ = other.standings_version();
  updated_until_ = 0;
}

double Queue::age_slope() const {
  const PriorityPolicy& policy = site_.config.priority;
  return static_cast<double>(policy.age_weight) / std::max(1U, policy.max_age_seconds);
}

Rank Queue::rank_of(const Job& job, const JobSpec& request, const PartitionStock* partition,
                    bool gains_by_age) const {
  const PriorityPolicy& policy = site_.config.priority;
  const bool predicts = site_.config.backfill.predicts();
  const UnixTime since = policy.multifactor || predicts ? accrual_time(job, policy) : 0;
  Rank rank{basic_priority(request, predicts ? 0 : order_of(job)),
            static_cast<uint32_t>(std::clamp<UnixTime>(since, 0, UINT32_MAX)), order_of(job),
            job.id};
  if (!policy.multifactor || partition == nullptr) return rank;
  PriorityFactors own{.age = gains_by_age ? 0.0 : 1.0};
  set_own_factors(site_, request, *partition, own);
  rank.merit = weigh(own, request, policy) - (gains_by_age ? age_slope() * rank.since : 0);
  return rank;
}

Lane& Queue::lane_for(Lane::Traits traits, uint64_t shape) {
  const JobSpec& owner = *traits.owner;
  // Urgency grows at a pace of its own for each shape.
  const auto [place, is_new] = lanes_.try_emplace(format(
      "{} {} {} {:d}{:d}\n{}\n{}\n{}\n{}\n{}\n{}\n{}\n{}", owner.uid, owner.het.leader,
      site_.config.backfill.predicts() ? shape : 0, traits.has_fixed_priority, traits.gains_by_age,
      owner.user, owner.account, owner.qos, owner.qos_choices, owner.partition, traits.partition,
      owner.reservation, to_string(owner.resources.licenses)));
  if (is_new) {
    place->second = std::make_shared<Lane>(++last_number_, std::move(traits));
    lane_keys_[place->second.get()] = &place->first;
  }
  return *place->second;
}

const NodeChoice* Queue::keep(NodeChoice choice) {
  SharedChoice& shared = choices_[choice.key()];
  if (shared.jobs++ == 0) {
    shared.choice = std::move(choice);
    shared.choice.id = ++last_number_;
  }
  return &shared.choice;
}

bool Queue::add(const Job& job, UnixTime now, Finding finding) {
  if (places_.contains(job.id)) return false;
  site_.inventory.spend(kEffortOfEntry);
  const PriorityPolicy& policy = site_.config.priority;
  const JobSpec& request = jobs_.request_of(job);
  const Footprint footprint = footprint_of(site_, request);
  const PartitionStock* partition = footprint.first_partition;
  const UnixTime fully_aged = accrual_time(job, policy) + policy.max_age_seconds;
  const bool gains_by_age = policy.multifactor && policy.age_weight != 0 &&
                            policy.max_age_seconds != 0 && request.fixed_priority == 0 &&
                            now < fully_aged;
  if (gains_by_age) next_fully_aged_ = std::min(next_fully_aged_, fully_aged);

  Entry entry{rank_of(job, request, partition, gains_by_age), hash_of_shape(request)};
  if (!is_het(job)) {
    entry.nodes = keep(node_choice_of(request, site_.config, footprint.is_exclusive));
    entry.size = footprint.size;
  }
  Lane& lane = lane_for({job.spec, partition != nullptr ? partition->spec->name : "",
                         request.fixed_priority != 0, gains_by_age, likeness_of(request)},
                        entry.shape);
  lane.insert(entry);
  places_[job.id] = {&lane, entry.rank, finding};
  return true;
}

std::optional<Finding> Queue::remove(JobId job) {
  const auto found = places_.find(job);
  if (found == places_.end()) return std::nullopt;
  const Place place = found->second;
  places_.erase(found);
  if (const NodeChoice* choice = place.lane->erase(place.rank).nodes) {
    const auto shared = choices_.find(choice->key());
    if (--shared->second.jobs == 0) choices_.erase(shared);
  }
  if (place.lane->size() == 0) lanes_.erase(lanes_.find(*lane_keys_.extract(place.lane).mapped()));
  return place.finding;
}

void Queue::note_time(UnixTime now) {
  if (now < next_fully_aged_) return;
  const UnixTime longest = site_.config.priority.max_age_seconds;
  next_fully_aged_ = kEndOfTime;
  for (const auto& [key, shared] : lanes_) {
    Lane& lane = *shared;
    if (!lane.traits.gains_by_age) continue;
    if (lane.oldest + longest <= now) {
      lane.oldest = kEndOfTime;
      lane.find_from(lane.front().rank, [&](const Entry& entry) {
        const UnixTime since = entry.rank.since;
        if (since + longest <= now) fully_aged_.push_back(entry.rank.job);
        if (since + longest > now) lane.oldest = std::min(lane.oldest, since);
        return false;
      });
    }
    next_fully_aged_ = std::min(next_fully_aged_, lane.oldest + longest);
  }
}

void Queue::follow_terms() {
  if (updated_until_ || !has_new_terms()) return;
  terms_version_ = site_.inventory.terms_version();
  updated_until_ = 0;
}

void Queue::update_next_job(UnixTime now) {
  JobId job = 0;
  if (!updated_until_) {
    job = fully_aged_.back();
    fully_aged_.pop_back();
  } else if (const auto next = places_.upper_bound(*updated_until_); next != places_.end()) {
    updated_until_ = job = next->first;
  } else {
    updated_until_.reset();
  }
  if (const auto finding = remove(job)) add(jobs_.job(job), now, *finding);
}

const Lane::Standing& Queue::standing_of(const Lane& lane) const {
  Lane::Standing& standing = lane.standing;
  if (standing.version == standings_version()) return standing;
  site_.inventory.spend(8);
  const JobSpec& owner = *lane.traits.owner;
  const ClusterConfig& config = site_.config;
  standing = {standings_version(), site_.inventory.find_partitions(owner.partition),
              site_.inventory.find_partition(lane.traits.partition)};
  if (standing.partition == nullptr) return standing;
  standing.precedence = {.tier = standing.partition->spec->priority_tier,
                         .in_reservation = !owner.reservation.empty(),
                         .may_preempt = config.preemption.by == PreemptBy::kQos &&
                                        !site_.accounts.rules_of(owner.qos).preempts.empty()};
  if (config.priority.multifactor && !lane.traits.has_fixed_priority) {
    static const JobSpec plain;
    standing.precedence.priority =
        weigh(shared_factors(site_, owner, *standing.partition), plain, config.priority);
  }
  return standing;
}

std::vector<std::shared_ptr<const Lane>> Queue::lanes() const {
  std::vector<std::shared_ptr<const Lane>> all;
  all.reserve(lanes_.size());
  for (const auto& [key, lane] : lanes_) all.push_back(lane);
  return all;
}

std::shared_ptr<const Lane> Queue::share(const Lane& lane) const {
  return lanes_.at(*lane_keys_.at(&lane));
}

std::shared_ptr<Group> Queue::group_of(const Entry& entry) const {
  site_.inventory.spend(kEffortOfEntry);
  const auto request_of = [&](JobId id) {
    return std::make_shared<const JobSpec>(jobs_.request_of(jobs_.job(id)));
  };
  auto group = std::make_shared<Group>(Group{request_of(entry.rank.job)});
  for (uint32_t offset = 1; offset < group->shape->het.components; ++offset)
    group->companions.push_back({request_of(entry.rank.job + offset)});
  return group;
}

void Queue::note_hopeless(JobId job) const {
  const Place& place = *find(job);
  place.lane->first_from(place.rank)->hopeless_in = layout();
}

size_t Queue::memory_bytes() const {
  size_t bytes =
      places_.size() * (sizeof(JobId) + sizeof(Place)) + choices_.size() * sizeof(SharedChoice);
  for (const auto& [key, lane] : lanes_) bytes += key.size() + lane->memory_bytes();
  return bytes;
}

}  // namespace bulkhead::control::inline sched
