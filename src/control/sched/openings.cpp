#include "control/sched/openings.h"

#include <utility>

#include "control/sched/fit.h"
#include "control/sched/start_terms.h"

namespace bulkhead::control::inline sched {

Length Openings::length_for(const Demand& demand, uint32_t minutes) const {
  return length_of(site_, *demand.spec, minutes, plan_.is_by_prediction());
}

void Openings::note_reserved_cores(Prospect& prospect) const {
  if (!site_.bookings.has_cores()) return;
  Demand& demand = prospect.demand;
  const Length length = length_for(demand, minutes_for(site_, demand, now_));
  demand.barred_cpus = site_.bookings.barred_cpus(demand, {now_, now_ + length.limit});
  if (prospect.preferred) prospect.preferred->barred_cpus = demand.barred_cpus;
}

// `unplanned` is where the job would go if nothing were promised or reserved.
std::optional<Opening> Openings::find_within_plan(const Demand& demand, const Claims& unplanned) {
  const auto claims_for = [&](uint32_t minutes) -> std::optional<Claims> {
    const Length length = length_for(demand, minutes);
    if (!plan_.has_licenses(demand, now_, length, now_)) return std::nullopt;
    if (plan_.allows(demand, unplanned, now_, length)) return unplanned;
    return plan_.fit_now(demand, now_, length);
  };
  uint32_t too_long = minutes_for(site_, demand, now_);
  if (auto claims = claims_for(too_long)) return Opening{std::move(*claims), too_long};
  // --time-min: the longest limit that fits the gap.
  uint32_t minutes = demand.spec->least_minutes;
  auto claims = minutes != 0 && minutes < too_long ? claims_for(minutes) : std::nullopt;
  if (!claims) return std::nullopt;
  while (too_long - minutes > 1) {
    const uint32_t middle = minutes + (too_long - minutes) / 2;
    if (auto longer = claims_for(middle)) {
      claims = std::move(longer);
      minutes = middle;
    } else {
      too_long = middle;
    }
  }
  return Opening{std::move(*claims), minutes};
}

std::optional<Opening> Openings::find(Prospect& prospect) {
  const Demand& demand = prospect.demand;
  const Inventory& inventory = site_.inventory;
  if (prospect.misfit_at == inventory.gains() ||
      !inventory.free_licenses().covers(demand.licenses)) {
    return std::nullopt;
  }
  const Demand* preferred = prospect.preferred.get();
  std::optional<Opening> opening;
  if (preferred != nullptr) {
    if (const auto claims = fit_now(*preferred)) opening = find_within_plan(*preferred, *claims);
  }
  if (!opening) {
    const auto claims = fit_now(demand);
    if (!claims && preferred == nullptr && demand.avoided.empty())
      prospect.misfit_at = inventory.gains();
    if (claims) opening = find_within_plan(demand, *claims);
  }
  return opening;
}

std::optional<Seat> Openings::find_seat(Prospect& prospect, bool may_preempt) {
  const Demand& demand = prospect.demand;
  if (!limit_objection(site_, demand).is_none()) return std::nullopt;
  note_reserved_cores(prospect);
  if (const auto opening = find(prospect))
    return Seat{
        &demand, opening->minutes, {{}, opening->claims, allocate(demand, opening->claims)}};
  const uint32_t minutes = minutes_for(site_, demand, now_);
  const Length length = length_for(demand, minutes);
  if (!may_preempt || !plan_.has_licenses(demand, now_, length, now_)) return std::nullopt;
  auto preemption = plan_preemption(site_, plan_, demand, now_, length);
  if (!preemption) return std::nullopt;
  return Seat{&demand, minutes, std::move(*preemption)};
}

}  // namespace bulkhead::control::inline sched
