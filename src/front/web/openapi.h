#pragma once

#include <string>
#include <string_view>

#include "front/web/route.h"

namespace bulkhead::front::inline web {

// Adds the paths that serve a description of the routes so far.
void add_openapi_routes(Routes& routes);

// JSON text, for one of the description's named schemas.
std::string schema_reference(std::string_view name);

}  // namespace bulkhead::front::inline web
