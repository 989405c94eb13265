// The daemons' log, on standard error. spdlog stays behind this header.
#pragma once

#include <string_view>

#include "base/format.h"

namespace bulkhead::inline io {

enum class Severity { kInfo, kWarning, kError };

void start_log(const std::string& name);
// Control characters are replaced, so that a user's text cannot forge a line.
void log_text(Severity severity, std::string_view text);

template <class... Args>
void log(Severity severity, fmt::format_string<Args...> pattern, Args&&... arguments) {
  log_text(severity, format_erased(pattern, fmt::make_format_args(arguments...)));
}

}  // namespace bulkhead::inline io
