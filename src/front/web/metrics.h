#pragma once

#include "front/web/route.h"

namespace bulkhead::front::inline web {

// GET /metrics, for Prometheus.
void add_metrics_routes(Routes& routes);

}  // namespace bulkhead::front::inline web
