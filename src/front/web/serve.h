#pragma once

#include <string>

#include "base/result.h"

namespace bulkhead::front::inline web {

struct WebOptions {
  std::string listen = "127.0.0.1:6820";
  std::string state;
  std::string certificate;
  std::string key;
};

// Returns after SIGTERM or SIGINT.
Result<> run_web_server(const WebOptions& options);

}  // namespace bulkhead::front::inline web
