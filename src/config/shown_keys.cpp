// The keys of "scontrol show config" whose values need no code: they are shown as a file has them,
// or else as these tables do. So a key that gains a reader is shown with its value at once.
#include <algorithm>

#include "base/text.h"
#include "config/keys.h"

namespace bulkhead::inline config {
namespace {

struct ShownKeys {
  std::string_view names;  // separated by spaces
  std::string_view value = "(null)";
  std::string_view unit;  // after a number
};

// Where Bulkhead has its own way, that is shown even if a file names another.
constexpr ShownKeys kOwnWays[] = {
    {"AccountingStorageBackupHost AccountingStorageParameters CertgenParameters CertgenType "
     "CertmgrParameters CertmgrType DebugFlags HashPlugin CredType PluginDir PrEpParameters "
     "SlurmctldAddr SlurmctldLogFile SlurmctldPidFile SlurmctldSyslogDebug SlurmdLogFile "
     "SlurmdPidFile SlurmdSpoolDir SlurmdSyslogDebug SlurmSchedLogFile TLSParameters TLSType"},
    {"AccountingStorageHost", "localhost"},
    {"AccountingStoragePort SlurmSchedLogLevel", "0"},
    // By these names tools tell that sacct works, and that jobs are metered and bound.
    {"AccountingStorageType", "accounting_storage/slurmdbd"},
    {"JobAcctGatherType", "jobacct_gather/cgroup"},
    {"ProctrackType", "proctrack/cgroup"},
    {"TaskPlugin", "task/cgroup,task/affinity"},
    {"AccountingStorageUser", "N/A"},
    {"AccountingStoreFlags", "job_comment,job_env,job_script"},
    {"JobAcctGatherFrequency", "1"},
    {"LogTimeFormat", "iso8601_ms"},
    {"PrEpPlugins", "prep/script"},
    {"SlurmdDebug", "info"},
    {"SlurmdUser", "root"},
    {"SrunPortRange", "0-0"},
};

// Without a line, or with one that is not supported.
constexpr ShownKeys kDefaults[] = {
    {"AccountingStorageExternalHost AcctGatherEnergyType AcctGatherFilesystemType "
     "AcctGatherInterconnectType AcctGatherProfileType AuthInfo BcastExclude BcastParameters "
     "BurstBufferType CliFilterPlugins CommunicationParameters CpuFreqGovernors "
     "DataParserParameters FederationParameters GpuFreqDef JobAcctGatherParams JobCompLoc "
     "JobCompParams JobCompType JobContainerType LaunchParameters MCSParameters MCSPlugin "
     "MpiParams NodeFeaturesPlugins PlugStackConfig PreemptParameters PriorityParameters "
     "PrioritySiteFactorParameters PrioritySiteFactorPlugin PropagateResourceLimitsExcept "
     "RebootProgram ReconfigFlags ResumeFailProgram ResumeProgram ResvEpilog ResvProlog "
     "SchedulerParameters ScronParameters SlurmctldParameters SlurmctldPrimaryOffProg "
     "SlurmctldPrimaryOnProg SlurmdParameters StateSaveLocation SuspendExcNodes SuspendExcParts "
     "SuspendExcStates SuspendProgram SwitchParameters SwitchType TopologyParam "
     "UnkillableStepProgram X11Parameters"},
    {"AcctGatherNodeFreq CompleteWait InactiveLimit WaitTime", "0", "sec"},
    {"AllowSpecResourcesUsage DisableRootJobs TrackWCKey UsePam", "no"},
    {"BatchStartTimeout", "10", "sec"},
    {"CpuFreqDef", "Unknown"},
    {"EioTimeout", "60"},
    {"EpilogMsgTime", "2000", "usec"},
    {"FairShareDampeningFactor GroupUpdateForce", "1"},
    {"GroupUpdateTime", "600", "sec"},
    {"HealthCheckNodeState", "ANY"},
    {"InteractiveStepOptions", "--interactive --preserve-env --pty $SHELL"},
    {"JobCompHost", "localhost"},
    {"JobCompPort JobFileAppend MaxDBDMsgs PropagatePrioProcess", "0"},
    {"JobCompUser", "root"},
    {"MaxBatchRequeue", "5"},
    // There is no limit but the size of the number.
    {"MaxJobId MaxStepCount", "4026531839"},
    {"MaxTasksPerNode", "4096"},
    {"OverTimeLimit ResvOverRun", "0", "min"},
    {"PriorityFlags", ""},
    {"PrologEpilogTimeout", "65534"},
    {"PrologFlags", "Alloc"},
    {"ResumeRate", "300", "nodes/min"},
    {"ResumeTimeout", "60", "sec"},
    {"SchedulerTimeSlice SuspendTimeout", "30", "sec"},
    {"SuspendRate", "60", "nodes/min"},
    {"SuspendTime", "INFINITE", "sec"},
    {"TaskPluginParam", "(null type)"},
    {"TCPTimeout", "2", "sec"},
    {"TmpFS", "/tmp"},
    {"TopologyPlugin", "topology/flat"},
    {"TreeWidth", "16"},
};

constexpr ShownKeys kCgroupWays[] = {
    {"CgroupMountpoint", "/sys/fs/cgroup"},
    {"CgroupPlugin", "autodetect"},
    {"EnableControllers IgnoreSystemd IgnoreSystemdOnFailure SignalChildrenProcesses", "no"},
    {"EnableExtraControllers MemorySwappiness SystemdTimeout"},
};

// Slurm writes these in capitals, and its switches as yes or no, however they were typed.
std::string in_slurms_spelling(const ShownKeys& row, std::string_view name, std::string value) {
  if (is_one_of(name, "PriorityFlags HealthCheckNodeState") || is_unlimited(value))
    return to_upper(value);
  if (bool is_on = false; row.value == "no" && parse_value(value, is_on))
    return is_on ? "yes" : "no";
  return value;
}

void add_keys(std::vector<Setting>& settings, const Draft& draft, std::span<const ShownKeys> rows,
              bool shows_needless, bool is_of_cgroups) {
  for (const ShownKeys& row : rows) {
    for (const std::string_view name : split_words(row.names)) {
      if (std::ranges::count(settings, name, &Setting::key) != 0) continue;
      const auto typed = draft.typed.find(to_lower(name));
      const bool is_typed = typed != draft.typed.end() && !typed->second.value.empty() &&
                            (shows_needless || !typed->second.is_needless);
      std::string value =
          is_typed ? in_slurms_spelling(row, name, typed->second.value) : std::string(row.value);
      if (!row.unit.empty() && parse_number<uint64_t>(value)) value.append(" ").append(row.unit);
      settings.push_back({std::string(name), std::move(value), is_of_cgroups, !is_typed});
    }
  }
}

}  // namespace

void add_plain_settings(std::vector<Setting>& settings, const Draft& draft) {
  add_keys(settings, draft, kOwnWays, false, false);
  add_keys(settings, draft, kDefaults, true, false);
  add_keys(settings, draft, kCgroupWays, false, true);
}

}  // namespace bulkhead::inline config
