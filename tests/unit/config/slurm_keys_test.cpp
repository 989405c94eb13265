// The names of Slurm 26.05's keys, which of two rivals wins, and what other hosts may see.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "base/text.h"
#include "config/load.h"
#include "scratch_directory.h"

namespace bulkhead {
namespace {

struct KeyNames {
  const char* file;
  const char* opener;
  const char* names;
};

constexpr KeyNames kSlurmKeys[] = {
    {"slurm.conf", "",
     "AccountingStorageBackupHost AccountingStorageEnforce AccountingStorageExternalHost "
     "AccountingStorageHost AccountingStorageParameters AccountingStoragePass "
     "AccountingStoragePort AccountingStorageTRES AccountingStorageType AccountingStorageUser "
     "AccountingStoreFlags AccountingStoreJobComment AcctGatherEnergyType "
     "AcctGatherFilesystemType AcctGatherInfinibandType AcctGatherInterconnectType "
     "AcctGatherNodeFreq AcctGatherProfileType AllowSpecResourcesUsage AuthAltParameters "
     "AuthAltTypes AuthInfo AuthType BackupAddr BackupController BatchStartTimeout "
     "BcastExclude BcastParameters BurstBufferParameters BurstBufferType CertgenParameters "
     "CertgenType CertmgrParameters CertmgrType CliFilterParameters CliFilterPlugins "
     "ClusterName CommunicationParameters CompleteWait ControlAddr ControlMachine "
     "CoreSpecPlugin CpuFreqDef CpuFreqGovernors CredType CryptoType DataParserParameters "
     "DebugFlags DefCPUPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode DependencyParameters "
     "DisableRootJobs DownNodes EioTimeout EnforcePartLimits Epilog EpilogMsgTime "
     "EpilogSlurmctld EpilogTimeout ExtSensorsFreq ExtSensorsType FairShareDampeningFactor "
     "FastSchedule FederationParameters FirstJobId GetEnvTimeout GpuFreqDef GresTypes "
     "GroupUpdateForce GroupUpdateTime HashPlugin HealthCheckInterval HealthCheckNodeState "
     "HealthCheckProgram HealthCheckTimeout HttpParserType InactiveLimit "
     "InteractiveStepOptions JobAcctGatherFrequency JobAcctGatherParams JobAcctGatherType "
     "JobCompHost JobCompLoc JobCompParams JobCompPass JobCompPassScript JobCompPort "
     "JobCompType JobCompUser JobContainerType JobCredentialPrivateKey "
     "JobCredentialPublicCertificate JobFileAppend JobRequeue JobSubmitPlugins KeepAliveTime "
     "KillOnBadExit KillWait LaunchParameters LaunchType LicenseParameters Licenses "
     "LogTimeFormat MailDomain MailProg MaxArraySize MaxBatchRequeue MaxDBDMsgs MaxJobCount "
     "MaxJobId MaxMemPerCPU MaxMemPerNode MaxNodeCount MaxStepCount MaxTasksPerNode "
     "MCSParameters MCSPlugin MessageTimeout MetricsAuthUsers MetricsParameters MetricsType "
     "MinJobAge MpiDefault MpiParams NamespaceType NodeFeaturesPlugins NodeName NodeSet "
     "OverTimeLimit PartitionName PluginDir PlugStackConfig PowerAction PowerParameters "
     "PowerPlugin PreemptExemptTime PreemptMode PreemptParameters PreemptType PrEpParameters "
     "PrEpPlugins PriorityCalcPeriod PriorityDecayHalfLife PriorityFavorSmall PriorityFlags "
     "PriorityMaxAge PriorityParameters PrioritySiteFactorParameters PrioritySiteFactorPlugin "
     "PriorityType PriorityUsageResetPeriod PriorityWeightAge PriorityWeightAssoc "
     "PriorityWeightFairshare PriorityWeightJobSize PriorityWeightPartition PriorityWeightQOS "
     "PriorityWeightTRES PrivateData ProctrackType Prolog PrologEpilogTimeout PrologFlags "
     "PrologSlurmctld PrologTimeout PropagatePrioProcess PropagateResourceLimits "
     "PropagateResourceLimitsExcept RebootProgram ReconfigFlags RequeueExit RequeueExitHold "
     "ResumeFailProgram ResumeProgram ResumeRate ResumeTimeout ResvEpilog ResvOverRun "
     "ResvProlog ReturnToService RoutePlugin SallocDefaultCommand SbcastParameters "
     "SchedulerParameters SchedulerTimeSlice SchedulerType ScronParameters SelectType "
     "SelectTypeParameters SlurmctldAddr SlurmctldDebug SlurmctldHost "
     "SlurmctldHttpAuthParameters SlurmctldLogFile SlurmctldParameters SlurmctldPidFile "
     "SlurmctldPort SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg SlurmctldSyslogDebug "
     "SlurmctldTimeout SlurmdDebug SlurmdHttpAuthParameters SlurmdLogFile SlurmdParameters "
     "SlurmdPidFile SlurmdPort SlurmdSpoolDir SlurmdSyslogDebug SlurmdTimeout SlurmdUser "
     "SlurmSchedLogFile SlurmSchedLogLevel SlurmUser SrunEpilog SrunPortRange SrunProlog "
     "StateSaveLocation SuspendExcNodes SuspendExcParts SuspendExcStates SuspendProgram "
     "SuspendRate SuspendTime SuspendTimeout SwitchParameters SwitchType TaskEpilog TaskPlugin "
     "TaskPluginParam TaskProlog TCPTimeout TLSParameters TLSType TmpFS TopologyParam "
     "TopologyPlugin TrackWCKey TreeWidth UnkillableStepProgram UnkillableStepTimeout "
     "UrlParserType UsePAM VSizeFactor WaitTime X11Parameters "},
    {"slurm.conf", "NodeName=n ",
     "BcastAddr Boards CoreSpecCount CoresPerSocket CpuBind CPUs CPUSpecList Feature Features "
     "Gres GresConf MemSpecLimit NodeAddr NodeHostname Parameters Port Procs RealMemory Reason "
     "RestrictedCoresPerGPU Sockets SocketsPerBoard State SuspendTime ThreadsPerCore TmpDisk "
     "Topology TRESWeights Weight "},
    {"slurm.conf", "PartitionName=p ",
     "AllocNodes AllowAccounts AllowGroups AllowQos Alternate CpuBind Default DefaultTime "
     "DefCPUPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode DenyAccounts DenyQos "
     "DisableRootJobs Exclusive ExclusiveTopo ExclusiveUser GraceTime Hidden LLN "
     "MaxCPUsPerNode MaxCPUsPerSocket MaxMemPerCPU MaxMemPerNode MaxNodes MaxTime MinNodes "
     "Nodes OverSubscribe OverTimeLimit PowerDownOnIdle PreemptMode Priority PriorityJobFactor "
     "PriorityTier QOS ReqResv ResumeTimeout RootOnly SelectTypeParameters Shared State "
     "SuspendTime SuspendTimeout Topology TRESBillingWeights "},
    {"slurm.conf", "NodeSet=s ", "Feature Nodes "},
    {"slurm.conf", "DownNodes=n ", "Reason State "},
    {"slurm.conf", "PowerAction=a ", "Location Program "},
    {"cgroup.conf", "",
     "AllowedDevicesFile AllowedRAMSpace AllowedSwapSpace CgroupAutomount CgroupJobIdPaths "
     "CgroupMountpoint CgroupPlugin CgroupSlice ConstrainCores ConstrainDevices "
     "ConstrainRAMSpace ConstrainSwapSpace EnableControllers EnableExtraControllers "
     "IgnoreSystemd IgnoreSystemdOnFailure MaxRAMPercent MaxSwapPercent MemoryLimitEnforcement "
     "MemoryLimitThreshold MemorySwappiness MinRAMSpace SignalChildrenProcesses SystemdTimeout "},
    {"gres.conf", "",
     "AutoDetect Cores Count CPUs File Files Flags Link Links MultipleFiles Name NodeName Type "},
};

LoadedConfig loaded(std::string_view text, const ScratchDirectory& folder = ScratchDirectory()) {
  auto config = load_config(folder.write("slurm.conf", text));
  if (!config) throw std::runtime_error(config.error().message);
  return std::move(*config);
}

TEST(SlurmKeys, AllAreKnown) {
  for (const auto& [file, opener, names] : kSlurmKeys) {
    const ScratchDirectory folder;
    folder.write("slurm.conf", "");
    for (const std::string_view name : split_words(names)) {
      folder.write(file, format("{}{}=1", opener, name));
      const auto config = load_config(folder.path("slurm.conf"));
      for (const char* complaint : {"unknown key", " belongs "})
        EXPECT_TRUE(config || config.error().message.find(complaint) == std::string::npos)
            << config.error().message;
    }
  }
}

TEST(SlurmKeys, TheirNewerValuesAreRead) {
  const ScratchDirectory folder;
  folder.write("gres.conf", "AutoDetect=full\nNodeName=n Name=gpu File=/dev/dri/renderD128");
  const LoadedConfig config = loaded(
      "ReconfigFlags=KeepPartState\nPowerAction=off Location=slurmd Program=\"/bin/halt -p\"\n"
      "NodeName=n State=CLOUD SuspendTime=60\nPartitionName=p Exclusive=NONE SuspendTime=NONE",
      folder);
  EXPECT_EQ(config.keys.front().support, KeySupport::kUnsupported);
  EXPECT_TRUE(config.cluster.devices.lines.at(0).detects);
  const GresLine& exception = config.cluster.devices.lines.back();
  EXPECT_TRUE(exception.nodes == "n" && exception.name.empty() && !exception.detects);
}

// Calls `check` with both orders of the two, and with the winner on a DEFAULT line.
template <class Check>
void in_any_order(std::string_view kind, std::string_view loser, std::string_view winner,
                  Check check) {
  if (kind.empty()) {
    check(loaded(format("{}\n{}", loser, winner)).cluster);
    return check(loaded(format("{}\n{}", winner, loser)).cluster);
  }
  check(loaded(format("{}=x {} {}", kind, loser, winner)).cluster);
  check(loaded(format("{}=x {} {}", kind, winner, loser)).cluster);
  check(loaded(format("{0}=DEFAULT {1}\n{0}=x {2}", kind, winner, loser)).cluster);
}

TEST(RivalKeys, OfNodes) {
  in_any_order("NodeName", "Procs=8", "CPUs=16",
               [](const ClusterConfig& cluster) { EXPECT_EQ(cluster.nodes[0].cpus, 16U); });
  in_any_order("NodeName", "Sockets=4", "SocketsPerBoard=2",
               [](const ClusterConfig& cluster) { EXPECT_EQ(cluster.nodes[0].sockets, 2U); });
  const auto nodes =
      loaded("NodeName=DEFAULT Feature=a\nNodeName=x Features=b\nNodeName=y Feature=c Features=d")
          .cluster.nodes;
  EXPECT_EQ(nodes[0].features.at(0) + nodes[1].features.at(0), "bc");
  const KeyUse lost = loaded("NodeName=x CPUs=16 Procs=8").keys.back();
  EXPECT_TRUE(lost.key == "Procs" && lost.support == KeySupport::kUnsupported);
}

TEST(RivalKeys, OfPartitions) {
  const auto holds = [](std::string_view loser, std::string_view winner,
                        bool (*test)(const Partition&)) {
    in_any_order("PartitionName", loser, winner, [&](const ClusterConfig& cluster) {
      EXPECT_TRUE(test(cluster.partitions[0])) << loser;
    });
  };
  holds("Shared=EXCLUSIVE", "OverSubscribe=NO", [](const Partition& it) { return !it.exclusive; });
  holds("OverSubscribe=NO", "Exclusive=NODE", [](const Partition& it) { return it.exclusive; });
  holds("ExclusiveUser=NO", "Exclusive=USER",
        [](const Partition& it) { return it.exclusive_to_user; });
  holds("PriorityTier=2", "Priority=5", [](const Partition& it) { return it.priority_tier == 5; });
  holds("DefMemPerCPU=2", "DefMemPerNode=5", [](const Partition& it) {
    return it.memory.default_per_node_mb == 5U && !it.memory.default_per_cpu_mb;
  });
}

TEST(RivalKeys, OfTheCluster) {
  in_any_order("", "MaxMemPerCPU=2", "MaxMemPerNode=5",
               [](const ClusterConfig& cluster) { EXPECT_EQ(cluster.memory.max_per_node_mb, 5U); });
  in_any_order("", "MaxMemPerCPU=2", "MaxMemPerNode=UNLIMITED",
               [](const ClusterConfig& cluster) { EXPECT_EQ(cluster.memory.max_per_cpu_mb, 2U); });
  in_any_order("", "PrologEpilogTimeout=9", "PrologTimeout=5", [](const ClusterConfig& cluster) {
    EXPECT_TRUE(cluster.scripts.prolog_seconds == 5 && cluster.scripts.epilog_seconds == 9);
  });
  in_any_order("", "PropagateResourceLimits=ALL", "PropagateResourceLimitsExcept=MEMLOCK",
               [](const ClusterConfig& cluster) {
                 EXPECT_EQ(cluster.containment.unpropagated_limits.size(), 1U);
               });
  const ScratchDirectory folder;
  folder.write("bulkhead.conf", "DefMemPerCPU=2");
  EXPECT_EQ(loaded("DefMemPerNode=5", folder).cluster.memory.default_per_cpu_mb, 2U);
}

TEST(PublicCopies, LoseEverySecretAndNothingElse) {
  const LoadedConfig config = loaded(
      "SlurmctldHost=b # needs no password\n"
      "#PostgresConnection=\"password=sesame\"\n"
      "KillWait=7 AccountingStoragePass = sesame\r"
      "JobCompPass=\\\nsesame\n"
      "PostgresConnection=\"host=db password=sesame\"\n"
      "JobCompLoc=https://elastic:sesame@search/jobs\n"
      "JobCompParams=sasl.password=sesame\n"
      "NodeName=n Features=bypass=1 Reason=\"password=expired\"\n"
      "TaskProlog=/etc/check-password\n");
  EXPECT_EQ(config.copies.at(0).text,
            "SlurmctldHost=b\nKillWait=7\nNodeName=n Features=bypass=1 Reason=password=expired\n"
            "TaskProlog=/etc/check-password\n");
}

TEST(PublicCopies, ReadAsTheOriginalsDo) {
  EXPECT_TRUE(rc::check([] {
    std::string reason;
    for (int count = *rc::gen::inRange(0, 6); count > 0; --count)
      reason += *rc::gen::element("a", " ", "#", "\\", "=", "\t", "\u201C", "Include");
    const ScratchDirectory folder, elsewhere, fetched;
    folder.write("nodes", format("NodeName=a Reason=\"{}\" CPUs=2", reason));
    elsewhere.write("nodes", "NodeName=b");
    const auto original = load_config(folder.write(
        "site.conf", format("Include nodes\ninclude \"{}\"", elsewhere.path("nodes"))));
    RC_PRE(original.has_value());
    for (const auto& [name, text] : original->copies) fetched.write(name, text);
    const auto nodes = load_config(fetched.path("slurm.conf")).value().cluster.nodes;
    RC_ASSERT(nodes.size() == 2U && nodes[0].cpus == 2U);
    RC_ASSERT(nodes[0].reason == original->cluster.nodes[0].reason);
  }));
}

}  // namespace
}  // namespace bulkhead
