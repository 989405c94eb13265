#include "front/manage/job_commands.h"

#include "api/views/report.h"
#include "base/files.h"
#include "front/console/console.h"
#include "front/manage/site.h"
#include "slurm_plugin/record.h"
#include "slurm_plugin/slurm_node.h"
#include "wire/state_paths.h"

namespace bulkhead {

Result<int> run_report_here(const std::string& state, const std::string& job, bool json) {
  const StatePaths paths{find_state_directory()};
  const bool has_cluster =
      !state.empty() || (exists(paths.client_socket()) && !exists(paths.stopped_marker()));
  const auto slurm = has_cluster ? std::nullopt : SlurmNode::find();
  if (!slurm || !slurm->has_plugin()) return run_report(state_to_ask(state), job, json);
  const std::string& directory = slurm->settings().records;
  BH_LET(const std::vector<PluginRecord> records, find_records(directory, job));
  if (records.empty()) {
    return fail(
        "{} has no record of job {}; one comes when a job ends, and only to the job's nodes unless "
        "the plugin's records= is a shared directory",
        directory, job);
  }
  if (json) print(records_as_json(records));
  for (size_t i = 0; !json && i < records.size(); ++i)
    print((i == 0 ? "" : "\n") + describe_record(records[i]));
  return 0;
}

}  // namespace bulkhead
