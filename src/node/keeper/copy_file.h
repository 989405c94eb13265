#pragma once

#include "base/result.h"
#include "wire/client_messages.h"

namespace bulkhead::node::inline keeper {

// Writes sbcast's file from the pipe `source`. It appears under its name whole or not at all.
Result<> copy_file(int source, const CopyFile& request);

}  // namespace bulkhead::node::inline keeper
