// bulkhead_spank.so: Slurm's hooks, which hand the work to the job's watcher.
extern "C" {
#include <slurm/spank.h>
}

#include <cstdlib>
#include <exception>
#include <span>

#include "base/files.h"
#include "base/text.h"
#include "slurm_plugin/packets.h"
#include "slurm_plugin/step_link.h"

// NOLINTBEGIN: Slurm's loader looks for these names
extern "C" {
extern const char plugin_name[] = "bulkhead";
extern const char plugin_type[] = "spank";
extern const unsigned int plugin_version = SLURM_VERSION_NUMBER;
extern const unsigned int spank_plugin_version = 1;
}
// NOLINTEND

namespace bulkhead::slurm_plugin {
namespace {

// For `bulkhead doctor`, which cannot load the module to ask.
struct BuiltFor {
  char mark[kBuiltForMark.size()] = {};
  char release[6] = {};

  constexpr BuiltFor() {
    std::copy(kBuiltForMark.begin(), kBuiltForMark.end(), mark);
    constexpr int kYear = SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER);
    constexpr int kMonth = SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER);
    const char digits[] = {'0' + kYear / 10, '0' + kYear % 10, '.', '0' + kMonth / 10,
                           '0' + kMonth % 10};
    std::copy(std::begin(digits), std::end(digits), release);
  }
};
constexpr BuiltFor kBuiltFor;

// An srun outside a job sets it, since that job ends with its step. Slurm passes on every SLURM_*.
constexpr const char* kOnlyStepVariable = "SLURM_BULKHEAD_ONLY_STEP";
constexpr size_t kLongestVariable = 256;

using Words = std::vector<std::string>;

// Each slurmstepd serves one step. Its tasks get a copy of this when they are forked.
struct ThisStep {
  PluginSettings settings;
  uint32_t job = 0;
  int link = -1;  // never closed by a destructor: a task's exit() must not touch it
  std::optional<std::string> fault;  // that came before the job had an error output
  bool host_ipc = false;
  bool has_named_a_task = false;
  uint32_t tasks_left = 0;
};

ThisStep& this_step() {
  static ThisStep step;
  return step;
}

template <class T>
T item(spank_t spank, spank_item_t which) {
  T value{};
  spank_get_item(spank, which, &value);
  return value;
}

std::string job_variable(spank_t spank, const char* name) {
  char value[kLongestVariable] = {};
  spank_getenv(spank, name, value, sizeof value - 1);
  return value;
}

int note_host_ipc(int /*value*/, const char* /*argument*/, int /*is_remote*/) {
  this_step().host_ipc = true;
  return 0;
}

Result<> begin(spank_t spank, const Words& words) {
  static char name[] = "host-ipc";
  static char usage[] = "share the node's IPC namespace and /dev/shm";
  static spank_option option{name, nullptr, usage, 0, 0, note_host_ipc};
  const spank_context_t context = spank_context();
  if (context == S_CTX_LOCAL) {
    const bool is_in_a_job =
        getenv("SLURM_JOB_ID") != nullptr || getenv("SLURM_JOBID") != nullptr ||
        read_file("/proc/self/cmdline").value_or("--jobid").find("--jobi") != std::string::npos;
    is_in_a_job ? unsetenv(kOnlyStepVariable) : setenv(kOnlyStepVariable, "1", 1);
  }
  const auto settings = PluginSettings::parse(words);
  if (context == S_CTX_SLURMD) {
    slurm_verbose("%.*s%s", static_cast<int>(sizeof kBuiltFor.mark), kBuiltFor.mark,
                  kBuiltFor.release);
    if (!settings) return fail("plugstack.conf: {}", settings.error().message);
  } else if (context != S_CTX_JOB_SCRIPT && (!settings || settings->allow_host_ipc)) {
    spank_option_register(spank, &option);
  }
  return {};
}

Result<> introduce_step(spank_t spank, const Words& words) {
  ThisStep& step = this_step();
  const auto id = item<uint32_t>(spank, S_JOB_STEPID);
  const bool is_only_step = id == 0 && !job_variable(spank, kOnlyStepVariable).empty();
  spank_unsetenv(spank, kOnlyStepVariable);
  auto settings = PluginSettings::parse(words);
  if (!settings) return fail("plugstack.conf: {}", settings.error().message);
  step.settings = std::move(*settings);
  step.job = item<uint32_t>(spank, S_JOB_ID);
  step.tasks_left = item<uint32_t>(spank, S_JOB_LOCAL_TASK_COUNT);
  const auto array = item<uint32_t>(spank, S_JOB_ARRAY_ID);
  const auto index = item<uint32_t>(spank, S_JOB_ARRAY_TASK_ID);
  const bool is_task = id == kSlurmBatchStep && array != 0 && index < 0xFFFFFFFE;
  BH_LET(Fd link, reach_watcher(step.settings, words, step.job, item<uid_t>(spank, S_JOB_UID)));
  BH_TRY(ask_watcher(
      link.get(),
      {"step", std::to_string(id), id == kSlurmBatchStep || is_only_step ? "yes" : "no",
       job_variable(spank, "SLURM_JOB_NAME"), is_task ? format("{}_{}", array, index) : ""},
      step.settings.timeout_seconds));
  step.link = link.release();
  return {};
}

Result<> open_step(spank_t spank, const Words& words) {
  if (spank_context() != S_CTX_REMOTE) return {};
  ThisStep& step = this_step();
  step.fault = "";  // which stands if an exception comes
  const Result<> introduced = introduce_step(spank, words);
  step.fault = introduced ? std::nullopt : std::optional(introduced.error().message);
  return {};
}

Result<> enter_task(spank_t spank, const Words& /*words*/) {
  const ThisStep& step = this_step();
  // One task says it for all.
  if (step.fault) return fail("{}", item<int>(spank, S_TASK_ID) == 0 ? *step.fault : "");
  if (step.link < 0 || !step.settings.acts || !step.settings.own_ipc) return {};
  // A client of NVIDIA's MPS talks to a daemon on the host through shared memory.
  const bool uses_mps = step.settings.allow_host_ipc &&
                        !job_variable(spank, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE").empty();
  return enter_job_namespaces(step.settings, step.job, step.host_ipc || uses_mps);
}

Result<> name_task(spank_t spank, const Words& /*words*/) {
  ThisStep& step = this_step();
  if (step.link < 0 || std::exchange(step.has_named_a_task, true)) return {};
  const auto reply =
      ask_watcher(step.link, {"task", std::to_string(item<pid_t>(spank, S_TASK_PID))},
                  step.settings.timeout_seconds);
  if (reply) return {};
  // Its late answer would be taken for the next one.
  Fd(std::exchange(step.link, -1)).reset();
  return Failure(reply.error());
}

Result<> close_step(spank_t /*spank*/, const Words& /*words*/) {
  ThisStep& step = this_step();
  if (step.link < 0) return {};
  // It stays open until slurmstepd exits, which tells the watcher that the cgroups are gone.
  const int link = std::exchange(step.link, -1);
  BH_LET(const Packet reply, ask_watcher(link, {"end"}, step.settings.timeout_seconds));
  for (size_t i = 1; i < reply.words.size(); ++i)
    slurm_spank_log("bulkhead: %s", printable(reply.words[i]).c_str());
  return {};
}

// After the last task, the step's cgroups and its error output are still there.
Result<> note_task_exit(spank_t spank, const Words& words) {
  return --this_step().tasks_left == 0 ? close_step(spank, words) : Result<>();
}

Result<> end_job(spank_t spank, const Words& words) {
  const auto settings = PluginSettings::parse(words);
  return settings ? tell_job_is_over(*settings, item<uint32_t>(spank, S_JOB_ID)) : Result<>();
}

// A failure of any other hook than a task's could drain the node, so only that one may fail.
int run_hook(Result<> (*hook)(spank_t, const Words&), spank_t spank, int count, char** arguments) {
  const bool fails = hook == enter_task && fails_on_fault(std::span(arguments, count));
  const char* sequel = fails ? "this site runs no task without it" : "going on without it";
  try {
    const Result<> outcome = hook(spank, Words(arguments, arguments + count));
    if (outcome) return ESPANK_SUCCESS;
    if (!outcome.error().message.empty()) {
      slurm_spank_log("bulkhead: a fault in the plugin: %s; %s",
                      printable(outcome.error().message).c_str(), sequel);
    }
  } catch (const std::exception& error) {
    slurm_spank_log("bulkhead: a fault in the plugin: %s; %s", error.what(), sequel);
  }
  return fails ? -1 : ESPANK_SUCCESS;
}

}  // namespace
}  // namespace bulkhead::slurm_plugin

#define BH_HOOK(name, function)                                                             \
  extern "C" int slurm_spank_##name(spank_t spank, int count, char** arguments) {           \
    return bulkhead::slurm_plugin::run_hook(bulkhead::slurm_plugin::function, spank, count, \
                                            arguments);                                     \
  }

BH_HOOK(init, begin)
BH_HOOK(init_post_opt, open_step)
BH_HOOK(task_init_privileged, enter_task)
BH_HOOK(task_post_fork, name_task)
BH_HOOK(task_exit, note_task_exit)
BH_HOOK(exit, close_step)
BH_HOOK(job_epilog, end_job)
