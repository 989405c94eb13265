#pragma once

#include "front/cli/listing/command_line.h"
#include "model/requests.h"

namespace bulkhead {

// What scancel's command line asks for. Nothing if no job can match it.
Result<std::optional<SignalJobs>> read_cancel_request(const CommandLine& line);

}  // namespace bulkhead
