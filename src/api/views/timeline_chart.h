// A job's timeline as text: a chart of memory against its limit, and a line for each other figure.
#pragma once

#include <cstdint>

#include "api/views/styled_text.h"
#include "model/use_timeline.h"

namespace bulkhead::api::inline views {

inline constexpr size_t kFewestDrawnPoints = 2;

// A column shows the highest of the points that it covers, so that no peak is lost. `cpus` and
// `gpus` are the job's, and set the scales. The lines fit into 32 columns or more.
TextLines draw_timeline(const UseTimeline& timeline, uint64_t cpus, uint64_t gpus,
                        const Look& look);

}  // namespace bulkhead::api::inline views
