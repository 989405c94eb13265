// The daemons' log, on standard error. spdlog stays behind this header.
#pragma once

#include <string_view>

#include "base/format.h"

namespace bulkhead::inline io {

enum class Severity { kInfo, kWarning, kError, kVerbose, kDebug };

void start_log(const std::string& name);
// By Slurm's numbers: 0 and 1 log nothing, 2 errors, 3 all but the last two kinds, and 6 all.
void set_log_level(unsigned level);
unsigned log_level();
bool is_logged(Severity severity);
// Control characters are replaced, so that a user's text cannot forge a line.
void log_text(Severity severity, std::string_view text);

template <class... Args>
void log(Severity severity, fmt::format_string<Args...> pattern, Args&&... arguments) {
  log_text(severity, format_erased(pattern, fmt::make_format_args(arguments...)));
}

}  // namespace bulkhead::inline io
