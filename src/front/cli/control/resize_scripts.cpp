#include "front/cli/control/resize_scripts.h"

#include <algorithm>

#include "base/environment.h"
#include "base/files.h"
#include "base/text.h"
#include "front/cli/listing/queries.h"
#include "front/console/console.h"
#include "model/job_environment.h"

namespace bulkhead::front::inline cli {
namespace {

struct Shell {
  std::string_view suffix;
  std::string_view set;
  char between;
  std::string_view unset;
};

constexpr Shell kShells[] = {{"sh", "export", '=', "unset"}, {"csh", "setenv", ' ', "unsetenv"}};

// The values are counts and the names of nodes, which need no escapes.
std::string script_for(const Shell& shell, const Environment& variables) {
  std::string text;
  for (const std::string_view name :
       split_words("SLURM_NODELIST SLURM_JOB_NODELIST SLURM_NNODES SLURM_JOB_NUM_NODES "
                   "SLURM_JOB_CPUS_PER_NODE")) {
    const std::string_view quote = name.ends_with("NODES") ? "" : "\"";
    text += format("{} {}{}{}{}{}\n", shell.set, name, shell.between, quote,
                   find_variable(variables, name).value_or(""), quote);
  }
  for (const std::string_view name : split_words("SLURM_NPROCS SLURM_NTASKS SLURM_TASKS_PER_NODE"))
    text += format("{} {}\n", shell.unset, name);
  return text;
}

}  // namespace

Result<> write_resize_scripts(api::Session& session, const ChangeJobs& request) {
  const auto own = parse_number<JobId>(get_variable("SLURM_JOB_ID").value_or(""));
  if (!own || (!request.edits.kept_node_count && request.edits.kept_nodes.empty())) return {};
  BH_LET(const JobPage queue, fetch_queue(session, {.filter = {.jobs = request.jobs}}));
  const auto view =
      std::ranges::find(queue.jobs, *own, [](const JobView& it) { return it.job.id; });
  if (view == queue.jobs.end() || !view->job.run) return {};
  const Environment variables = job_variables(view->job, queue.cluster);
  const std::string stem = format("slurm_job_{}_resize", *own);
  for (const Shell& shell : kShells)
    BH_TRY(replace_file(format("{}.{}", stem, shell.suffix), script_for(shell, variables), 0700));
  print(
      format("To reset Slurm environment variables, execute\n"
             "  For bash or sh shells:  . ./{0}.sh\n"
             "  For csh shells:         source ./{0}.csh\n",
             stem));
  return {};
}

}  // namespace bulkhead::front::inline cli
