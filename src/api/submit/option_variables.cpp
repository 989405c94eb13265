// The variables that tell a job of options which the controller does not keep as they were typed.
#include <utility>

#include "api/submit/option_draft.h"
#include "base/environment.h"
#include "base/text.h"
#include "model/gpu_request.h"

namespace bulkhead::api::inline submit {
namespace {

constexpr std::pair<std::string_view, std::string_view> kTypedVariables[] = {
    {"dependency", "SLURM_JOB_DEPENDENCY"},     {"gpus", "SLURM_GPUS"},
    {"gpus-per-node", "SLURM_GPUS_PER_NODE"},   {"gpus-per-socket", "SLURM_GPUS_PER_SOCKET"},
    {"ntasks-per-gpu", "SLURM_NTASKS_PER_GPU"}, {"ntasks-per-tres", "SLURM_NTASKS_PER_TRES"},
};

// It has -c and --gpus-per-task too. What was typed keeps its spelling.
std::string tres_per_task(OptionDraft& draft, const std::vector<GivenOption>& given) {
  const uint32_t cpus = draft.resources().cpus_per_task;
  const GivenOption* typed = find_given(given, "tres-per-task");
  if (typed == nullptr || draft.source_of("gpus-per-task"))
    return tres_per_task_text(cpus, draft.gpus.per_task);
  std::vector<std::string> items;
  if (cpus != 0) items.push_back(tres_per_task_text(cpus, {}));
  for (const std::string_view item : split(typed->value, ',')) {
    if (!item.starts_with("cpu=") && !item.starts_with("cpu:")) items.emplace_back(item);
  }
  return join(items, ",");
}

// The script's srun reads these as its own options.
void describe_batch_options(OptionDraft& draft) {
  Environment& variables = draft.options.variables;
  if (draft.source_of("open-mode"))
    set_variable(variables, "SLURM_OPEN_MODE", draft.spec().streams.append ? "a" : "t");
  const std::string exports = to_upper(draft.options.exports);
  if (exports == "ALL") return;
  set_variable(variables, "SLURM_EXPORT_ENV", draft.options.exports);
  if (exports != "NONE" && exports != "NIL") set_variable(variables, "SLURM_GET_USER_ENV", "1");
}

}  // namespace

void describe_options(OptionDraft& draft, const std::vector<GivenOption>& given) {
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) set_variable(draft.options.variables, name, value);
  };
  for (const auto& [name, variable] : kTypedVariables) {
    if (const GivenOption* option = find_given(given, name)) add(variable, option->value);
  }
  if (draft.gpus.cpus_per_gpu != 0)
    add("SLURM_CPUS_PER_GPU", std::to_string(draft.gpus.cpus_per_gpu));
  add("SLURM_TRES_PER_TASK", tres_per_task(draft, given));
  add("SLURM_HINT", draft.hint);
  if (draft.command == JobCommand::kSbatch) describe_batch_options(draft);
}

}  // namespace bulkhead::api::inline submit
