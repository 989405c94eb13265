#include "front/manage/job_commands.h"

#include <unistd.h>

#include "api/views/report.h"
#include "api/views/why.h"
#include "base/files.h"
#include "front/console/console.h"
#include "front/manage/site.h"
#include "slurm_plugin/record.h"
#include "slurm_plugin/slurm_node.h"
#include "wire/state_paths.h"

namespace bulkhead {
namespace {

Result<int> run_report(const std::string& state, const std::string& job, bool json) {
  Session session(state);
  BH_LET(const JobReport report, read_job_report(session, job));
  if (json) {
    Document out(Document::Syntax::kJson);
    write_job_report(out, report);
    out.close();
    print(out.take());
  } else {
    const Look look = look_of(STDOUT_FILENO);
    print(render(report_lines(report, look), look));
  }
  return 0;
}

}  // namespace

Result<int> run_why(const std::string& state, const std::string& job) {
  Session session(state);
  BH_LET(const std::vector<std::string> lines, explain_job(session, job));
  for (const std::string& line : lines) print(printable(line) + '\n');
  return 0;
}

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
