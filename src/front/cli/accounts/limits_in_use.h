// scontrol show assoc_mgr: each limit beside what counts against it.
#pragma once

#include <span>
#include <string>

#include "api/session/session.h"
#include "base/result.h"

namespace bulkhead::front::inline cli {

// `words` are flags=, users=, accounts= and qos=.
Result<> show_limits_in_use(api::Session& session, std::span<const std::string> words,
                            bool one_line);

}  // namespace bulkhead::front::inline cli
