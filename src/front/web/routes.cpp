#include "front/web/routes.h"

#include "front/web/event_stream.h"
#include "front/web/metrics.h"
#include "front/web/openapi.h"
#include "front/web/page_routes.h"
#include "front/web/rest/operations.h"

namespace bulkhead::front::inline web {

Routes all_routes() {
  Routes routes;
  add_event_routes(routes);
  add_metrics_routes(routes);
  add_page_routes(routes);
  add_slurm_routes(routes);
  add_openapi_routes(routes);

  return routes;
}

}  // namespace bulkhead::front::inline web
