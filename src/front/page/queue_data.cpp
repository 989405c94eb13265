#include "base/result.h"
#include "front/page/job_search.h"
#include "front/page/page_data.h"

namespace bulkhead {

std::string caller_data(const CallerView& caller) {
  Document out(Document::Syntax::kJson);
  out.text("user", caller.name);
  out.text("cluster", caller.cluster);
  return finished(out);
}

Answer<std::string> jobs_data(Session& session, const CallerView& caller, JobLists& lists,
                              PageQuery query) {
  BH_LET(const uint32_t hours, query.take_number("hours", 0, 1, kMostListedHours));
  BH_LET(const JobSearch search, take_job_search(query, hours == 0 ? "state" : "-ended"));
  BH_TRY(query.refuse_the_rest());
  BH_LET(const JobLists::Shared list, lists.get(session, caller, hours));
  Document out(Document::Syntax::kJson);
  write_found_jobs(out, *list, search);
  return finished(out);
}

}  // namespace bulkhead
