// The questions that several commands put to the controller.
#pragma once

#include <string_view>

#include "cli/listing/command_line.h"
#include "client/session.h"

namespace bulkhead {

inline constexpr Flag kClustersFlag = {'M', "clusters cluster", "NAME",
                                       "this cluster's name, or \"all\"", "SLURM_CLUSTERS"};

// Prints the refusal.
Failure report_refusal(std::string_view context, const Refusal& refusal);

Result<ClusterView> fetch_cluster(Session& session);
// Fails if --clusters names another cluster. Gives this one's name, or "" without the option.
Result<std::string> check_clusters_flag(Session& session, const CommandLine& line);

// Every page as one, each job once and in order of id.
Result<JobPage> fetch_queue(Session& session, const ListJobs& listing);
// Slurm's answer when the one job that was asked for is not known.
Result<> require_known_job(const JobFilter& filter, const JobPage& queue);

}  // namespace bulkhead
