// Who may manage and see what.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

inline Person person_of(const State& state, const Asked& asked) {
  return {asked.facts.user_name, state.is_admin(asked.caller.uid)};
}
inline Authority authority_of(const State& state, const Asked& asked) {
  return state.accounts.authority_of(person_of(state, asked));
}
inline bool is_operator(const State& state, const Asked& asked) {
  return covers(authority_of(state, asked), Authority::kOperator);
}

// What one caller may do to jobs.
class JobRights {
 public:
  JobRights(const State& state, const Asked& asked)
      : is_operator_(control::is_operator(state, asked)),
        jobs_are_private_(state.config.private_data.jobs),
        own_{asked.caller.uid} {
    if (!is_operator_) own_.accounts = state.accounts.coordinated_by(asked.facts.user_name);
  }

  bool is_operator() const { return is_operator_; }
  // As an operator, or as a coordinator of the job's account.
  bool oversees(const JobSpec& spec) const {
    return is_operator_ || holds(own_.accounts, spec.account);
  }
  bool may_manage(const JobSpec& spec) const { return is_operator_ || is_visible(own_, spec); }
  // What PrivateData leaves the caller. Nothing: all.
  std::optional<Visibility> visibility() const {
    return jobs_are_private_ && !is_operator_ ? std::optional(own_) : std::nullopt;
  }

 private:
  bool is_operator_;
  bool jobs_are_private_;
  Visibility own_;
};

}  // namespace bulkhead::control::inline controller
