// How an attempt ended, in a sentence or two.
#pragma once

#include <string>

#include "api/views/job_row.h"

namespace bulkhead::api::inline views {

// Begins with the job's id.
std::string explain_ending(const JobRow& row);
// For one that another attempt has followed.
std::string explain_earlier_attempt(const JobRow& row);

}  // namespace bulkhead::api::inline views
