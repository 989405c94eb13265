// What the page shows, as JSON. All of it is asked through the session, so its user's rights hold.
// The routes describe the parameters.
#pragma once

#include <string>

#include "api/session/session.h"
#include "front/page/job_lists.h"
#include "front/page/page_query.h"

namespace bulkhead::front::inline page {

std::string caller_data(const CallerView& caller);
api::Answer<std::string> jobs_data(api::Session& session, const CallerView& caller, JobLists& lists,
                                   PageQuery query);
// Of a job, an array or a task.
api::Answer<std::string> job_data(api::Session& session, const std::string& job, PageQuery query);
api::Answer<std::string> why_data(api::Session& session, const std::string& job);
api::Answer<std::string> nodes_data(api::Session& session);
api::Answer<std::string> node_data(api::Session& session, const std::string& name, PageQuery query);
api::Answer<std::string> waste_data(api::Session& session, const CallerView& caller,
                                    JobLists& lists, PageQuery query);

}  // namespace bulkhead::front::inline page
