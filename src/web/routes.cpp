#include "web/routes.h"

#include "web/page_routes.h"

namespace bulkhead {

Routes all_routes() {
  Routes routes;
  add_page_routes(routes);
  return routes;
}

}  // namespace bulkhead
