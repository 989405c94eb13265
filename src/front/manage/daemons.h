// Starts and stops a cluster's daemons on this machine.
#pragma once

#include <string>

#include "front/manage/site.h"

namespace bulkhead::front::inline manage {

// Starts in the background those that are not running, and returns when they are ready. If
// `tied`, they stop when the calling process dies. Returns how many it started.
Result<size_t> start_daemons(const Site& site, bool tied);
// Returns how many were running.
Result<size_t> stop_daemons(const StatePaths& paths, bool end_jobs);

// These become the daemon, and return only on failure.
Error become_controller(const Site& site);
Error become_agent(const Site& site, const std::string& node);

}  // namespace bulkhead::front::inline manage
