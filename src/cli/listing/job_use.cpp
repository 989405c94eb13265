#include "cli/listing/job_use.h"

#include <algorithm>

#include "base/units.h"
#include "cli/listing/queries.h"

namespace bulkhead {

Result<> for_each_record(Session& session, const JobSelector& job, WithUse with_use,
                         const std::function<void(const JobRow&)>& visit) {
  bool found = false;
  const ListHistory listing{.filter = {.jobs = {job}}, .with_steps = with_use == WithUse::kYes};
  const auto listed = session.for_each_page(listing, [&](JobPage& page) {
    const RowContext context = row_context(session, page);
    for (JobView& view : page.jobs) {
      for (Step& step : view.steps) {
        if (step.end_time != 0) continue;
        // One that ends meanwhile stays unmeasured.
        if (const Answer<Usage> usage = session.read_meters(step)) step.usage = *usage;
      }
      found = true;
      visit({&context, &view});
    }
  });
  if (!listed) return report_refusal("", listed.error());
  if (!found) return fail("Job {} not found.", to_string(job));
  return {};
}

Measured peak_memory_bytes(const JobRow& row) {
  if (row.step != nullptr) return row.step->usage.max_rss_bytes;
  Measured peak = row.job().run ? row.job().run->usage.max_rss_bytes : std::nullopt;
  for (const Step& step : row.view->steps) peak = std::max(peak, step.usage.max_rss_bytes);
  return peak;
}

Measured node_memory_bytes(const JobRow& row) {
  if (row.shares() == nullptr) return std::nullopt;
  uint64_t megabytes = 0;
  for (const NodeShare& share : *row.shares()) megabytes = std::max(megabytes, share.memory_mb);
  return megabytes != 0 ? Measured(megabytes * kMebibyte) : std::nullopt;
}

}  // namespace bulkhead
