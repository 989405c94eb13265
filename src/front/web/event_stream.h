#pragma once

#include "front/web/route.h"

namespace bulkhead::front::inline web {

// GET /bulkhead/v1/events, as server-sent events.
void add_event_routes(Routes& routes);

}  // namespace bulkhead::front::inline web
