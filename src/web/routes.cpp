#include "web/routes.h"

namespace bulkhead {

Routes all_routes() {
  Routes routes;
  return routes;
}

}  // namespace bulkhead
