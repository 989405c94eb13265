// What a job was submitted with, for its view.
#pragma once

#include "api/views/job_row.h"
#include "api/views/json/document.h"

namespace bulkhead {

// As members of the object that is open. With `for_all_tasks` the row stands for its array.
void write_request(Document& out, const JobRow& row, bool for_all_tasks);

}  // namespace bulkhead
