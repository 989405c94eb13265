// The table of timelines: one row for each attempt that has one, with all of its nodes in it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "control/store/database.h"
#include "model/changes.h"

namespace bulkhead::control::inline store {

// Within the caller's transaction. Adds the nodes' timelines to what their attempts have so far.
Result<> add_timelines(Database& database, const std::vector<TimelinePart>& parts);
Result<> put_timeline(Database& database, int64_t key, std::string_view record);

std::string pack_timeline(const UseTimeline& timeline);
// No bytes are a timeline without points.
Result<UseTimeline> unpack_timeline(std::string_view record);

}  // namespace bulkhead::control::inline store
