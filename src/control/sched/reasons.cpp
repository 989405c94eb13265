#include "control/sched/reasons.h"

#include <algorithm>
#include <utility>

#include "control/sched/start_terms.h"

namespace bulkhead::control::inline sched {
namespace {

// To judge each job of a long queue anew for each listing would cost more than to list it.
constexpr size_t kLongQueue = 2000;
constexpr UnixTime kReasonLifetime = 10;

WaitReason reservation_reason(const SiteView& site, const Demand& demand, Span span) {
  if (demand.reservation != nullptr) return WaitKind::kReservation;
  for (const auto& [name, reservation] : site.bookings.all()) {
    if (reservation.maintenance && span.overlaps(span_of(reservation)))
      return WaitKind::kMaintenance;
  }
  return WaitKind::kNodesReserved;
}

// Whether what Rooms says is taken for the truth.
bool goes_by_size(const PartitionStock* partition, const JobSpec& spec, const Entry& entry) {
  return partition != nullptr && partition->is_large() && entry.nodes != nullptr &&
         spec.resources.required_nodes.empty();
}

}  // namespace

void Reasons::take_over(Reasons& other) {
  by_number_ = std::move(other.by_number_);
  pass_ = ended_pass_ = first_pass_of_layout_ = recent_pass_ = other.pass_ + 1;
}

void Reasons::begin_pass() {
  ++pass_;
  by_shape_.clear();
  const uint64_t version = site_.inventory.layout_version();
  if (std::exchange(layout_of_pass_, version) != version) first_pass_of_layout_ = pass_;
}

uint16_t Reasons::number_of(WaitReason reason) {
  const auto found = std::find(by_number_.begin() + 1, by_number_.end(), reason);
  const auto number = static_cast<uint16_t>(found - by_number_.begin());
  if (found == by_number_.end()) by_number_.push_back(reason);
  return number;
}

void Reasons::note(JobId job, WaitReason reason, bool claims) {
  queue_.find(job)->finding = {pass_, number_of(reason), claims};
}

void Reasons::follow_layout() {
  const uint64_t version = site_.inventory.layout_version();
  if (std::exchange(layout_of_rooms_, version) == version) return;
  idle_.clear();
  unreserved_.clear();
}

uint32_t Reasons::oldest_valid_pass(const Lane& lane, UnixTime now) {
  if (queue_.size() < kLongQueue || now < recent_time_ || now - recent_time_ >= kReasonLifetime) {
    recent_time_ = now;
    recent_pass_ = ended_pass_;
  }
  const bool follows_other_jobs = site_.config.enforcement.limits ||
                                  !site_.bookings.all().empty() ||
                                  !lane.traits.owner->resources.licenses.empty();
  const uint32_t of_layout = std::min(first_pass_of_layout_, ended_pass_);
  return follows_other_jobs ? std::max(of_layout, recent_pass_) : of_layout;
}

WaitReason Reasons::of(JobId job, bool is_pass_due, UnixTime now) {
  const Queue::Place* place = queue_.find(job);
  if (place == nullptr) return {};
  Finding& finding = place->finding;
  if (finding.pass >= ended_pass_ && (finding.reason != 0 || is_pass_due))
    return by_number_[finding.reason];
  if (finding.reason == 0 || finding.pass < oldest_valid_pass(*place->lane, now)) {
    const Entry& entry = *place->lane->first_from(place->rank);
    const WaitReason* known = find_in(by_shape_, Shape(place->lane->id, entry.shape));
    finding = {ended_pass_, number_of(known != nullptr ? *known : judge(*place->lane, entry, now))};
  }
  // The first to wait has a turn in each pass.
  const WaitReason reason = by_number_[finding.reason];
  return reason == WaitKind::kResources ? WaitKind::kPriority : reason;
}

WaitReason Reasons::judge(const Lane& lane, const Entry& entry, UnixTime now) {
  const std::shared_ptr<Group> group = queue_.group_of(entry);
  const PartitionStock* partition = site_.inventory.find_partition(lane.traits.partition);
  const bool is_taken_to_fit = goes_by_size(partition, *group->shape, entry) &&
                               !queue_.is_hopeless(entry) && may_ever_fit(entry, now);
  find_prospects(site_, *group, is_taken_to_fit);
  WaitReason reason = group->reason;
  for (const Prospect& prospect : group->prospects) {
    if (prospect.demand.is_drawn_in) continue;
    reason = limit_objection(site_, prospect.demand);
    if (!reason.is_none()) continue;
    Plan blank(site_);
    reason = obstacle(blank, prospect.demand, entry, now);
    return reason.is_none() ? WaitKind::kPriority : reason;
  }
  return reason;
}

bool Reasons::may_ever_fit(const Entry& entry, UnixTime now) {
  follow_layout();
  return idle_.may_hold(entry.nodes, entry.size, now);
}

bool Reasons::reservations_may_allow(const NodeChoice* nodes, const JobSize& size, UnixTime now) {
  follow_layout();
  if (std::exchange(unreserved_time_, now) != now) unreserved_.clear();
  return unreserved_.may_hold(nodes, size, now);
}

WaitReason Reasons::obstacle(Plan& plan, const Demand& demand, const Entry& entry, UnixTime now) {
  const uint32_t least = demand.spec->least_minutes;
  const Length length =
      length_of(site_, *demand.spec, least != 0 ? least : minutes_for(site_, demand, now),
                plan.is_by_prediction());
  const Span span{now, now + length.limit};
  if (!site_.bookings.all().empty()) {
    const bool is_allowed = goes_by_size(demand.partition, *demand.spec, entry)
                                ? reservations_may_allow(entry.nodes, entry.size, now)
                                : reservations_allow(demand, site_.bookings, span);
    if (!is_allowed) return reservation_reason(site_, demand, span);
  }
  return plan.has_licenses(demand, now, length, now) ? WaitKind::kNone : WaitKind::kLicenses;
}

}  // namespace bulkhead::control::inline sched
