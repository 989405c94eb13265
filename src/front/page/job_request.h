// What a job was submitted with, for its view.
#pragma once

#include "api/views/job_row.h"
#include "api/views/json/document.h"

namespace bulkhead::front::inline page {

// As members of the object that is open. With `for_all_tasks` the row stands for its array.
void write_request(api::Document& out, const api::JobRow& row, bool for_all_tasks);

}  // namespace bulkhead::front::inline page
