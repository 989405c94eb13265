// The keys of slurm.conf, current and dropped, that change nothing here.
#include "config/keys.h"

namespace bulkhead::inline config {
namespace {

constexpr KeyRow kReconfigurationFlags[] = {
    unsupported("KeepPartInfo KeepPartState",
                "a reconfiguration gives partitions the state and settings of the file"),
    not_needed("KeepPowerSaveSettings", "nodes are not powered up or down"),
};

constexpr KeyRow kPowerActionKeys[] = {
    unsupported("PowerAction Location Program", "nodes are not powered up or down"),
};

constexpr KeyRow kInertKeys[] = {
    not_needed("SlurmctldPidFile SlurmdPidFile SlurmdSpoolDir SlurmctldLogFile "
               "SlurmdLogFile SlurmSchedLogFile",
               "everything is kept in the state directory"),
    not_needed("SlurmdUser", "an agent runs as the user who starts it"),
    not_needed("SlurmdDebug SlurmctldSyslogDebug SlurmdSyslogDebug DebugFlags "
               "SlurmSchedLogLevel LogTimeFormat",
               "it tunes the logs of Slurm's daemons"),
    not_needed("SchedulerPort SrunPortRange CommunicationParameters TCPTimeout KeepAliveTime "
               "TreeWidth RoutePlugin MsgAggregationParams EioTimeout",
               "each agent keeps one connection to the controller, and srun opens no port"),
    not_needed("BatchStartTimeout InactiveLimit CompleteWait EpilogMsgTime",
               "a lost peer is noticed by its connection, and requests are retried"),
    not_needed("CredType CryptoType JobCredentialPrivateKey JobCredentialPublicCertificate "
               "HashPlugin SchedulerAuth",
               "the controller tells each node about its jobs over TLS"),
    not_needed("TLSType TLSParameters CertgenType CertgenParameters CertmgrType CertmgrParameters",
               "daemons always use TLS, and need no certificates"),
    not_needed("AccountingStorageType AccountingStorageHost AccountingStorageBackupHost "
               "AccountingStoragePort AccountingStorageUser AccountingStoragePass "
               "AccountingStorageLoc AccountingStorageParameters "
               "AccountingStoreJobComment DefaultStorageHost DefaultStorageLoc DefaultStoragePass "
               "DefaultStoragePort DefaultStorageType DefaultStorageUser MaxDBDMsgs",
               "the controller keeps the history in its own store"),
    not_needed(
        "JobAcctGatherType JobAcctGatherFrequency JobAcctType JobAcctFrequency JobAcctLogFile",
        "every job is metered"),
    unsupported("JobContainerType NamespaceType",
                "its own file is not read; PrivateTmp=YES gives each job a /tmp of its own",
                "none job_container/none namespace/none"),
    not_needed("SlurmctldHttpAuthParameters SlurmdHttpAuthParameters",
               "only bulkhead web speaks HTTP, and it goes by AuthAltParameters"),
    not_needed("ProctrackType",
               "every job runs in a compartment; cgroup.conf says what it constrains"),
    not_needed(
        "PluginDir LaunchType CoreSpecPlugin PrEpPlugins PrEpParameters DataParserParameters "
        "HttpParserType UrlParserType",
        "there are no plugins to load"),
    not_needed("TmpFS", "nodes have the disk space that is written for them"),
    not_needed("CacheGroups GroupUpdateForce GroupUpdateTime", "it tunes Slurm's cache of groups"),
    not_needed("MaxNodeCount", "it sizes Slurm's tables"),
    unsupported("MaxStepCount MaxTasksPerNode", "jobs are not held to this limit"),
    {"ReconfigFlags", flags_of<kReconfigurationFlags>},
    not_needed("SchedulerRootFilter Layouts PowerPlugin PowerParameters ChosLoc SlurmctldPlugstack "
               "SlurmdPlugstack CheckpointType JobCheckpointDir ExtSensorsType ExtSensorsFreq "
               "GetEnvTimeout",
               "Slurm has dropped it"),

    unsupported(
        "UnkillableStepProgram RebootProgram SlurmctldPrimaryOnProg SlurmctldPrimaryOffProg",
        "the program is never run"),

    unsupported("SwitchType SwitchParameters TopologyPlugin TopologyParam",
                "placement ignores the network",
                "none switch/none topology/none topology/default topology/flat"),

    unsupported("JobCompHost JobCompParams JobCompPass JobCompPort JobCompUser JobCompPassScript",
                "finished jobs go to a file or a script only", "none"),
    unsupported("AccountingStoreFlags AccountingStorageExternalHost",
                "what the history holds is not configurable", "job_comment"),
    unsupported(
        "AcctGatherEnergyType AcctGatherFilesystemType AcctGatherInterconnectType "
        "AcctGatherInfinibandType AcctGatherProfileType AcctGatherNodeFreq MetricsType "
        "MetricsAuthUsers MetricsParameters",
        "these figures are not gathered",
        "0 none acct_gather_energy/none acct_gather_filesystem/none "
        "acct_gather_interconnect/none acct_gather_infiniband/none acct_gather_profile/none"),
    unsupported(
        "ResumeProgram ResumeFailProgram ResumeRate ResumeTimeout SuspendProgram SuspendRate "
        "SuspendTime SuspendTimeout SuspendExcNodes SuspendExcParts SuspendExcStates",
        "nodes are not powered up or down", "infinite none -1"),
    unsupported("ResvOverRun", "jobs get no time beyond their reservation", "0"),
    unsupported("CpuFreqDef CpuFreqGovernors GpuFreqDef", "clock rates are left alone"),
    unsupported("BurstBufferType BurstBufferParameters", "there are no burst buffers"),
    unsupported("MCSPlugin MCSParameters", "jobs carry no security labels", "none mcs/none"),
    unsupported("CliFilterPlugins CliFilterParameters NodeFeaturesPlugins",
                "Slurm's plugins are not loaded"),
    unsupported("FederationParameters", "there are no federations"),
    unsupported("BcastExclude BcastParameters SbcastParameters", "sbcast has no site settings"),
    unsupported("ScronParameters X11Parameters", "there is no scrontab or X11 forwarding"),
    unsupported("SlurmstepdParameters LicenseParameters "
                "SerializerParameters",
                "none of these flags has an equivalent"),
    unsupported("SallocDefaultCommand",
                "LaunchParameters=use_interactive_step has taken its place"),
    unsupported("JobFileAppend", "output files are truncated, unless --open-mode says otherwise",
                "0"),
    unsupported("PropagatePrioProcess", "jobs do not take over the submitter's nice value", "0"),
    unsupported("MaxJobId", "job ids do not wrap around"),

    unsupported("TrackWCKey", "workload keys are recorded, but not checked", "no"),
    unsupported("UsePAM", "jobs are not started through PAM", "0 no"),
    unsupported("FrontendName", "there are no front ends"),
};

}  // namespace

std::span<const KeyRow> inert_cluster_keys() { return kInertKeys; }
std::span<const KeyRow> power_action_keys() { return kPowerActionKeys; }

}  // namespace bulkhead::inline config
