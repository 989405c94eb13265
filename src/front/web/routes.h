#pragma once

#include "front/web/route.h"

namespace bulkhead::front::inline web {

// All that `bulkhead web` serves. The first route that fits a request gets it.
Routes all_routes();

}  // namespace bulkhead::front::inline web
