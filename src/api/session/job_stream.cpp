#include "api/session/job_stream.h"

#include <algorithm>
#include <unordered_map>

#include "model/lists.h"

namespace bulkhead::api::inline session {
namespace {

// Each request names them all.
constexpr size_t kMostKnownPatterns = 20'000;

}  // namespace

Answer<JobPage> for_each_job(Session& session, ListJobs listing, const JobVisit& visit) {
  listing.packing = kPackingVersion;
  std::unordered_map<uint64_t, SpecPattern> patterns;
  SpecReader reader;
  while (true) {
    BH_LET(JobPage page, session.ask<JobPage>(listing));
    for (SpecPattern& pattern : page.patterns) {
      listing.known_patterns.push_back(pattern.id);
      patterns.insert_or_assign(pattern.id, std::move(pattern));
    }
    for (JobView& view : std::exchange(page.jobs, {})) {
      if (!view.own_part.empty()) {
        const SpecPattern* pattern = find_in(patterns, view.pattern);
        if (pattern == nullptr || !reader.read(*pattern, view.own_part, SpecReader::Depth::kWhole))
          return refuse("The controller's reply cannot be read");
        view.job.spec = reader.spec();
      }
      if (!visit(page, view)) return page;
    }
    if (!page.next) return page;
    listing.cursor = page.next;
    std::ranges::sort(listing.known_patterns);
    if (patterns.size() <= kMostKnownPatterns) continue;
    patterns.clear();
    listing.known_patterns.clear();
  }
}

JobView keep_view(JobView&& view) {
  if (!std::exchange(view.own_part, {}).empty())
    view.job.spec = std::make_shared<const JobSpec>(*view.job.spec);
  view.pattern = 0;
  return std::move(view);
}

}  // namespace bulkhead::api::inline session
