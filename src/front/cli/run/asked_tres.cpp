#include "front/cli/run/asked_tres.h"

#include <algorithm>

#include "api/views/cells.h"
#include "api/views/tres_text.h"
#include "base/format.h"
#include "model/gpu_request.h"

namespace bulkhead::front::inline cli {
namespace {

uint64_t cpus_asked_for(const Resources& request, const StepGres& gres) {
  const uint64_t tasks = std::max(1U, request.tasks);
  if (request.cpus_per_gpu == 0) return tasks * std::max(1U, request.cpus_per_task);
  return request.cpus_per_gpu *
         std::max({count_gpus(gres.total), count_gpus(gres.per_task) * tasks,
                   count_gpus(gres.per_node) * std::max(1U, request.min_nodes)});
}

}  // namespace

void keep_asked_tres(const api::JobOptions& options, const Job* own, KeptOptions& kept) {
  const JobSpec& spec = options.submit.spec;
  const Resources& request = spec.resources;
  const StepGres gres = own != nullptr ? StepGres{gres_per_node(request), gres_per_task(request),
                                                  gres_per_job(request)}
                                       : options.step.gres.value_or(StepGres());
  keep_option(kept, Kept::kCpusPerTres, api::cpus_per_tres_text(request));
  keep_option(kept, Kept::kMemoryPerTres, api::memory_per_tres_text(request));
  keep_option(kept, Kept::kTresBinding, spec.launch.tres_binding);
  keep_option(kept, Kept::kTresPerTask, tres_per_task_text(request.cpus_per_task, gres.per_task));
  if (own != nullptr ? request.gres.empty() : !options.step.gres) return;
  const uint64_t cpus =
      own != nullptr ? total_cpus(shares_of(*own)) : cpus_asked_for(request, gres);
  keep_option(
      kept, Kept::kTresPerStep,
      format("cpu:{}{}{}", cpus, gres.total.empty() ? "" : ",", api::gres_text(gres.total)));
  keep_option(kept, Kept::kTresPerNode, api::gres_text(gres.per_node));
  keep_option(kept, Kept::kTresPerSocket, api::gres_text(gres_per_socket(request)));
}

}  // namespace bulkhead::front::inline cli
