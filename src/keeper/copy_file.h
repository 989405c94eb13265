#pragma once

#include "base/result.h"
#include "wire/node_messages.h"

namespace bulkhead {

// Writes sbcast's file, with the source's mode. It appears under its name whole or not at all.
// It gives up when nobody reads the pipe `word` any more.
Result<> copy_file(int source, const CopyFile& request, int word);

}  // namespace bulkhead
