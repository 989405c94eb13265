// The rest of Slurm's options, so that each is reported by name and none is dropped silently.
#include "cli/submit/option_table.h"

namespace bulkhead {
namespace {

constexpr Option ignored(const char* name, char letter, uint8_t scope, std::string_view value,
                         std::string_view variables = "", std::string_view harmless = "") {
  return {name, letter, scope, value, variables, nullptr, "", OptionSupport::kIgnored, harmless};
}

constexpr Option refused(const char* name, char letter, uint8_t scope, std::string_view value,
                         std::string_view variables = "", std::string_view harmless = "") {
  return {name, letter, scope, value, variables, nullptr, "", OptionSupport::kRefused, harmless};
}

constexpr Option kOptions[] = {
    ignored("mail-type", 0, kForAll, "=VALUE", "", "none"),
    ignored("mail-user", 0, kForAll, "=VALUE"),
    ignored("hint", 0, kForAll, "=VALUE", "*_HINT"),
    ignored("distribution", 'm', kForAll, "=VALUE", "SBATCH_DISTRIBUTION", "block"),
    ignored("cpu-bind", 0, kForSrun, "=VALUE", "", "none"),
    ignored("cpu_bind", 0, kForSrun, "=VALUE", "", "none"),
    ignored("mem-bind", 0, kForAll, "=VALUE", "SBATCH_MEM_BIND SALLOC_MEM_BIND", "none"),
    ignored("gpu-bind", 0, kForAll, "=VALUE", "*_GPU_BIND", "none"),
    ignored("tres-bind", 0, kForAll, "=VALUE"),
    ignored("accel-bind", 0, kForSrun, "=VALUE"),
    ignored("gres-flags", 0, kForAll, "=VALUE", "*_GRES_FLAGS"),
    ignored("ntasks-per-core", 0, kForAll, "=VALUE"),
    ignored("threads-per-core", 0, kForAll, "=VALUE",
            "SBATCH_THREADS_PER_CORE SALLOC_THREADS_PER_CORE"),
    ignored("oversubscribe", 's', kForAll, ""),
    ignored("prefer", 0, kForAll, "=VALUE"),
    ignored("spread-job", 0, kForAll, ""),
    ignored("switches", 0, kForAll, "=VALUE"),
    ignored("time-min", 0, kForAll, "=VALUE"),
    ignored("use-min-nodes", 0, kForAll, ""),
    ignored("acctg-freq", 0, kForAll, "=VALUE", "*_ACCTG_FREQ"),
    ignored("profile", 0, kForAll, "=VALUE", "*_PROFILE", "none"),
    ignored("delay-boot", 0, kForAll, "=VALUE"),
    ignored("wait-all-nodes", 0, kForSbatch | kForSalloc, "=VALUE", "", "0"),
    ignored("bell", 0, kForSalloc, ""),
    ignored("no-bell", 0, kForSalloc, ""),
    ignored("slurmd-debug", 0, kForSrun, "=VALUE"),
    ignored("msg-timeout", 0, kForSrun, "=VALUE"),
    ignored("threads", 'T', kForSrun, "=VALUE"),
    ignored("disable-status", 'X', kForSrun, ""),

    refused("mpi", 0, kForSrun, "=VALUE", "SLURM_MPI_TYPE", "none"),
    refused("pty", 0, kForSrun, "[=VALUE]"),
    refused("multi-prog", 0, kForSrun, ""),
    refused("test-only", 0, kForSbatch | kForSrun, ""),
    refused("deadline", 0, kForAll, "=VALUE"),
    refused("reservation", 0, kForAll, "=VALUE", "*_RESERVATION"),
    refused("tmp", 0, kForAll, "=VALUE", "", "0"),
    refused("priority", 0, kForAll, "=VALUE"),
    refused("no-kill", 'k', kForAll, "[=VALUE]", "*_NO_KILL", "off"),
    refused("export-file", 0, kForSbatch, "=VALUE"),
    refused("get-user-env", 0, kForSbatch | kForSalloc, "[=VALUE]", "SBATCH_GET_USER_ENV"),
    refused("nodefile", 'F', kForAll, "=VALUE"),
    refused("contiguous", 0, kForAll, ""),
    refused("ntasks-per-socket", 0, kForAll, "=VALUE"),
    refused("ntasks-per-gpu", 0, kForAll, "=VALUE"),
    refused("gpus-per-socket", 0, kForAll, "=VALUE"),
    refused("tres-per-task", 0, kForAll, "=VALUE", "SBATCH_TRES_PER_TASK"),
    refused("sockets-per-node", 0, kForAll, "=VALUE"),
    refused("cores-per-socket", 0, kForAll, "=VALUE"),
    refused("extra-node-info", 'B', kForAll, "=VALUE"),
    refused("core-spec", 'S', kForAll, "=VALUE", "*_CORE_SPEC"),
    refused("thread-spec", 0, kForAll, "=VALUE", "*_THREAD_SPEC"),
    refused("cpu-freq", 0, kForAll, "=VALUE"),
    refused("gpu-freq", 0, kForAll, "=VALUE", "*_GPU_FREQ"),
    refused("batch", 0, kForSbatch, "=VALUE", "SBATCH_BATCH"),
    refused("bb", 0, kForAll, "=VALUE", "*_BURST_BUFFER"),
    refused("bbf", 0, kForAll, "=VALUE"),
    refused("cluster-constraint", 0, kForAll, "=VALUE"),
    refused("container", 0, kForAll, "=VALUE", "*_CONTAINER"),
    refused("container-id", 0, kForAll, "=VALUE"),
    refused("extra", 0, kForAll, "=VALUE"),
    refused("uid", 0, kForAll, "=VALUE"),
    refused("gid", 0, kForAll, "=VALUE"),
    refused("mcs-label", 0, kForAll, "=VALUE"),
    refused("network", 0, kForAll, "=VALUE", "*_NETWORK"),
    refused("power", 0, kForAll, "=VALUE"),
    refused("reboot", 0, kForAll, ""),
    refused("oom-kill-step", 0, kForAll, "[=VALUE]"),
    refused("resv-ports", 0, kForAll, "[=VALUE]"),
    refused("segment", 0, kForAll, "=VALUE"),
    refused("stepmgr", 0, kForAll, ""),
    refused("x11", 0, kForAll, "[=VALUE]"),
    refused("bcast", 0, kForSrun, "[=VALUE]"),
    refused("bcast-exclude", 0, kForSrun, "=VALUE"),
    refused("compress", 0, kForSrun, "[=VALUE]"),
    refused("send-libs", 0, kForSrun, "[=VALUE]"),
    refused("prolog", 0, kForSrun, "=VALUE", "SLURM_PROLOG"),
    refused("epilog", 0, kForSrun, "=VALUE", "SLURM_EPILOG"),
    refused("task-prolog", 0, kForSrun, "=VALUE", "SLURM_TASK_PROLOG"),
    refused("task-epilog", 0, kForSrun, "=VALUE", "SLURM_TASK_EPILOG"),
    refused("het-group", 0, kForSrun, "=VALUE"),
    refused("external-launcher", 0, kForSrun, ""),
    refused("no-allocate", 'Z', kForSrun, ""),
    refused("preserve-env", 'E', kForSrun, ""),
    refused("quit-on-interrupt", 0, kForSrun, ""),
    refused("relative", 'r', kForSrun, "=VALUE"),
    refused("wait", 'W', kForSrun, "=VALUE", "SLURM_WAIT", "0"),
    refused("wait-for-children", 0, kForSrun, ""),
    refused("whole", 0, kForSrun, ""),
};

}  // namespace

std::span<const Option> unsupported_options() { return kOptions; }

}  // namespace bulkhead
