#pragma once

#include "front/web/route.h"

namespace bulkhead::front::inline web {

// The page at /, its files, and its data under /bulkhead/v1/.
void add_page_routes(Routes& routes);

}  // namespace bulkhead::front::inline web
