// The files with which a job that has shrunk brings its variables up to date.
#pragma once

#include "api/session/session.h"
#include "base/result.h"

namespace bulkhead::front::inline cli {

// Into the working directory, and only if the request has shrunk the job that this command runs in.
Result<> write_resize_scripts(api::Session& session, const ChangeJobs& request);

}  // namespace bulkhead::front::inline cli
