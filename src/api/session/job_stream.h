// The queue, one job at a time. Waiting jobs travel packed, and none gets a spec of its own here.
#pragma once

#include <functional>

#include "api/session/session.h"

namespace bulkhead::api::inline session {

// The view is the visitor's to change, but its spec is good only during the call. False: no more.
using JobVisit = std::function<bool(const JobPage&, JobView&)>;

// Returns the last page that it got, without its jobs.
Answer<JobPage> for_each_job(Session& session, ListJobs listing, const JobVisit& visit);

// For a view that is to outlast its visit.
JobView keep_view(JobView&& view);

}  // namespace bulkhead::api::inline session
