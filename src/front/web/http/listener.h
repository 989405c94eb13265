// The web server's port, and a thread for each connection to it.
#pragma once

#include <string_view>

#include "base/fd.h"
#include "front/web/http/gate.h"
#include "front/web/http/transport.h"
#include "wire/endpoint.h"

namespace bulkhead::front::inline web {

struct WebPort {
  Fd socket;
  Endpoint bound;  // in numbers
};

// HOST, HOST:PORT or [ADDRESS]:PORT. Port 0 is any that is free.
Result<WebPort> open_web_port(std::string_view where);

// Of the queue `signals`, SIGHUP and SIGUSR2 reopen the log. After any other, it returns once every
// connection has ended.
Result<> serve_connections(WebPort port, const TlsSettings& tls, WebSite& site, int signals);

}  // namespace bulkhead::front::inline web
