#include "model/script_environment.h"

#include "base/environment.h"
#include "base/format.h"
#include "model/file_pattern.h"
#include "model/job_environment.h"

namespace bulkhead::inline model {
namespace {

constexpr size_t kLongestUserEntry = 8192;

// As wait() gives it.
uint32_t wait_status_of(uint32_t exit_code, uint32_t signal) { return exit_code << 8 | signal; }

const char* sharing_word(const Resources& request) {
  if (request.exclusive_to_user) return "USER";
  if (request.exclusive) return "NO";
  return request.oversubscribe ? "YES" : "OK";
}

}  // namespace

std::vector<std::string> script_variables(const Job& job, std::string_view cluster,
                                          const Outcome* outcome, uint32_t highest_step_exit) {
  const JobSpec& spec = *job.spec;
  Environment environment = job_variables(job, cluster);
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) set_variable(environment, name, value);
  };
  add("SLURM_UID", std::to_string(spec.uid));
  add("SLURM_JOB_WORK_DIR", spec.work_dir);
  add("SLURM_JOB_COMMENT", spec.comment);
  add("SLURM_JOB_CONSTRAINTS", spec.resources.constraint);
  add("SLURM_JOB_EXTRA", value_of(spec.launch.kept, Kept::kExtra));
  const bool spares_threads = spec.resources.spared_threads != 0;
  add("SLURM_JOB_CORE_SPEC_COUNT",
      std::to_string(spares_threads ? spec.resources.spared_threads
                                    : spec.resources.spared_cores.value_or(0)));
  add("SLURM_JOB_CORE_SPEC_TYPE", spares_threads ? "threads" : "cores");
  if (spec.het.leader != 0) {
    for (const char* name : {"SLURM_HET_JOB_ID", "SLURM_PACK_JOB_ID"})
      add(name, std::to_string(spec.het.leader));
    for (const char* name : {"SLURM_HET_JOB_OFFSET", "SLURM_PACK_JOB_OFFSET"})
      add(name, std::to_string(job.id - spec.het.leader));
  }
  add("SLURM_JOB_NTASKS", std::to_string(total_tasks(shares_of(job))));
  add("SLURM_JOB_OVERSUBSCRIBE", sharing_word(spec.resources));
  add("SLURM_JOB_RESTART_COUNT", std::to_string(job.attempt));
  add("SLURM_WCKEY", spec.wckey);
  if (spec.kind == JobKind::kBatch) {
    const BatchPaths paths = batch_paths(job);
    add("SLURM_JOB_STDIN", paths.input);
    add("SLURM_JOB_STDOUT", paths.output);
    add("SLURM_JOB_STDERR", paths.error);
  }
  if (outcome != nullptr) {
    add("SLURM_JOB_EXIT_CODE", std::to_string(wait_status_of(outcome->exit_code, outcome->signal)));
    add("SLURM_JOB_EXIT_CODE2", format("{}:{}", outcome->exit_code, outcome->signal));
    add("SLURM_JOB_DERIVED_EC", std::to_string(wait_status_of(highest_step_exit, 0)));
    if (job.end_time != 0) add("SLURM_JOB_END_TIME", std::to_string(job.end_time));
  }
  // A user's text must not make the script fail to start, which would drain the node. The lists
  // of nodes and their counts are the controller's, and may be long.
  std::erase_if(environment, [](const std::string& entry) {
    const std::string_view name = variable_name(entry);
    return entry.size() > kLongestUserEntry && !name.ends_with("NODELIST") &&
           !name.ends_with("_PER_NODE");
  });
  return environment;
}

}  // namespace bulkhead::inline model
