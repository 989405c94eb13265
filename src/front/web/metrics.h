#pragma once

#include "front/web/route.h"

namespace bulkhead {

// GET /metrics, for Prometheus.
void add_metrics_routes(Routes& routes);

}  // namespace bulkhead
