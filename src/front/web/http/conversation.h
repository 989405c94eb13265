#pragma once

#include "front/web/http/gate.h"
#include "front/web/http/transport.h"

namespace bulkhead::front::inline web {

// Answers the requests of one connection until it ends.
void converse(WebTransport& transport, WebSite& site);

}  // namespace bulkhead::front::inline web
