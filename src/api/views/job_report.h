// All that `bulkhead report` knows of a job, or of the tasks of an array.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/session/session.h"
#include "api/views/json/document.h"
#include "api/views/use_summary.h"

namespace bulkhead::api::inline views {

struct JobReport {
  std::string job;
  UseSummary use;
  uint64_t records = 0;
  JobView first;
  RowContext context;  // refers to the session
  // Only of a single job or task that has started.
  std::optional<UseTimeline> timeline;
  std::string timeline_error;  // why it could not be read

  // None for an array, whose steps would be too many to read.
  std::vector<JobRow> steps() const;
};

Result<JobReport> read_job_report(Session& session, const std::string& job);
// As members of the object that is open.
void write_job_report(Document& out, const JobReport& report);

}  // namespace bulkhead::api::inline views
