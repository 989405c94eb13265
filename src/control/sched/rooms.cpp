#include "control/sched/rooms.h"

#include <algorithm>
#include <string>

#include "base/text.h"
#include "control/sched/group.h"
#include "control/sched/preemption.h"

namespace bulkhead::control::inline sched {
namespace {

constexpr size_t kMostVacancies = 250'000;  // 10 MB
constexpr size_t kWeightOfSurvey = 8;

// Gathers the vacancies of one partition for one choice of nodes.
class Surveyor {
 public:
  Surveyor(const SiteView& site, const NodeChoice& nodes, const PartitionStock& partition,
           Rooms::When when, const Plan* plan)
      : site_(site),
        request_(nodes.request),
        partition_(partition),
        when_(when),
        plan_(plan),
        constraint_(Constraint::parse(request_.constraint).value_or(Constraint())),
        slots_per_cpu_(slots_per_cpu(*partition.spec, request_)) {
    if (when != Rooms::When::kNow) return;
    std::vector<std::string_view> all_qos = split(nodes.qos, ',');
    if (all_qos.empty()) all_qos.emplace_back();
    for (const std::string_view qos : all_qos) {
      if (might_preempt(site, *partition.spec, std::string(qos))) preempting_qos_.emplace_back(qos);
    }
  }

  Room survey(const Reservation* own, UnixTime now) {
    const auto look = [&](NodeIndex node) {
      look_at(node, own, now);
      return true;
    };
    if (when_ == Rooms::When::kNow && preempting_qos_.empty()) {
      partition_.for_each_open_node(look);
    } else {
      std::ranges::for_each(partition_.nodes, look);
    }
    site_.inventory.spend(vacancies_.size());
    return Room(std::exchange(vacancies_, {}));
  }

 private:
  void look_at(NodeIndex index, const Reservation* own, UnixTime now) {
    site_.inventory.spend(1);
    const NodeStock& node = site_.inventory.nodes()[index];
    const auto is_met = [&](const auto& each) { return satisfies(each, node.spec->features); };
    if (!node.available || (plan_ != nullptr && plan_->is_closed(index)) ||
        std::ranges::none_of(constraint_.alternatives, is_met))
      return;
    UnixTime until = kEndOfTime;
    if (when_ != Rooms::When::kIdle) {
      for (const Span bar : site_.bookings.bars(own, index)) {
        if (bar.to > now) until = std::min(until, bar.from);
      }
    }
    if (until <= now) return;
    if (when_ != Rooms::When::kNow) return add(node, node.usable, 0, until);
    if (!preempting_qos_.empty()) return add(node, with_victims_gone(node), 0, until);
    const Timeline* timeline = plan_ != nullptr ? plan_->drawn_timeline(index) : nullptr;
    if (timeline == nullptr) return add(node, node.free, 0, until);

    Amounts room = node.free;
    UnixTime from = 0;
    const std::vector<Timeline::Step>& steps = timeline->steps();
    for (size_t i = timeline->step_at(now); i < steps.size() && steps[i].from < until; ++i) {
      if (steps[i].room.covers(room)) continue;
      if (steps[i].from > now) {
        add(node, room, from, steps[i].from);
        from = steps[i].from;
      }
      room.lower_to(steps[i].room);
      if (room.cpu_slots <= 0) return;
    }
    add(node, room, from, until);
  }

  Amounts with_victims_gone(const NodeStock& node) const {
    site_.inventory.spend(2 * node.tenants.size());
    Amounts room = node.free;
    for (const Tenant& tenant : node.tenants) {
      const Job& job = *tenant.holding->job;
      const auto goes_first = [&](const std::string& qos) {
        return is_below(site_, job, *partition_.spec, qos);
      };
      if (job.outcome || job.run->preempt_time != 0 ||
          std::ranges::any_of(preempting_qos_, goes_first))
        room.add(tenant.held);
    }
    return room;
  }

  void add(const NodeStock& node, const Amounts& room, UnixTime from, UnixTime until) {
    const bool is_whole = room.cpu_slots >= node.usable.cpu_slots;
    if (room.cpu_slots <= 0 || (request_.exclusive && !is_whole)) return;
    const auto count_of = [&](std::string_view name, std::string_view type) {
      const std::vector<Counted>& kinds = node.spec->gres;
      uint64_t count = 0;
      for (size_t i = 0; i < room.counted.size(); ++i) {
        if (kinds[i].name == name && (type.empty() || kinds[i].type == type))
          count += std::max<int64_t>(0, room.counted[i]);
      }
      return count;
    };
    for (const Counted& wanted : request_.gres) {
      if (count_of(wanted.name, wanted.type) < wanted.count) return;
    }
    // A job that takes a node whole may get the system's CPUs too.
    const int64_t cpus = is_whole ? node.spec->cpus : room.cpu_slots / slots_per_cpu_;
    const uint64_t gpus = request_.gres.empty() ? 0 : count_of("gpu", "");
    vacancies_.push_back({static_cast<uint32_t>(std::min<int64_t>(cpus, node.spec->cpus)),
                          static_cast<uint32_t>(std::min<uint64_t>(gpus, UINT32_MAX)),
                          std::max<int64_t>(0, room.memory_mb), until, from});
  }

  const SiteView& site_;
  const Resources& request_;
  const PartitionStock& partition_;
  Rooms::When when_;
  const Plan* plan_;
  Constraint constraint_;
  int64_t slots_per_cpu_;
  std::vector<std::string> preempting_qos_;
  std::vector<Vacancy> vacancies_;
};

// Null stands for none.
std::vector<const Reservation*> reservations_for(const Bookings& bookings,
                                                 const NodeChoice& nodes) {
  std::vector<const Reservation*> all;
  if (!nodes.reservations.empty()) {
    for (const std::string_view name : split(nodes.reservations, ','))
      all.push_back(bookings.find(std::string(name)));
    return all;
  }
  all.push_back(nullptr);
  for (const auto& [name, reservation] : bookings.all()) {
    if (reservation.magnetic) all.push_back(&reservation);
  }
  return all;
}

}  // namespace

std::vector<Rooms::Venue> Rooms::survey(const NodeChoice& nodes, UnixTime now) const {
  const Inventory& inventory = site_.inventory;
  std::vector<Venue> venues;
  if (when_ == When::kNow &&
      !inventory.free_licenses().covers(inventory.licenses_in(nodes.request.licenses)))
    return venues;
  // Any longer time limit is taken for none.
  constexpr Length kLongest{2 * kUnlimitedSeconds, 2 * kUnlimitedSeconds};
  for (const PartitionStock* partition : inventory.find_partitions(nodes.partitions)) {
    Surveyor surveyor(site_, nodes, *partition, when_, plan_);
    for (const Reservation* own : reservations_for(site_.bookings, nodes)) {
      Room room = surveyor.survey(own, now);
      if (room.size() != 0) {
        venues.push_back({std::move(room), within_reservation(own, now, kLongest).limit,
                          nodes.reservations.empty() ? own : nullptr});
      }
      if (when_ == When::kIdle || (when_ == When::kUnreserved && nodes.reservations.empty())) break;
    }
  }
  return venues;
}

const Rooms::Survey& Rooms::survey_of(const NodeChoice& nodes, UnixTime now) {
  if (nodes.id == last_id_) return *last_;
  last_ = find_in(surveys_, nodes.id);
  if (last_ == nullptr) {
    if (vacancies_ > kMostVacancies) clear();
    last_ = &(surveys_[nodes.id] = {changes_, survey(nodes, now)});
    vacancies_ += kWeightOfSurvey;
    for (const Venue& venue : last_->venues) vacancies_ += venue.room.size();
  }
  last_id_ = nodes.id;
  return *last_;
}

bool Rooms::may_hold(const NodeChoice* nodes, const JobSize& size, UnixTime now,
                     const JobSpec* owner) {
  if (nodes == nullptr) return true;
  // A promise is kept by the prediction, which may be as short as a second.
  const bool is_predicted = plan_ != nullptr && site_.config.backfill.predicts();
  const int64_t seconds = is_predicted ? 1 : std::max<int64_t>(1, int64_t{size.minutes} * 60);
  return std::ranges::any_of(survey_of(*nodes, now).venues, [&](const Venue& venue) {
    const bool holds_it = venue.room.may_hold(size, now + std::min(seconds, venue.longest_seconds));
    site_.inventory.spend(venue.room.take_looks() / 16);
    return holds_it &&
           (venue.magnet == nullptr || owner == nullptr || draws_in(site_, *venue.magnet, *owner));
  });
}

void Rooms::doubt(const NodeChoice* nodes) {
  const auto found = nodes != nullptr ? surveys_.find(nodes->id) : surveys_.end();
  if (found == surveys_.end() || found->second.changes == changes_) return;
  surveys_.erase(found);
  last_id_ = 0;
}

void Rooms::clear() {
  surveys_.clear();
  vacancies_ = 0;
  last_id_ = 0;
}

}  // namespace bulkhead::control::inline sched
