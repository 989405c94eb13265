#include "config/load.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <sys/resource.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "scratch_directory.h"

namespace bulkhead {
namespace {

class Config : public testing::Test {
 protected:
  Result<LoadedConfig> try_load(std::string_view text) {
    return load_config(folder.write("slurm.conf", text));
  }

  LoadedConfig load(std::string_view text) {
    auto config = try_load(text);
    if (!config) throw std::runtime_error(config.error().message);
    return std::move(*config);
  }

  // Without the folder's path.
  std::string error_in(std::string_view text) {
    const auto config = try_load(text);
    return config ? "none" : config.error().message.substr(folder.path("").size());
  }

  KeySupport support_of_last(std::string_view text) { return load(text).keys.back().support; }

  ScratchDirectory folder;
};

std::string setting(const ClusterConfig& cluster, std::string_view key) {
  for (const Setting& entry : cluster.settings) {
    if (entry.key == key) return entry.value;
  }
  return "absent";
}

TEST_F(Config, ControllersAreReadInBothSpellings) {
  const auto controllers = [&](std::string_view text) {
    std::vector<std::string> all;
    for (const auto& [name, address] : load(text).cluster.membership.controllers)
      all.push_back(name + "@" + address);
    return join(all, " ");
  };
  EXPECT_EQ(controllers("SlurmctldHost=a(10.0.0.1)\nSlurmctldHost=b"), "a@10.0.0.1 b@b");
  EXPECT_EQ(controllers("BackupAddr=10.0.0.2\nBackupController=b\nControlMachine=a"),
            "a@a b@10.0.0.2");
  EXPECT_EQ(controllers("ClusterName=a"), "");
  EXPECT_EQ(error_in("SlurmctldHost=a("),
            "slurm.conf:1: SlurmctldHost=a(: expected HOST or HOST(ADDRESS)");
  EXPECT_EQ(load("SlurmctldPort=7000-7003").cluster.membership.controller_port, 7000U);
}

TEST_F(Config, EachNodeGetsItsAddressAndPort) {
  const auto nodes =
      load("NodeName=n[1-2] NodeHostname=big NodeAddr=10.0.0.[9-10] Port=7001-7002").cluster.nodes;
  EXPECT_EQ(nodes[1].host, "big");
  EXPECT_EQ(nodes[1].address, "10.0.0.10");
  EXPECT_EQ(nodes[1].port, 7002U);
  EXPECT_EQ(error_in("NodeName=n[1-3] NodeAddr=a,b"),
            "slurm.conf:1: NodeAddr has 2 entries for 3 nodes");
}

TEST_F(Config, NoSettingShowsTheDatabasesPassword) {
  for (const Setting& shown :
       load("SlurmctldHost=a\nPostgresConnection=\"host=db password=sesame\"").cluster.settings)
    EXPECT_EQ(shown.value.find("sesame"), std::string::npos) << shown.key;
}

TEST_F(Config, SettingsShowWhatIsInForce) {
  const auto cluster = load(
                           "ProctrackType=proctrack/pgid\nTreeWidth=50\nSwitchType=switch/cray\n"
                           "SchedulerParameters=defer,bf_min_age_reserve=5\nDisableRootJobs=1")
                           .cluster;
  EXPECT_EQ(setting(cluster, "ProctrackType"), "proctrack/cgroup");
  EXPECT_EQ(setting(cluster, "TreeWidth"), "50");
  EXPECT_EQ(setting(cluster, "SwitchType"), "(null)");
  EXPECT_EQ(setting(cluster, "SchedulerParameters"), "defer");
  EXPECT_EQ(setting(cluster, "DisableRootJobs"), "yes");
}

TEST_F(Config, NodesTakeTheDefaultsBeforeThem) {
  const auto nodes = load(
                         "NodeName=DEFAULT Sockets=2 CoresPerSocket=4 RealMemory=1000 Feature=a,b\n"
                         "NodeName=n[1-2] ThreadsPerCore=2 Gres=gpu:big:2,disk:1K\n"
                         "NodeName=DEFAULT RealMemory=2000\n"
                         "NodeName=m Procs=8 ThreadsPerCore=2 MemSpecLimit=100\n"
                         "DownNodes=n2 Reason=\"fan # 2\"\n")
                         .cluster.nodes;
  ASSERT_EQ(nodes.size(), 3U);
  EXPECT_EQ(nodes[0].cpus, 16U);
  EXPECT_EQ(nodes[0].gres, (std::vector<Counted>{{"gpu", "big", 2}, {"disk", "", 1024}}));
  EXPECT_FALSE(nodes[0].starts_drained);
  EXPECT_TRUE(nodes[1].starts_drained);
  EXPECT_EQ(nodes[1].reason, "fan # 2");
  EXPECT_EQ(nodes[2].cpus, 8U);
  EXPECT_EQ(nodes[2].memory_mb, 2000U);
  EXPECT_EQ(nodes[2].system_memory_mb, 100U);
  EXPECT_EQ(nodes[2].features.size(), 2U);
}

TEST_F(Config, ReportsACpuCountThatFitsNoTopology) {
  const LoadedConfig config = load("NodeName=n CPUs=5 Sockets=2 CoresPerSocket=4");
  EXPECT_EQ(config.cluster.nodes[0].cpus, 8U);
  EXPECT_EQ(config.keys.back().support, KeySupport::kUnsupported);
}

TEST_F(Config, PartitionsFindTheirNodes) {
  const auto partitions = load(
                              "PartitionName=DEFAULT MaxTime=1-0 Shared=EXCLUSIVE\n"
                              "PartitionName=all Nodes=ALL Default=YES Priority=5\n"
                              "PartitionName=some Nodes=fast,a1,b2 Default=YES OverSubscribe=NO\n"
                              "PartitionName=empty Nodes= Hidden=YES\n"
                              "NodeName=a[1-2]\nNodeName=b[1-2] Features=ib\n"
                              "NodeSet=fast Feature=ib\n")
                              .cluster.partitions;
  ASSERT_EQ(partitions.size(), 3U);
  EXPECT_EQ(fold_hostlist(partitions[0].nodes), "a[1-2],b[1-2]");
  EXPECT_EQ(partitions[0].priority_tier, 5U);
  EXPECT_TRUE(partitions[0].exclusive && !partitions[0].is_default);
  EXPECT_EQ(fold_hostlist(partitions[1].nodes), "a1,b[1-2]");
  EXPECT_EQ(partitions[1].max_minutes, 1440U);
  EXPECT_TRUE(partitions[1].is_default && !partitions[1].exclusive);
  EXPECT_TRUE(partitions[2].nodes.empty() && partitions[2].hidden);
}

TEST_F(Config, ReadsIncludesAndContinuedLines) {
  folder.write("lab.nodes", "NodeName=a,\\\nb \\ # two\n  CPUs=4\n");
  const auto cluster = load("ClusterName=Lab\ninclude %c.nodes\nLicenses=x:2,y*3,z").cluster;
  ASSERT_EQ(cluster.nodes.size(), 2U);
  EXPECT_EQ(cluster.nodes[1].cpus, 4U);
  EXPECT_EQ(to_string(cluster.licenses), "x:2,y:3,z:1");
}

TEST_F(Config, SpellingOfAFileDoesNotMatter) {
  EXPECT_TRUE(rc::check([&] {
    const auto pair = [](const char* key, const char* value) {
      return format("{}{}{}", *rc::gen::element<std::string>(key, to_lower(key), to_upper(key)),
                    *rc::gen::element("=", " = ", "=\t"),
                    *rc::gen::element<std::string>(value, format("\"{}\"", value)));
    };
    const char* end = *rc::gen::element("\n", "\r\n", " # note\r\n\r\n", "\t\n", "\r");
    const char* gap = *rc::gen::element(" ", "\t", " \\\n", " \\\r\n  ");
    const auto cluster = load(*rc::gen::element("", "\uFEFF") + pair("KillWait", "7") + end +
                              pair("NodeName", "n[1-3]") + gap + pair("CPUs", "2") + end)
                             .cluster;
    RC_ASSERT(cluster.containment.kill_wait_seconds == 7U);
    RC_ASSERT(cluster.nodes.size() == 3U && cluster.nodes[2].cpus == 2U);
  }));
}

TEST_F(Config, EveryErrorHasAPlace) {
  EXPECT_TRUE(rc::check([&] {
    std::string text;
    for (int count = *rc::gen::inRange(1, 12); count > 0; --count) {
      text += *rc::gen::element("NodeName=", "PartitionName=", " Nodes=", " CPUs=", "n", "[1-2]",
                                "0", "=", "\"", "\\", "\n", "#", " ", "Include ", "[");
    }
    const std::string error = error_in(text);
    RC_ASSERT(error == "none" || error.starts_with("slurm.conf:"));
  }));
}

TEST_F(Config, ErrorsNameThePlaceAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"\nKilWait=3", "slurm.conf:2: unknown key KilWait; did you mean KillWait?"},
      {"KillWait=soon", "slurm.conf:1: KillWait=soon: expected a whole number"},
      {"ConstrainCores=yes", "slurm.conf:1: ConstrainCores belongs in cgroup.conf"},
      {"NodeName=a\nCPUs=2", "slurm.conf:2: CPUs belongs on a NodeName line"},
      {"NodeName=a\nNodeName=a", "slurm.conf:2: the node a is defined twice"},
      {"NodeName=../a", "slurm.conf:1: \"../a\" cannot be the name of a node"},
      {"NodeName=n[1-9999999999]", "slurm.conf:1: invalid host list"},
      {"PartitionName=p Nodes=x", "slurm.conf:1: no NodeName or NodeSet line defines \"x\""},
      {"ClusterName={{ name }}", "slurm.conf:1: \"ClusterName={{ name }}\" is from a template"},
      {"Include slurm.conf", "slurm.conf:1: includes are nested more than 16 deep"},
      {"Include missing.conf", "slurm.conf:1: cannot"},
  };
  for (const auto& [text, start] : cases)
    EXPECT_TRUE(error_in(text).starts_with(start)) << error_in(text);
}

TEST_F(Config, SupportIsDecidedByTheValue) {
  EXPECT_EQ(support_of_last("PreemptMode=OFF"), KeySupport::kHonoured);
  EXPECT_EQ(support_of_last("PreemptMode=GANG"), KeySupport::kUnsupported);
  EXPECT_EQ(support_of_last("SlurmdPidFile=/run/x"), KeySupport::kNotNeeded);
  EXPECT_EQ(support_of_last("SchedulerParameters=kill_invalid_depend"), KeySupport::kHonoured);
  EXPECT_EQ(support_of_last("SchedulerParameters=bf_window=60"), KeySupport::kNotNeeded);
  EXPECT_EQ(support_of_last("SchedulerParameters=bf_window=60,x"), KeySupport::kUnsupported);
  folder.write("gres.conf", "Name=gpu File=/dev/nvidia0 Links=-1");
  EXPECT_EQ(support_of_last(""), KeySupport::kUnsupported);
}

TEST_F(Config, UnsupportedRestrictionsMustBeWaived) {
  const LoadedConfig config =
      load("NodeName=n\nJobSubmitPlugins=pbs\nAccountingStorageEnforce=wckeys");
  const std::string message = check_startable(config, {"AccountingStorageEnforce"}).error().message;
  EXPECT_NE(message.find("slurm.conf:2"), message.npos);
  EXPECT_TRUE(message.ends_with("add --waive JobSubmitPlugins")) << message;
  EXPECT_TRUE(check_startable(config, {"accountingstorageenforce", "JobSubmitPlugins"}));
  EXPECT_TRUE(check_startable(load("NodeName=n\nAccountingStorageEnforce=limits,qos"), {}));
  EXPECT_FALSE(check_startable(load("NodeName=n\nJobSubmitPlugins=lua"), {}));
  folder.write("job_submit.lua", "");
  EXPECT_TRUE(check_startable(load("NodeName=n\nJobSubmitPlugins=lua"), {}));
  EXPECT_FALSE(check_startable(load(""), {}));
}

TEST_F(Config, MemoryFollowsTheSelectParameters) {
  ClusterConfig cluster = load("").cluster;
  EXPECT_TRUE(cluster.reserves_memory && cluster.containment.constrain_memory);
  EXPECT_TRUE(cluster.whole_cores);
  EXPECT_EQ(cluster.memory.default_per_node_mb, 0U);
  EXPECT_FALSE(load("DefMemPerNode=NONE").cluster.memory.default_per_node_mb);

  cluster = load("SelectTypeParameters=CR_Core").cluster;
  EXPECT_TRUE(cluster.whole_cores);
  EXPECT_FALSE(cluster.reserves_memory || cluster.containment.constrain_memory);

  cluster =
      load("SelectTypeParameters=CR_CPU_Memory\nDefMemPerCPU=0\nMaxMemPerNode=UNLIMITED").cluster;
  EXPECT_EQ(cluster.memory.default_per_node_mb, 0U);
  EXPECT_FALSE(cluster.memory.default_per_cpu_mb || cluster.memory.max_per_node_mb);
}

TEST_F(Config, CgroupConfHasTheLastWordOnConstraints) {
  const char* text = "SelectTypeParameters=CR_Core\nJobAcctGatherParams=OverMemoryKill";
  EXPECT_TRUE(load(text).cluster.containment.constrain_memory);

  folder.write("cgroup.conf", "ConstrainRAMSpace=no");
  ContainmentPolicy policy = load(text).cluster.containment;
  EXPECT_FALSE(policy.constrain_memory || policy.constrain_swap);

  folder.write("cgroup.conf", "ConstrainRAMSpace=no\nConstrainSwapSpace=yes\nAllowedRAMSpace=97.5");
  policy = load(text).cluster.containment;
  EXPECT_TRUE(policy.constrain_swap);
  EXPECT_EQ(policy.allowed_ram_percent, 97.5);
}

TEST_F(Config, BulkheadConfAddsToSlurmConf) {
  folder.write("bulkhead.conf", "Guard=warn\nPartitionName=p HostIPC=YES");
  const auto cluster =
      load("NodeName=n\nPartitionName=p Nodes=n\nPropagateResourceLimitsExcept=MEMLOCK").cluster;
  EXPECT_EQ(cluster.containment.guard, GuardMode::kWarn);
  EXPECT_EQ(cluster.containment.unpropagated_limits, std::vector<uint32_t>{RLIMIT_MEMLOCK});
  ASSERT_EQ(cluster.partitions.size(), 1U);
  EXPECT_TRUE(cluster.partitions[0].host_ipc);
  EXPECT_EQ(cluster.partitions[0].nodes.size(), 1U);
}

TEST_F(Config, ListsTheSettingsInForce) {
  const auto cluster =
      load("DefMemPerCPU=100\nSelectType=select/linear\nSchedulerType=sched/backfill").cluster;
  EXPECT_EQ(setting(cluster, "DefMemPerCPU"), "100");
  EXPECT_EQ(setting(cluster, "MaxArraySize"), "1001");
  EXPECT_EQ(setting(cluster, "SelectType"), "select/linear");
  EXPECT_EQ(setting(cluster, "SchedulerType"), "sched/backfill");
}

TEST_F(Config, WeightsTurnMultifactorPriorityOn) {
  EXPECT_FALSE(load("PriorityWeightAge=0").cluster.priority.multifactor);
  EXPECT_FALSE(
      load("PriorityType=priority/basic\nPriorityWeightAge=1").cluster.priority.multifactor);
  const auto cluster = load(
                           "PriorityWeightTRES=CPU=10,GRES/gpu=-1000\nPriorityDecayHalfLife=0-4\n"
                           "PriorityCalcPeriod=0:05\nPriorityUsageResetPeriod=weekly\n"
                           "PriorityFlags=FAIR_TREE,MAX_TRES,NO_NORMAL_QOS")
                           .cluster;
  EXPECT_EQ(setting(cluster, "PriorityType"), "priority/multifactor");
  EXPECT_EQ(setting(cluster, "PriorityWeightTRES"), "cpu=10,gres/gpu=-1000");
  EXPECT_EQ(setting(cluster, "PriorityFlags"), "FAIR_TREE,MAX_TRES,NO_NORMAL_QOS");
  EXPECT_EQ(cluster.priority.half_life_seconds, 4 * 3600U);
  EXPECT_EQ(cluster.priority.period_seconds, 5U);
  EXPECT_EQ(cluster.priority.usage_reset, UsageReset::kWeekly);
}

TEST_F(Config, ReadsBackfillAndPreemption) {
  EXPECT_EQ(load("SchedulerType=sched/builtin").cluster.backfill.kind, BackfillKind::kNone);
  const LoadedConfig config = load(
      "BackfillPolicy=predictive\nSchedulerType=sched/backfill\n"
      "SchedulerParameters=max_job_bf=7,bf_max_job_user=2,defer,nohold_on_prolog_fail\n"
      "PreemptType=preempt/qos\nPreemptMode=SUSPEND,GANG\nPreemptExemptTime=1:30");
  for (const KeyUse& use : config.keys) EXPECT_EQ(use.support, KeySupport::kHonoured) << use.key;
  EXPECT_EQ(config.cluster.backfill.kind, BackfillKind::kPredictive);
  EXPECT_EQ(setting(config.cluster, "SchedulerParameters"),
            "max_job_bf=7,bf_max_job_user=2,defer,nohold_on_prolog_fail");
  EXPECT_EQ(config.cluster.preemption.by, PreemptBy::kQos);
  EXPECT_EQ(config.cluster.preemption.mode, PreemptMode::kSuspend);
  EXPECT_EQ(config.cluster.preemption.exempt_seconds, 90U);
}

TEST_F(Config, FlagsImplyWhatTheyNeed) {
  EXPECT_EQ(setting(load("AccountingStorageEnforce=safe").cluster, "AccountingStorageEnforce"),
            "associations,limits,safe");
  EXPECT_EQ(setting(load("AccountingStorageEnforce=qos").cluster, "AccountingStorageEnforce"),
            "associations,qos");
  EXPECT_TRUE(load("SelectTypeParameters=CR_Socket_Memory").cluster.whole_cores);
}

TEST_F(Config, ReadsThePoliciesOfPartitions) {
  const auto partitions =
      load(
          "PartitionName=a OverSubscribe=FORCE Priority=3 AllowAccounts=Lab,x "
          "TRESBillingWeights=\"CPU=1,Mem=0.25G\" PreemptMode=OFF AllocNodes=l[1-2]\n"
          "PartitionName=b Shared=YES:2 DisableRootJobs=NO AllowQos=ALL Exclusive=USER\n"
          "DisableRootJobs=YES")
          .cluster.partitions;
  const Partition& a = partitions.at(0);
  const Partition& b = partitions.at(1);
  EXPECT_TRUE(a.forces_oversubscription && a.jobs_per_cpu == 4 && a.refuses_root);
  EXPECT_TRUE(!b.forces_oversubscription && b.jobs_per_cpu == 2 && !b.refuses_root);
  EXPECT_TRUE(a.priority_tier == 3 && a.job_factor == 3);
  EXPECT_EQ(join(a.allowed_accounts, " "), "lab x");
  EXPECT_EQ(join(a.submit_hosts, " "), "l1 l2");
  EXPECT_EQ(a.billing_weights.at(1).weight * 1024, 0.25);
  EXPECT_EQ(a.preempt_mode, PreemptMode::kOff);
  EXPECT_TRUE(!b.preempt_mode && b.allowed_qos.empty() && b.exclusive_to_user);
}

TEST_F(Config, NamesProgramsThatNeedNotExist) {
  const auto cluster = load(
                           "Prolog=/no/a\nProlog=/no/b*\nMailProg=/no/mail\nPrologEpilogTimeout=9\n"
                           "RequeueExit=1-3,18\nPurgeJobAfter=2days")
                           .cluster;
  EXPECT_EQ(setting(cluster, "Prolog[1]"), "/no/b*");
  EXPECT_EQ(setting(cluster, "MailProg"), "/no/mail");
  EXPECT_EQ(cluster.scripts.epilog_seconds, 9U);
  EXPECT_EQ(cluster.requeue_exit_codes, (std::vector<uint32_t>{1, 2, 3, 18}));
  EXPECT_EQ(cluster.upkeep.purge_after_seconds, 2 * 86400);
}

TEST_F(Config, RefusesBadPolicies) {
  for (const char* text :
       {"PrivateData=jbos", "SchedulerParameters=bf_max_job_test=0", "PreemptMode=CANCEL,REQUEUE",
        "PriorityWeightTRES=cpus=1", "PriorityWeightTRES=cpu=nan", "PriorityCalcPeriod=0",
        "PriorityMaxAge=UNLIMITED", "RequeueExit=256", "PartitionName=p Shared=YES:0",
        "PurgeJobAfter=1y"}) {
    EXPECT_TRUE(error_in(text).starts_with("slurm.conf:1: ")) << text;
  }
}

}  // namespace
}  // namespace bulkhead
