// What the page shows, as JSON. All of it is asked through the session, so its user's rights hold.
// The routes describe the parameters.
#pragma once

#include <string>

#include "api/session/session.h"
#include "front/page/job_lists.h"
#include "front/page/page_query.h"

namespace bulkhead {

std::string caller_data(const CallerView& caller);
Answer<std::string> jobs_data(Session& session, const CallerView& caller, JobLists& lists,
                              PageQuery query);
// Of a job, an array or a task.
Answer<std::string> job_data(Session& session, const std::string& job, PageQuery query);
Answer<std::string> why_data(Session& session, const std::string& job);
Answer<std::string> nodes_data(Session& session);
Answer<std::string> node_data(Session& session, const std::string& name, PageQuery query);
Answer<std::string> waste_data(Session& session, const CallerView& caller, JobLists& lists,
                               PageQuery query);

}  // namespace bulkhead
