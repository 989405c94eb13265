// What sacct does to the records after the controller has chosen them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/session/session.h"
#include "api/views/job_row.h"
#include "front/cli/listing/command_line.h"

namespace bulkhead::front::inline cli {

// The filters that a JobFilter lacks.
struct HistoryFilter {
  struct Range {
    uint64_t least = 0;
    uint64_t most = UINT64_MAX;
    bool holds(uint64_t value) const { return least <= value && value <= most; }
  };

  Range cpus;
  Range nodes;
  Range minutes;  // of the time limit
  std::vector<std::string> constraints;
  std::vector<std::string> flags;
  std::vector<std::string> reasons;

  bool passes(const api::JobRow& row) const;
};

Result<HistoryFilter> read_history_filter(const CommandLine& line);

// --truncate: the record as it was at `until`, and without its time before `since`.
void truncate_record(JobView& view, UnixTime since, UnixTime until);

// --whole-hetjob: widens each selector to its whole heterogeneous job, or narrows it to one record.
Result<> choose_components(api::Session& session, std::string_view whole,
                           std::vector<JobSelector>& jobs);

}  // namespace bulkhead::front::inline cli
