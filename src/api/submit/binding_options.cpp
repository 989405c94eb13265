#include "api/submit/binding_options.h"

#include <algorithm>

#include "api/submit/option_values.h"
#include "base/environment.h"
#include "base/scanning.h"
#include "base/text.h"
#include "model/distribution.h"
#include "model/gpu_binding.h"
#include "model/gpu_request.h"
#include "model/job_environment.h"
#include "wire/cpu_binding.h"
#include "wire/memory_binding.h"

namespace bulkhead::api::inline submit {
namespace {

constexpr size_t kLongestTresBinding = 16384;
constexpr std::string_view kGpuBindings =
    "[verbose,]closest, none, single:N, per_task:N, map:LIST or mask:LIST";

// What a task is told of its own binding is not a wish for an srun that it starts.
bool echoes_a_step(const OptionDraft& draft, std::string_view value) {
  const std::string list = get_variable("SLURM_CPU_BIND_LIST").value_or("");
  return draft.current->source == OptionSource::kEnvironment && !list.empty() &&
         value.ends_with(":" + list);
}

Applied read_cpu_binding(OptionDraft& draft, std::string_view value) {
  if (echoes_a_step(draft, value)) {
    draft.options.step.cpu_binding = value.starts_with("verbose") ? "verbose" : "";
    return {};
  }
  const auto binding = parse_cpu_binding(value);
  if (!binding) {
    return invalid(draft,
                   binding.error().message +
                       "; expected [verbose,]none, threads, cores, sockets, ldoms, "
                       "map_cpu:LIST or mask_cpu:LIST",
                   1);
  }
  if (binding->named_rank) draft.warn("Ignoring --cpu-bind=rank. Rank binding is obsolete.");
  draft.options.step.cpu_binding = value;
  return {};
}

Applied read_memory_binding(OptionDraft& draft, std::string_view value) {
  const auto binding = parse_memory_binding(value);
  if (!binding) {
    return invalid(draft, binding.error().message +
                              "; expected [verbose,][prefer,]none, local, rank, map_mem:LIST or "
                              "mask_mem:LIST");
  }
  if (binding->sorts) draft.warn("--mem-bind=sort has no effect: free pages are not sorted");
  draft.options.step.memory_binding = value;
  overlay_variables(draft.options.variables, memory_binding_variables(*binding, false));
  return {};
}

// What was said of other resources stays.
void bind_gpus(OptionDraft& draft, std::string_view how) {
  std::string& binding = draft.spec().launch.tres_binding;
  std::vector<std::string> parts = {format("{}{}", kGpuBindingPrefix, how)};
  for (const std::string_view part : split(binding, '+')) {
    if (!part.starts_with(kGpuBindingPrefix)) parts.emplace_back(part);
  }
  binding = join(parts, "+");
}

Applied read_gpu_binding(OptionDraft& draft, std::string_view value) {
  if (value.size() > kLongestTresBinding || !parse_gpu_binding(to_lower(value)))
    return invalid(draft, format("expected {}", kGpuBindings));
  bind_gpus(draft, to_lower(value));
  return {};
}

Applied read_tres_binding(OptionDraft& draft, std::string_view value) {
  const std::string binding = to_lower(value);
  for (std::string_view how : split(binding, '+')) {
    const std::string_view name = take_prefix(how, "gres/") ? take_piece(how, ":") : "";
    if (name.empty() || value.size() > kLongestTresBinding || !parse_gpu_binding(how))
      return invalid(draft, format("expected gres/NAME: and then {}", kGpuBindings), 1);
    if (name != "gpu" && how != "none" && draft.current->source != OptionSource::kEnvironment)
      draft.warn(format("--tres-bind has no effect on gres/{}: only GPUs are bound", name));
  }
  draft.spec().launch.tres_binding = binding;
  return {};
}

Applied read_accelerator_binding(OptionDraft& draft, std::string_view value) {
  if (value.find_first_not_of("gnv") != value.npos) return invalid(draft, "expected g, n or v");
  const auto has = [&](char letter) { return value.find(letter) != value.npos; };
  if (has('n')) draft.warn("--accel-bind=n has no effect: only GPUs are bound");
  if (has('g')) bind_gpus(draft, has('v') ? "verbose,closest" : "closest");
  return {};
}

Applied read_gres_flags(OptionDraft& draft, std::string_view value) {
  Resources& request = draft.resources();
  request.stays_near_gpus = request.one_task_per_sharing = std::nullopt;
  const std::string flags = to_lower(value);
  for (const std::string_view flag : split(flags, ',')) {
    const bool is_binding = flag == "enforce-binding" || flag == "disable-binding";
    const bool is_on = flag == "enforce-binding" || flag == "one-task-per-sharing";
    if (is_binding || is_on || flag == "multiple-tasks-per-sharing") {
      auto& choice = is_binding ? request.stays_near_gpus : request.one_task_per_sharing;
      if (choice.value_or(is_on) != is_on) return invalid(draft, "the flags contradict each other");
      choice = is_on;
    } else if (flag != "allow-task-sharing") {
      return invalid(draft,
                     "expected enforce-binding, disable-binding, one-task-per-sharing, "
                     "multiple-tasks-per-sharing or allow-task-sharing");
    } else if (draft.command != JobCommand::kSrun) {
      return option_error("--gres-flags=allow-task-sharing is only used with srun.");
    } else {
      set_variable(draft.options.variables, "SLURM_GRES_FLAGS", flags);  // for the tasks' nodes
    }
  }
  if (request.one_task_per_sharing == true)
    draft.warn("--gres-flags=one-task-per-sharing has no effect: shares of GPUs are only counted");
  return {};
}

Applied read_core_spec(OptionDraft& draft, std::string_view value) {
  return store(draft, draft.resources().spared_cores, parse_number<uint16_t>(value),
               "expected a number of cores", 1);
}

Applied read_thread_spec(OptionDraft& draft, std::string_view value) {
  return store(draft, draft.resources().spared_threads, parse_number<uint16_t>(value),
               "expected a number of threads", 1);
}

// In Slurm's words, its slip too, since sites' wrappers look for them.
Applied settle_system_cpus(OptionDraft& draft) {
  const int cores = draft.precedence_of("core-spec");
  const int threads = draft.precedence_of("thread-spec");
  if (cores > threads) draft.resources().spared_threads = 0;
  if (cores < threads) draft.resources().spared_cores.reset();
  if (cores != threads || cores == 0) return {};
  const char* message =
      draft.source_of("core-spec") == OptionSource::kEnvironment
          ? "Both --core-spec and --thread-spec set using environment variables. Those options "
            "are mutually exclusive."
          : "-S/--core-spec and --thred-spec options are mutually exclusive";
  return tl::unexpected(OptionError{.message = message, .status = 1, .is_fatal = true});
}

// GPUs for each task, or tasks for each GPU, bind unless the user says how.
void imply_gpu_binding(OptionDraft& draft) {
  const std::string_view how = gpu_part_of(draft.spec().launch.tres_binding);
  const int said = std::max({draft.precedence_of("gpu-bind"), draft.precedence_of("tres-bind"),
                             draft.precedence_of("accel-bind")});
  const int implied =
      std::max({draft.precedence_of("gpus-per-task"), draft.precedence_of("tres-per-task"),
                draft.precedence_of("ntasks-per-gpu")});
  const bool may_be_the_jobs = draft.options.step.job && said < implied &&
                               (how.starts_with("per_task:") || how.starts_with("single:"));
  if (!how.empty() && !may_be_the_jobs) return;
  if (const uint64_t gpus = count_gpus(draft.gpus.per_task)) {
    bind_gpus(draft, format("per_task:{}", std::min<uint64_t>(gpus, UINT16_MAX)));
  } else if (const uint32_t tasks = draft.options.step.tasks_per_gpu;
             tasks != 0 && draft.command == JobCommand::kSrun) {
    bind_gpus(draft, format("single:{}", std::min<uint32_t>(tasks, UINT16_MAX)));
  }
}

// clang-format off
constexpr Option kOptions[] = {
    {"cpu-bind", 0, kForSrun, "=TYPE", "SLURM_CPU_BIND",
     read_cpu_binding, "bind tasks: [verbose,]none, cores, map_cpu:LIST..."},
    {"cpu_bind", 0, kForSrun, "=TYPE", "",
     read_cpu_binding, "the same as --cpu-bind"},
    {"mem-bind", 0, kForAll, "=TYPE", "*_MEM_BIND",
     read_memory_binding, "tasks' NUMA nodes: [verbose,]local, map_mem:LIST..."},
    {"tres-bind", 0, kForAll, "=gres/gpu:HOW", "*_TRES_BIND",
     read_tres_binding, "the long form of --gpu-bind"},
    {"gpu-bind", 0, kForAll, "=HOW", "*_GPU_BIND",
     read_gpu_binding, "which GPUs each task uses: closest, single:2..."},
    {"accel-bind", 0, kForSrun, "=g[v]", "SLURM_ACCEL_BIND",
     read_accelerator_binding, "the same as --gpu-bind=closest"},
    {"gres-flags", 0, kForAll, "=FLAGS", "*_GRES_FLAGS",
     read_gres_flags, "enforce-binding: only CPUs beside the GPUs will do"},
    {"core-spec", 'S', kForAll | kNotForSteps, "=COUNT", "*_CORE_SPEC",
     read_core_spec, "take whole nodes, and leave these cores to the system"},
    {"thread-spec", 0, kForAll | kNotForSteps, "=COUNT", "*_THREAD_SPEC",
     read_thread_spec, "likewise, in threads"},
};
// clang-format on

}  // namespace

std::span<const Option> binding_options() { return kOptions; }

Applied settle_bindings(OptionDraft& draft) {
  const LaunchSettings& launch = draft.spec().launch;
  imply_gpu_binding(draft);
  if (!launch.tres_binding.empty())
    set_variable(draft.options.variables, kTresBindingVariable, launch.tres_binding);
  draft.resources().fills_sockets =
      fills_sockets(parse_distribution(launch.distribution).value_or(Distribution()));
  return settle_system_cpus(draft);
}

}  // namespace bulkhead::api::inline submit
