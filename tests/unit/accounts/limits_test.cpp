#include <array>

#include "site.h"

namespace bulkhead::control {
namespace {

struct Limits : testing::Test, Site {
  Limits() {
    run({"add qos q,p", "add account top qos=normal,q", "add account lab parent=top",
         "add user ann,bob account=lab"});
  }
};

// The reasons are those that Slurm gives a job of two CPUs, 100 MB, a GPU and five minutes.
TEST_F(Limits, EachHasSlurmsReason) {
  const std::array<const char*, 3> cases[] = {
      {"GrpJobs=0", "AssocGrpJobsLimit", "QOSGrpJobsLimit"},
      {"GrpCPUs=1", "AssocGrpCpuLimit", "QOSGrpCpuLimit"},
      {"GrpTRES=mem=1", "AssocGrpMemLimit", "QOSGrpMemLimit"},
      {"GrpTRES=gres/gpu=0", "AssocGrpGRES", "QOSGrpGRES"},
      {"GrpTRESRunMins=cpu=9", "AssocGrpCPURunMinutesLimit", "QOSGrpCPURunMinutesLimit"},
      {"GrpTRESRunMins=cpu=10", "", ""},
      {"GrpTRESMins=cpu=1", "", ""},
      {"MaxJobs=0", "AssocMaxJobsLimit", "QOSMaxJobsPerUserLimit"},
      {"MaxTRES=cpu=1", "AssocMaxCpuPerJobLimit", "QOSMaxCpuPerJobLimit"},
      {"MaxTRES=cpu=2", "", ""},
      {"MaxTRES=mem=1", "AssocMaxMemPerJob", "QOSMaxMemoryPerJob"},
      {"MaxTRES=billing=1", "AssocMaxBillingPerJob", "QOSMaxBillingPerJob"},
      {"MaxNodes=0", "AssocMaxNodePerJobLimit", "QOSMaxNodePerJobLimit"},
      {"MaxTRESPerNode=cpu=1", "AssocMaxCpuPerNode", "QOSMaxCpuPerNode"},
      {"MaxTRESMins=cpu=1", "AssocMaxCpuMinutesPerJobLimit", "QOSMaxCpuMinutesPerJobLimit"},
      {"MaxWall=4", "AssocMaxWallDurationPerJobLimit", "QOSMaxWallDurationPerJobLimit"},
      {"MaxTRESPU=cpu=1", nullptr, "QOSMaxCpuPerUserLimit"},
      {"MaxTRESPA=cpu=1", nullptr, "MaxCpuPerAccount"},
      {"MaxJobsPA=0", nullptr, "MaxJobsPerAccount"},
      {"MinTRES=cpu=3", nullptr, "QOSMinCpuNotSatisfied"},
  };
  for (const auto& [limit, of_account, of_qos] : cases) {
    Site site;
    site.run({format("add qos q {}", limit), "add user ann account=root qos=normal,q"});
    JobSpec job = site.spec("ann", "root", "q", 2, 5);
    job.resources.memory_per_node_mb = 100;
    job.resources.gres = {{"gpu"}};
    EXPECT_EQ(site.objection(job), of_qos) << limit;
    EXPECT_EQ(site.refusal(job), "") << limit;
    const std::string refused = site.attempt(format("modify cluster test set {}", limit));
    EXPECT_EQ(refused.empty(), of_account != nullptr) << limit;
    job.qos = "normal";
    EXPECT_EQ(site.objection(job), of_account != nullptr ? of_account : "") << limit;
  }
}

TEST_F(Limits, AGroupLimitIsSharedAndAMaximumIsEachUsersOwn) {
  run({"modify account top set GrpTRES=cpu=3 MaxJobs=1"});
  const Job first = start(spec("ann", "lab", "", 2));
  EXPECT_EQ(objection(spec("ann", "lab")), "AssocMaxJobsLimit");
  EXPECT_EQ(objection(spec("bob", "lab")), "");
  const JobSpec wide = spec("bob", "lab", "", 2);
  EXPECT_EQ(objection(wide), "AssocGrpCpuLimit");
  EXPECT_EQ(accounts->explain_objection(wide, main(), requested_tres(wide.resources)),
            "The account top has GrpTRES=cpu=3; other jobs take 2 of that; this asks for 2.");
  stop(first);
  EXPECT_EQ(objection(wide), "");
}

TEST_F(Limits, ThePartitionsQosComesFirstAndTheAssociationLast) {
  const JobSpec job = spec("ann", "lab", "q", 4);
  run({"modify user ann set MaxTRES=cpu=1", "modify qos q set MaxTRES=cpu=4",
       "modify qos p set MaxTRES=cpu=2"});
  EXPECT_EQ(objection(job), "");
  main().qos = "p";
  EXPECT_EQ(objection(job), "QOSMaxCpuPerJobLimit");
  run({"modify qos q set Flags=OverPartQOS"});
  EXPECT_EQ(objection(job), "");
  run({"modify qos q,p set MaxTRES=cpu=-1,node=1"});
  EXPECT_EQ(objection(job), "AssocMaxCpuPerJobLimit");
  run({"modify qos q set LimitFactor=4"});
  EXPECT_EQ(objection(job), "");
}

TEST_F(Limits, DenyOnLimitRefusesOnlyWhatCouldNeverStart) {
  run({"modify qos q set Flags=DenyOnLimit GrpTRES=cpu=4 GrpTRESMins=cpu=100 MaxWall=60"});
  start(spec("bob", "lab", "q", 4));
  EXPECT_EQ(refusal(spec("ann", "lab", "q", 4)), "");
  EXPECT_EQ(refusal(spec("ann", "lab", "q", 5)), "QOSGrpCpuLimit");
  EXPECT_EQ(refusal(spec("ann", "lab", "q", 4, 26)), "QOSGrpCPUMinutesLimit");
  EXPECT_EQ(accounts->most_minutes(spec("ann", "lab", "q", 4), main()), 25U);
  EXPECT_EQ(accounts->most_minutes(spec("ann", "lab", "q", 1), main()), 60U);
}

TEST_F(Limits, CountsFollowTheTreeAsItChanges) {
  const JobSpec job = spec("ann", "lab");
  accounts->count_live(job, 3);
  run({"add account other GrpSubmitJobs=4", "modify account lab set parent=other"});
  EXPECT_EQ(refusal(job, 1), "");
  EXPECT_EQ(refusal(job, 2), "AssocGrpSubmitJobsLimit");
  run({"modify account other set GrpSubmitJobs=1"});
  EXPECT_EQ(refusal(job, 0), "");
  accounts->count_live(job, -3);
  EXPECT_EQ(refusal(job, 1), "");
}

TEST_F(Limits, ABudgetStopsLaterJobsUntilItDecays) {
  config.priority.half_life_seconds = 3600;
  run({"modify account lab set GrpTRESMins=cpu=15"});
  const JobSpec job = spec("ann", "lab", "", 2);
  config.enforcement.safe = true;
  EXPECT_EQ(objection(job), "AssocGrpCPUMinutesLimit");
  config.enforcement.safe = false;
  const Job first = start(job);
  now += 600;
  stop(first);
  accounts->count_live(job, 1);
  EXPECT_EQ(objection(job), "AssocGrpCPUMinutesLimit");
  pass(3600);
  EXPECT_EQ(objection(job), "");
}

TEST_F(Limits, AJobNeedsAnAssociationAndItsQos) {
  const auto identify = [&](JobSpec job) {
    const Decision<> decision = accounts->identify(job, {job.user, job.user == "owner"}, main());
    return decision ? job.account + " " + job.qos : decision.error().message.text.substr(0, 11);
  };
  run({"add user cat account=lab partition=short", "modify user bob set DefaultQOS=q"});
  EXPECT_EQ(identify({.user = "ann"}), "lab normal");
  EXPECT_EQ(identify({.user = "bob", .account = "LAB"}), "lab q");
  EXPECT_EQ(identify({.user = "owner"}), "root normal");
  EXPECT_EQ(identify({.user = "cat"}), "Invalid acc");
  EXPECT_EQ(identify({.user = "ann", .account = "top"}), "Invalid acc");
  EXPECT_EQ(identify({.user = "ann", .qos = "p"}), "Invalid qos");
  config.enforcement = {};
  EXPECT_EQ(identify({.user = "dan", .account = "Any", .qos = "Thing"}), "any Thing");
}

TEST_F(Limits, AWaitingJobLosesWhatIsTakenAway) {
  const JobSpec of_ann = spec("ann", "lab", "q");
  const JobSpec of_bob = spec("bob", "lab");
  EXPECT_FALSE(accounts->is_orphaned(of_ann) || accounts->is_orphaned(of_bob));
  run({"modify user ann set qos-=q", "delete user bob"});
  EXPECT_EQ(objection(of_ann), "InvalidQOS");
  EXPECT_EQ(objection(of_bob), "InvalidAccount");
  EXPECT_TRUE(accounts->is_orphaned(of_bob));
}

TEST(PlainCluster, StoresNothingAndNeverWakes) {
  Site site;
  site.config = {.partitions = {{.name = "main"}}};
  site.restart();
  const Job job = site.start(site.spec("root", ""));
  EXPECT_EQ(job.spec->account, "");
  EXPECT_FALSE(site.accounts->next_period());
  site.pass(1000);
  site.stop(job);
  EXPECT_TRUE(site.accounts->take_changes().empty());
}

}  // namespace
}  // namespace bulkhead::control
