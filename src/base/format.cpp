// Debian ships fmt only as a shared library, which would slow every command's start.
#define FMT_HEADER_ONLY
#include "base/format.h"

#include <fmt/format.h>

namespace bulkhead::inline base {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace bulkhead::inline base
