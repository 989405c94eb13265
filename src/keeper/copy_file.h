#pragma once

#include "base/result.h"
#include "wire/node_messages.h"

namespace bulkhead {

// Writes sbcast's file, with the source's mode. It appears under its name whole or not at all.
Result<> copy_file(int source, const CopyFile& request);

}  // namespace bulkhead
