#include "base/version.h"

namespace bulkhead {

std::string_view bulkhead_version() { return BULKHEAD_VERSION; }

}  // namespace bulkhead
