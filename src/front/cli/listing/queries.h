// What several commands share: their questions to the controller, and the options that shape them.
#pragma once

#include <functional>
#include <string_view>

#include "api/session/job_stream.h"
#include "api/views/job_row.h"
#include "api/views/selection.h"
#include "front/cli/listing/command_line.h"

namespace bulkhead::front::inline cli {

inline constexpr Flag kClustersFlag = {'M', "clusters cluster", "NAME",
                                       "this cluster's name, or \"all\"", "SLURM_CLUSTERS"};
inline constexpr Flag kIterateFlag = {'i', "iterate", "SECONDS", "list again at this interval"};

Failure report_refusal(std::string_view context, const Refusal& refusal);

// The answer, or the refusal reported.
template <class T>
Result<T> reported(api::Answer<T> answer) {
  return std::move(answer).map_error(
      [](const Refusal& why) { return report_refusal("", why).value(); });
}

Result<ClusterView> fetch_cluster(api::Session& session, ShowCluster request = {});
// The same without any node, which costs little on a large cluster.
Result<ClusterView> fetch_site(api::Session& session);
// A row_context() that reports why the site cannot be had.
api::RowContext listing_context(api::Session& session, const JobPage& page,
                                api::SizeStyle sizes = {});
// Fails if --clusters names another cluster. Gives this one's name, or "" without the option.
Result<std::string> check_clusters_flag(api::Session& session, const CommandLine& line);

// Every page as one, each job once and in order of id.
Result<JobPage> fetch_queue(api::Session& session, const ListJobs& listing);
// Gives each task of an array a record of its own.
void split_arrays(std::vector<JobView>& jobs);
// A row for the job, or if the listing is of steps, for each step that it selects.
template <class Visit>
void for_each_row(const JobView& view, const ListJobs& listing, const api::RowContext& context,
                  Visit visit) {
  if (!listing.with_steps) return visit(api::JobRow{&context, &view});
  for (const Step& step : view.steps) {
    if (api::selects_part(listing.filter.jobs, view.job, step.id))
      visit(api::JobRow{&context, &view, &step});
  }
}
std::vector<api::JobRow> job_rows(const JobPage& queue, const ListJobs& listing,
                                  const api::RowContext& context);
// Whether hidden partitions are shown: to root and with --all, but not with --hide.
bool shows_hidden(const CommandLine& line);
// Slurm's answer when the one job that was asked for is not known.
Result<> require_known_job(const JobFilter& filter, const JobPage& queue);

// What --helpstate prints.
std::string job_state_help();

// From whichever options are given that have the name of a criterion, and --me.
api::JobCriteria job_criteria(const CommandLine& line);

// Once, or with --iterate until a listing fails or nobody reads it.
Result<> repeat_listing(const CommandLine& line, const std::function<Result<>()>& list);
// The date and the cluster where the options ask for them, then the header, unless --noheader.
void print_heading(const CommandLine& line, std::string_view named_cluster,
                   std::string_view header);

}  // namespace bulkhead::front::inline cli
