#include "front/cli/run/older_keepers.h"

#include <algorithm>
#include <set>

#include "base/environment.h"
#include "base/scanning.h"
#include "base/text.h"
#include "front/console/console.h"
#include "model/gpu_binding.h"
#include "model/job_environment.h"
#include "model/node_protocol.h"
#include "wire/memory_binding.h"

namespace bulkhead::front::inline cli {
namespace {

std::string of_older_job(const Job& job, std::string_view what) {
  return format("job {} started under an older release, which {}", job.id, what);
}

// They take a share without GPUs for one with all of the job's.
bool forgoes_gpus(const Job& job, const Step& step) {
  std::set<std::string_view> bare;
  for (const NodeShare& share : step.shares) {
    if (share.gpus.empty()) bare.insert(share.node);
  }
  return step.lists_gpus && std::ranges::any_of(shares_of(job), [&](const NodeShare& share) {
           return !share.gpus.empty() && bare.contains(share.node);
         });
}

// Null if there is none.
const char* unmet_need(const AttachStep& request, const Job& job) {
  if (!request.world.empty() && !keepers_have(job, kJoinsSteps)) return "a heterogeneous step";
  if (request.awaits_debugger && !keepers_have(job, kFollowsStepOptions))
    return "a step that waits for a debugger";
  return nullptr;
}

void restate_gpu_binding(AttachStep& request, std::vector<std::string>& ignored) {
  std::string_view how = gpu_part_of(request.tres_binding);
  if (take_prefix(how, "verbose,")) ignored.emplace_back("--gpu-bind=verbose");
  if (how == "closest") ignored.emplace_back("--gpu-bind=closest");
  for (const std::string_view kind : {"map", "mask"}) {
    if (take_prefix(how, format("{}:", kind)))
      set_variable(request.environment, kGpuBindingVariable, format("{}_gpu:{}", kind, how));
  }
}

// Those keepers put the job's variables over all that they are sent, and then the step's CPUs.
void restate_variables(AttachStep& request, const Job& job, std::vector<std::string>& ignored) {
  const Environment of_job = job_variables(job, "");
  for (const std::string& entry : request.own_variables) {
    const std::string_view name = variable_name(entry);
    if (name != "SLURM_CPUS_PER_TASK" && find_variable(of_job, name) &&
        std::ranges::count(of_job, entry) == 0)
      ignored.push_back("the step's own " + printable(entry));
  }
  overlay_variables(request.environment, request.own_variables);
}

}  // namespace

Result<std::vector<std::string>> adapt_to_keepers(AttachStep& request, const Job& job,
                                                  const Step& step) {
  if (const char* need = unmet_need(request, job))
    return fail("{}", of_older_job(job, format("cannot run {}", need)));
  std::vector<std::string> ignored;
  if (keepers_have(job, kFollowsStepOptions)) return ignored;
  const MemoryBinding memory =
      parse_memory_binding(request.memory_binding).value_or(MemoryBinding());
  if (memory.binds() || memory.verbose) ignored.emplace_back("--mem-bind");
  if (request.log != HelperLog::kErrors) ignored.emplace_back("--slurmd-debug");
  if (forgoes_gpus(job, step)) ignored.emplace_back("--gres=none: the step sees the job's GPUs");
  restate_gpu_binding(request, ignored);
  restate_variables(request, job, ignored);
  for (std::string& what : ignored) what = of_older_job(job, "ignores " + what);
  return ignored;
}

bool check_lists_processes(const Job& job) {
  if (keepers_have(job, kListsProcesses)) return true;
  print_message("warning: " + of_older_job(job, "cannot list its processes"));
  return false;
}

}  // namespace bulkhead::front::inline cli
