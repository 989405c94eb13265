// The rest of Slurm's options, so that each is reported by name and none is dropped silently.
#include "api/submit/option_table.h"
#include "api/submit/option_values.h"

namespace bulkhead::api::inline submit {
namespace {

constexpr Option ignored(const char* name, char letter, uint8_t scope, std::string_view value,
                         std::string_view reason, std::string_view variables = "",
                         std::string_view harmless = "") {
  return {name,    letter, scope, value, variables, nullptr, reason, OptionSupport::kIgnored,
          harmless};
}

// Its value is still kept with the job, or passed on to the tasks.
constexpr Option noted(const char* name, OptionReader read, std::string_view reason,
                       std::string_view variables, std::string_view harmless = "") {
  return {name, 0, kForAll, "=VALUE", variables, read, reason, OptionSupport::kIgnored, harmless};
}

constexpr Option refused(const char* name, char letter, uint8_t scope, std::string_view value,
                         std::string_view reason, std::string_view variables = "",
                         std::string_view harmless = "") {
  return {name,    letter, scope, value, variables, nullptr, reason, OptionSupport::kRefused,
          harmless};
}

constexpr std::string_view kNetwork = "the network is not modelled or set up";
constexpr std::string_view kPower = "nodes' power and clocks are left alone";
constexpr std::string_view kTransport = "it tunes a transport that srun does not use";
constexpr std::string_view kBuffers = "there are no burst buffers";
constexpr std::string_view kContainers = "start the container from the job's command";
constexpr std::string_view kIdentity = "a job runs as whoever submits it";
constexpr std::string_view kLibraries = "--bcast copies the program alone";

constexpr Option kOptions[] = {
    ignored("no-kill", 'k', kForAll, "[=VALUE]", "a job ends when one of its nodes fails",
            "*_NO_KILL", "off"),
    ignored("delay-boot", 0, kForAll, "=VALUE", kPower),
    ignored("msg-timeout", 0, kForSrun, "=VALUE", kTransport),
    ignored("threads", 'T', kForSrun, "=VALUE", kTransport),
    ignored("compress", 0, kForSrun, "[=VALUE]", kTransport),
    ignored("bcast-exclude", 0, kForSrun, "=VALUE", kLibraries),
    ignored("power", 0, kForAll, "=VALUE", kPower),
    ignored("reboot", 0, kForAll, "", kPower),
    ignored("segment", 0, kForAll, "=VALUE", kNetwork),
    ignored("cluster-constraint", 0, kForAll, "=VALUE", "there are no federations"),
    ignored("mcs-label", 0, kForAll, "=VALUE", "there are no security labels"),
    ignored("oom-kill-step", 0, kForAll, "[=VALUE]", "use srun's --kill-on-bad-exit", "", "0"),
    ignored("stepmgr", 0, kForAll, "", "the controller grants every step"),

    noted("network", read_network, kNetwork, "*_NETWORK"),
    noted("switches", read_switches, kNetwork, "*_REQ_SWITCH"),
    noted("cpu-freq", read_cpu_frequency, kPower, "*_CPU_FREQ_REQ"),
    noted("gpu-freq", read_gpu_frequency, kPower, "*_GPU_FREQ"),
    noted("acctg-freq", read_gather_frequency, "every job is metered each second", "*_ACCTG_FREQ"),
    noted("profile", read_profile, "every job has a timeline, in bulkhead report", "*_PROFILE",
          "none"),

    refused("bb", 0, kForAll, "=VALUE", kBuffers, "*_BURST_BUFFER"),
    refused("bbf", 0, kForAll, "=VALUE", kBuffers),
    refused("container", 0, kForAll, "=VALUE", kContainers, "*_CONTAINER"),
    refused("container-id", 0, kForAll, "=VALUE", kContainers),
    refused("uid", 0, kForAll, "=VALUE", kIdentity),
    refused("gid", 0, kForAll, "=VALUE", kIdentity),
    refused("resv-ports", 0, kForAll, "[=VALUE]", kNetwork),
    refused("x11", 0, kForAll, "[=VALUE]", "X11 is not forwarded"),
    refused("send-libs", 0, kForSrun, "[=VALUE]", kLibraries, "", "no"),

    refused("no-allocate", 'Z', kForSrun, "", "every task belongs to a job"),
    refused("wait-for-children", 0, kForSrun, "", "a task ends with its first process"),
};

}  // namespace

std::span<const Option> unsupported_options() { return kOptions; }

}  // namespace bulkhead::api::inline submit
