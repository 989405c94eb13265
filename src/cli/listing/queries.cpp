#include "cli/listing/queries.h"

#include <map>

#include "cli/console.h"

namespace bulkhead {

Failure report_refusal(std::string_view context, const Refusal& refusal) {
  print_refusal(context, refusal);
  return already_reported();
}

Result<ClusterView> fetch_cluster(Session& session) {
  Answer<ClusterView> cluster = session.ask<ClusterView>(ShowCluster{});
  if (!cluster) return report_refusal("", cluster.error());
  return std::move(*cluster);
}

Result<std::string> check_clusters_flag(Session& session, const CommandLine& line) {
  const std::vector<std::string> names = line.list("clusters");
  if (names.empty()) return "";
  BH_LET(const ClusterView cluster, fetch_cluster(session));
  for (const std::string& name : names) {
    if (name != "all" && name != cluster.name) {
      return fail("No cluster '{}' is known: this one is '{}'", name, cluster.name);
    }
  }
  return cluster.name;
}

Result<JobPage> fetch_queue(Session& session, const ListJobs& listing) {
  JobPage queue;
  std::map<JobId, JobView> newest;
  const auto listed = session.for_each_page(listing, [&](JobPage& page) {
    for (JobView& view : page.jobs) newest[view.job.id] = std::move(view);
    page.jobs.clear();
    queue = std::move(page);
  });
  if (!listed) return report_refusal("", listed.error());
  queue.jobs.reserve(newest.size());
  for (auto& [id, view] : newest) queue.jobs.push_back(std::move(view));
  return queue;
}

Result<> require_known_job(const JobFilter& filter, const JobPage& queue) {
  if (filter.jobs.size() != 1 || queue.unknown.empty()) return {};
  print_bare_error("slurm_load_jobs error: Invalid job id specified");
  return already_reported();
}

}  // namespace bulkhead
