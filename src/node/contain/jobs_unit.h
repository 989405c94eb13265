// systemd cannot restart a service while processes remain in cgroups below its own. So keepers and
// jobs live in a unit apart from the agent's: see packaging/systemd.
#pragma once

#include <optional>
#include <string_view>

#include "node/contain/cgroup.h"

namespace bulkhead {

inline constexpr std::string_view kJobsUnit = "bulkhead-jobs.service";

// The cgroup to build below, if `own` is that of one of our units and the jobs' unit is running.
std::optional<Cgroup> cgroup_of_jobs_unit(const Cgroup& own);

}  // namespace bulkhead
