#include "front/cli/run/launch_lines.h"

#include "base/environment.h"
#include "base/text.h"
#include "front/console/console.h"
#include "model/distribution.h"
#include "model/job_environment.h"

namespace bulkhead::front::inline cli {
namespace {

// As in the job's variable, but a node that stands alone is counted too: "72(x2),36(x1)".
std::string cpu_counts(const Job& job) {
  const Environment variables = job_variables(job, "");
  const std::string_view folded = find_variable(variables, "SLURM_JOB_CPUS_PER_NODE").value_or("");
  std::vector<std::string> runs;
  for (const std::string_view run : split(folded, ','))
    runs.push_back(format("{}{}", run, run.ends_with(')') ? "" : "(x1)"));
  return join(runs, ",");
}

}  // namespace

void announce_launch(const StepGranted& granted) {
  const Job& job = granted.job;
  const Step& step = granted.step;
  print_message(format("jobid {}: nodes({}):`{}', cpu counts: {}", job.id, shares_of(job).size(),
                       job.run->allocation.node_list, cpu_counts(job)));
  const auto tasks = tasks_by_node(step);
  for (size_t i = 0; i < tasks.size(); ++i) {
    const std::string list = IndexSet::of(tasks[i]).to_string();
    print_message(format("launching StepId={}.{} on host {}, {} tasks: {}", job.id,
                         step_name(step.id), step.shares[i].node, tasks[i].size(),
                         tasks[i].size() > 1 ? "[" + list + "]" : list));
  }
}

}  // namespace bulkhead::front::inline cli
