#pragma once

#include "front/web/route.h"

namespace bulkhead {

// All that `bulkhead web` serves. The first route that fits a request gets it.
Routes all_routes();

}  // namespace bulkhead
