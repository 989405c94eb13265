// The rest of Slurm's options, so that each is reported by name and none is dropped silently.
#include "api/submit/option_table.h"

namespace bulkhead::api::inline submit {
namespace {

constexpr Option ignored(const char* name, char letter, uint8_t scope, std::string_view value,
                         std::string_view reason, std::string_view variables = "",
                         std::string_view harmless = "") {
  return {name,    letter, scope, value, variables, nullptr, reason, OptionSupport::kIgnored,
          harmless};
}

constexpr Option refused(const char* name, char letter, uint8_t scope, std::string_view value,
                         std::string_view reason, std::string_view variables = "",
                         std::string_view harmless = "") {
  return {name,    letter, scope, value, variables, nullptr, reason, OptionSupport::kRefused,
          harmless};
}

constexpr std::string_view kDevices = "where devices sit in a node is not known";
constexpr std::string_view kNetwork = "the network is not modelled or set up";
constexpr std::string_view kPower = "nodes' power and clocks are left alone";
constexpr std::string_view kTransport = "it tunes a transport that srun does not use";
constexpr std::string_view kSpecialCores = "no cores are set aside for the system";
constexpr std::string_view kBuffers = "there are no burst buffers";
constexpr std::string_view kContainers = "start the container from the job's command";
constexpr std::string_view kIdentity = "a job runs as whoever submits it";
constexpr std::string_view kLibraries = "--bcast copies the program alone";

constexpr Option kOptions[] = {
    ignored("mem-bind", 0, kForAll, "=VALUE", "the kernel's NUMA policy is left as it is",
            "SBATCH_MEM_BIND SALLOC_MEM_BIND", "none"),

    ignored("tres-bind", 0, kForAll, "=VALUE", kDevices),
    ignored("accel-bind", 0, kForSrun, "=VALUE", kDevices),
    ignored("gres-flags", 0, kForAll, "=VALUE", kDevices, "*_GRES_FLAGS"),
    ignored("no-kill", 'k', kForAll, "[=VALUE]", "a job ends when one of its nodes fails",
            "*_NO_KILL", "off"),
    ignored("switches", 0, kForAll, "=VALUE", kNetwork),
    ignored("use-min-nodes", 0, kForAll, "", "ask for one number of nodes instead"),
    ignored("acctg-freq", 0, kForAll, "=VALUE", "every job is metered each second", "*_ACCTG_FREQ"),
    ignored("profile", 0, kForAll, "=VALUE", "every job has a timeline, in bulkhead report",
            "*_PROFILE", "none"),
    ignored("delay-boot", 0, kForAll, "=VALUE", kPower),
    ignored("slurmd-debug", 0, kForSrun, "=VALUE", "the node's errors always reach srun"),
    ignored("msg-timeout", 0, kForSrun, "=VALUE", kTransport),
    ignored("threads", 'T', kForSrun, "=VALUE", kTransport),
    ignored("compress", 0, kForSrun, "[=VALUE]", kTransport),

    refused("core-spec", 'S', kForAll, "=VALUE", kSpecialCores, "*_CORE_SPEC", "0"),
    refused("thread-spec", 0, kForAll, "=VALUE", kSpecialCores, "*_THREAD_SPEC", "0"),
    refused("cpu-freq", 0, kForAll, "=VALUE", kPower),
    refused("gpu-freq", 0, kForAll, "=VALUE", kPower, "*_GPU_FREQ"),
    refused("power", 0, kForAll, "=VALUE", kPower),
    refused("reboot", 0, kForAll, "", kPower),
    refused("batch", 0, kForSbatch, "=VALUE", "the script runs on the job's first node",
            "SBATCH_BATCH"),
    refused("bb", 0, kForAll, "=VALUE", kBuffers, "*_BURST_BUFFER"),
    refused("bbf", 0, kForAll, "=VALUE", kBuffers),
    refused("cluster-constraint", 0, kForAll, "=VALUE", "there are no federations"),
    refused("container", 0, kForAll, "=VALUE", kContainers, "*_CONTAINER"),
    refused("container-id", 0, kForAll, "=VALUE", kContainers),
    refused("extra", 0, kForAll, "=VALUE", "use --comment or --constraint"),
    refused("uid", 0, kForAll, "=VALUE", kIdentity),
    refused("gid", 0, kForAll, "=VALUE", kIdentity),
    refused("mcs-label", 0, kForAll, "=VALUE", "there are no security labels"),
    refused("network", 0, kForAll, "=VALUE", kNetwork, "*_NETWORK"),
    refused("resv-ports", 0, kForAll, "[=VALUE]", kNetwork),
    refused("segment", 0, kForAll, "=VALUE", kNetwork),
    refused("x11", 0, kForAll, "[=VALUE]", "X11 is not forwarded"),
    refused("oom-kill-step", 0, kForAll, "[=VALUE]", "use srun's --kill-on-bad-exit", "", "0"),
    refused("stepmgr", 0, kForAll, "", "the controller grants every step"),
    refused("bcast-exclude", 0, kForSrun, "=VALUE", kLibraries),
    refused("send-libs", 0, kForSrun, "[=VALUE]", kLibraries, "", "no"),
    refused("het-group", 0, kForSrun, "=VALUE", "there are no heterogeneous jobs"),

    refused("no-allocate", 'Z', kForSrun, "", "every task belongs to a job"),
    refused("wait-for-children", 0, kForSrun, "", "a task ends with its first process"),
};

}  // namespace

std::span<const Option> unsupported_options() { return kOptions; }

}  // namespace bulkhead::api::inline submit
