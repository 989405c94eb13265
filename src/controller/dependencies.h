#pragma once

#include <string_view>

#include "controller/state.h"

namespace bulkhead {

// Refuses text that is malformed, or that names a job which never existed.
Decision<Dependencies> read_dependencies(const State& state, std::string_view text,
                                         const std::vector<EndedJob>& ended);
bool pairs_tasks(const Dependencies& dependencies);
// Gives a waiting job its dependencies, as far fulfilled as they are by now.
void set_dependencies(State& state, Job& job, Dependencies dependencies,
                      const std::vector<EndedJob>& ended);

void tell_dependents_of_start(State& state, const Job& started);
// The job has left the table.
void tell_dependents_of_end(State& state, const Job& ended);
void settle_singletons(State& state, UserId uid, const std::string& name);

}  // namespace bulkhead
