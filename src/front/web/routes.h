// Bulkhead's own paths, beside those of slurmrestd.
#pragma once

#include "front/web/route.h"

namespace bulkhead::front::inline web {

// GET /bulkhead/v1/events, as server-sent events.
void add_event_routes(Routes& routes);
// GET /metrics, for Prometheus.
void add_metrics_routes(Routes& routes);
// The page at /, its files, and its data under /bulkhead/v1/.
void add_page_routes(Routes& routes);

}  // namespace bulkhead::front::inline web
