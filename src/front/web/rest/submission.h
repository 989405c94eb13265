#pragma once

#include <string_view>

#include "front/web/rest/slurm_reply.h"

namespace bulkhead::front::inline web {

// The job that the body of a job/submit describes. It takes nothing from this process: no
// variable, limit, umask, directory or file.
// Submit, or SubmitHetJob.
api::Answer<Request> read_submission(std::string_view body, const CallerView& caller,
                                     SlurmReply& reply);

}  // namespace bulkhead::front::inline web
