#include "base/version.h"

namespace bulkhead::inline base {

std::string_view bulkhead_version() { return BULKHEAD_VERSION; }

}  // namespace bulkhead::inline base
