#include "control/controller/rights.h"

#include "model/lists.h"

namespace bulkhead::control::inline controller {

Person person_of(const State& state, const Asked& asked) {
  return {asked.facts.user_name, state.is_admin(asked.caller.uid)};
}

Authority authority_of(const State& state, const Asked& asked) {
  return state.accounts.authority_of(person_of(state, asked));
}

JobRights::JobRights(const State& state, const Asked& asked)
    : is_operator_(control::is_operator(state, asked)),
      jobs_are_private_(state.config.private_data.jobs),
      own_{asked.caller.uid} {
  if (!is_operator_) own_.accounts = state.accounts.coordinated_by(asked.facts.user_name);
}

bool JobRights::oversees(const JobSpec& spec) const {
  return is_operator_ || holds(own_.accounts, spec.account);
}

std::optional<Visibility> JobRights::visibility() const {
  return jobs_are_private_ && !is_operator_ ? std::optional(own_) : std::nullopt;
}

}  // namespace bulkhead::control::inline controller
