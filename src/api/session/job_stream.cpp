#include "api/session/job_stream.h"

#include <algorithm>
#include <unordered_map>

#include "model/lists.h"

namespace bulkhead::api::inline session {
namespace {

// Each request names them all. Further ones come with each page that needs them.
constexpr size_t kMostKnownPatterns = 20'000;

}  // namespace

Answer<JobPage> for_each_job(Session& session, ListJobs listing, const JobVisit& visit) {
  listing.packing = kPackingVersion;
  std::unordered_map<uint64_t, SpecPattern> patterns;
  SpecReader reader;
  std::unique_ptr<AgentCall> ahead;
  while (true) {
    BH_LET(JobPage page, session.take_page(listing, std::move(ahead)));
    for (SpecPattern& pattern : page.patterns) {
      if (listing.known_patterns.size() < kMostKnownPatterns)
        listing.known_patterns.push_back(pattern.id);
      patterns.insert_or_assign(pattern.id, std::move(pattern));
    }
    if (!page.patterns.empty()) std::ranges::sort(listing.known_patterns);
    listing.cursor = page.next;
    ahead = page.next ? session.ask_ahead(listing) : nullptr;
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
    for (const SpecPattern& pattern : page.patterns) {
      if (!std::ranges::binary_search(listing.known_patterns, pattern.id))
        patterns.erase(pattern.id);
    }
  }
}

JobView keep_view(JobView&& view) {
  if (!std::exchange(view.own_part, {}).empty())
    view.job.spec = std::make_shared<const JobSpec>(*view.job.spec);
  view.pattern = 0;
  return std::move(view);
}

}  // namespace bulkhead::api::inline session
