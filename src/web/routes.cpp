#include "web/routes.h"

#include "web/event_stream.h"
#include "web/metrics.h"
#include "web/openapi.h"
#include "web/page_routes.h"
#include "web/rest/operations.h"

namespace bulkhead {

Routes all_routes() {
  Routes routes;
  add_event_routes(routes);
  add_metrics_routes(routes);
  add_page_routes(routes);
  add_slurm_routes(routes);
  add_openapi_routes(routes);

  return routes;
}

}  // namespace bulkhead
