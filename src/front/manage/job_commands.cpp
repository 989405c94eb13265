#include "front/manage/job_commands.h"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "api/views/report.h"
#include "api/views/selection.h"
#include "api/views/why.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/run_program.h"
#include "front/console/console.h"
#include "front/manage/children.h"
#include "front/manage/site.h"
#include "slurm_plugin/record.h"
#include "slurm_plugin/slurm_node.h"
#include "wire/state_paths.h"

namespace bulkhead::front::inline manage {
namespace {

Result<int> run_report(const std::string& state, const std::string& job, bool json) {
  api::Session session(state);
  BH_LET(const api::JobReport report, api::read_job_report(session, job));
  if (json) {
    api::Document out(api::Document::Syntax::kJson);
    api::write_job_report(out, report);
    print(out.finish());
  } else {
    const Look look = look_of(STDOUT_FILENO);
    print(api::render(api::report_lines(report, look), look));
  }
  return 0;
}

}  // namespace

Result<int> run_why(const std::string& state, const std::string& job) {
  api::Session session(state);
  BH_LET(const std::vector<std::string> lines, api::explain_job(session, job));
  for (const std::string& line : lines) print(printable(line) + '\n');
  return 0;
}

Result<int> run_report_here(const std::string& state, const std::string& job, bool json) {
  const StatePaths paths{find_state_directory()};
  const bool has_cluster =
      !state.empty() || (exists(paths.client_socket()) && !exists(paths.stopped_marker()));
  const auto slurm = has_cluster ? std::nullopt : slurm_plugin::SlurmNode::find();
  if (!slurm || !slurm->has_plugin()) return run_report(state_to_ask(state), job, json);
  const std::string& directory = slurm->settings().records;
  BH_LET(const std::vector<slurm_plugin::PluginRecord> records,
         slurm_plugin::find_records(directory, job));
  if (records.empty()) {
    return fail(
        "{} has no record of job {}; one comes when a job ends, and only to the job's nodes unless "
        "the plugin's records= is a shared directory",
        directory, job);
  }
  if (json) print(slurm_plugin::records_as_json(records));
  for (size_t i = 0; !json && i < records.size(); ++i)
    print((i == 0 ? "" : "\n") + slurm_plugin::describe_record(records[i]));
  return 0;
}

Result<int> run_html_report(const std::string& state, std::string job, std::string file) {
  // As in "--html FILE JOB".
  if (!file.empty() && !api::parse_one_job(job) && api::parse_one_job(file)) std::swap(job, file);
  const std::vector<std::string> command{program_directory() + "/bulkhead-web", "--report",
                                         state_to_ask(state), job};
  if (file.empty() || file == "-") return Failure(replace_process(command));
  // The file is touched only once there is a page for it.
  const Result<std::string> page = output_of(command, ErrorOutput::kShown);
  if (!page) return fail("{} was not written", file);
  BH_LET(const Fd target, open_file(file, O_WRONLY | O_CREAT | O_TRUNC, 0666));
  if (const Result<> written = write_all(target.get(), *page); !written)
    return system_failure(written.error().system_code, "cannot write " + file);
  return 0;
}

}  // namespace bulkhead::front::inline manage
