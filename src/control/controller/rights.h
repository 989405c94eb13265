// Who may manage and see what.
#pragma once

#include "control/controller/state.h"

namespace bulkhead::control::inline controller {

Person person_of(const State& state, const Asked& asked);
Authority authority_of(const State& state, const Asked& asked);
inline bool is_operator(const State& state, const Asked& asked) {
  return covers(authority_of(state, asked), Authority::kOperator);
}

// What one caller may do to jobs.
class JobRights {
 public:
  JobRights(const State& state, const Asked& asked);

  bool is_operator() const { return is_operator_; }
  // As an operator, or as a coordinator of the job's account.
  bool oversees(const JobSpec& spec) const;
  bool may_manage(const JobSpec& spec) const { return is_operator_ || is_visible(own_, spec); }
  // What PrivateData leaves the caller. Nothing: all.
  std::optional<Visibility> visibility() const;

 private:
  bool is_operator_;
  bool jobs_are_private_;
  Visibility own_;
};

}  // namespace bulkhead::control::inline controller
