#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "control/accounts/vocabulary.h"
#include "site.h"

namespace bulkhead::control {
namespace {

struct Editing : testing::Test, Site {
  Editing() {
    run({"add qos high,low", "add account top MaxJobs=5 qos+=low", "add account lab parent=top",
         "add user ann,boss account=top", "add user bob account=lab",
         "add user op account=root AdminLevel=Operator", "add coordinator boss account=top"});
  }

  std::string qos_of(const std::string& user) {
    const auto reply = ask({command("list assoc user=" + user)});
    return join(std::get<Association>(reply->entries.at(0).body).qos, ",");
  }

  bool is_denied(std::string_view text, const std::string& user) {
    return mentions(attempt(text, user), "Access/permission denied");
  }

  size_t rows(std::string_view text, const std::string& user) {
    const auto reply = ask({command(text)}, user);
    return reply->entries.size() + reply->shares.size();
  }
};

TEST_F(Editing, AQosListIsInheritedAmendedOrReplaced) {
  run({"modify user bob set qos+=high qos-=normal"});
  EXPECT_EQ(qos_of("bob"), "high,low");
  run({"modify user bob set qos=high", "modify account top set qos-=low"});
  EXPECT_EQ(qos_of("bob"), "high");
  EXPECT_EQ(qos_of("ann"), "normal");
  run({"modify user bob set qos-=high"});
  EXPECT_EQ(qos_of("bob"), "");
  run({"modify user bob set qos="});
  EXPECT_EQ(qos_of("bob"), "normal");
}

TEST_F(Editing, AMistakeIsNamedAndChangesNothing) {
  const std::string before = dump();
  const std::pair<const char*, const char*> cases[] = {
      {"add account x,y parent=none", "Parent account 'none' doesn't exist"},
      {"add account x,a|b", "Invalid account name"},
      {"add account x cluster=none", "'none' doesn't exist"},
      {"delete cluster test", "its own controller"},
      {"modify user ann set maxjobs=1 colour=red", "Unknown option: colour=red"},
      {"modify user ann set maxjobs=many", "Invalid value for maxjobs (many)"},
      {"modify user ann set maxjobs=99999999999999999999", "Invalid value"},
      {"modify user ann set grptres=gres/none=1", "no TRES known by type gres/none"},
      {"modify user ann set qos+=none", "bad qos 'none'"},
      {"modify user ann set defaultqos=high", "don't have access to their default qos"},
      {"modify user ann set defaultaccount=lab", "aren't associated"},
      {"modify user colour=red set maxjobs=1", "Unknown condition"},
      {"modify account top set parent=lab", "cannot go under"},
      {"modify account root set parent=lab", "cannot go under"},
      {"modify qos high,low set preempt=high,low", "loop"},
      {"modify qos high set usagefactor=nan", "Invalid value"},
      {"delete account root", "not allowed"},
      {"delete user", "No conditions"},
      {"delete user name=", ""},
  };
  for (const auto& [text, error] : cases) {
    EXPECT_TRUE(mentions(attempt(text), error)) << text << ": " << attempt(text);
    EXPECT_EQ(dump(), before) << text;
  }
}

TEST_F(Editing, EachPersonChangesOnlyWhatIsTheirs) {
  for (const char* text :
       {"add account x", "add user ann account=lab", "modify user ann set maxjobs=1",
        "modify user ann set adminlevel=operator", "add coordinator ann account=top",
        "modify user bob set defaultaccount=lab", "delete user bob", "add qos x"}) {
    EXPECT_TRUE(is_denied(text, "ann")) << text;
  }
  for (const char* text :
       {"add account x", "modify account top set maxjobs=1", "modify user bob set maxjobs=6",
        "modify user bob set qos+=high", "add user x account=lab adminlevel=operator",
        "modify user bob set rawusage=0", "modify user bob set priority=9", "delete account top",
        "modify account lab set parent=root", "add user boss account=root", "delete user op"}) {
    EXPECT_TRUE(is_denied(text, "boss")) << text;
  }
  for (const char* text : {"add qos x", "modify user op set adminlevel=admin", "delete user root",
                           "modify user root set adminlevel=none"}) {
    EXPECT_TRUE(is_denied(text, "op")) << text;
  }
  for (const char* text : {"add account sub parent=lab", "add user ann account=sub maxjobs=5",
                           "modify account lab set qos=low", "delete user bob account=lab"}) {
    EXPECT_EQ(attempt(text, "boss"), "") << text;
  }
  EXPECT_EQ(attempt("modify user ann set defaultaccount=sub", "ann"), "");
  EXPECT_EQ(attempt("modify account top set maxjobs=50", "op"), "");
  EXPECT_EQ(join(accounts->coordinated_by("boss"), ","), "lab,sub,top");
}

TEST_F(Editing, PrivateDataLeavesEachTheirOwn) {
  EXPECT_EQ(rows("list user", "ann"), 5U);
  config.private_data = {.accounts = true, .usage = true, .users = true};
  EXPECT_EQ(rows("list user", "ann"), 1U);
  EXPECT_EQ(rows("list account", "ann"), 0U);
  EXPECT_EQ(rows("list assoc", "ann"), 1U);
  EXPECT_EQ(rows("shares assoc", "ann"), 1U);
  EXPECT_EQ(rows("list coordinator", "ann"), 0U);
  EXPECT_EQ(rows("list user", "boss"), 3U);
  EXPECT_EQ(rows("list account", "boss"), 2U);
  EXPECT_EQ(rows("list user", "op"), 5U);
}

TEST_F(Editing, WhatARunningJobUsesCannotBeDeleted) {
  const Job job = start(spec("bob", "lab"));
  for (const char* text :
       {"delete account top", "delete user bob", "delete user bob account=lab"}) {
    EXPECT_TRUE(mentions(attempt(text), "Job(s) active")) << text;
  }
  now += 10;
  stop(job);
  run({"delete account top"});
  restart();
  EXPECT_EQ(rows("list assoc", "root"), 3U);
  for (const auto& [key, entry] : stored) EXPECT_FALSE(key.starts_with("usage")) << key;
}

TEST_F(Editing, ARehearsalChangesNothingAndARetryChangesOnce) {
  AccountsRequest request{"key", {command("modify account top set maxjobs+=1")}, true};
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(accounts->answer({"root", true}, request, now)->changed);
    EXPECT_TRUE(mentions(dump(), i == 0 ? "MaxJobs=5" : "MaxJobs=6"));
    request.rehearsal = false;
  }
}

TEST_F(Editing, ARenamedUserKeepsTheirPlace) {
  const uint32_t id = share("lab", "bob").association.id;
  run({"modify user bob set newname=rob"});
  restart();
  EXPECT_EQ(share("lab", "rob").association.id, id);
  EXPECT_FALSE(mentions(dump(), "bob"));
}

TEST_F(Editing, AnotherClustersAssociationsAreKeptApart) {
  const std::string before = dump();
  run({"add cluster far MaxJobs=0", "add account lab,theirs cluster=far",
       "add user bob account=theirs cluster=far"});
  restart();
  EXPECT_EQ(dump(), before);
  EXPECT_EQ(objection(spec("bob", "")), "");
  const AccountsRequest of_far{.commands = {command("list assoc cluster=far")},
                               .with_other_clusters = true};
  EXPECT_EQ(accounts->answer({"root", true}, of_far, now)->entries.size(), 5);
  run({"delete cluster far"});
  restart();
  EXPECT_TRUE(accounts->answer({"root", true}, of_far, now)->entries.empty());
  EXPECT_EQ(dump(), before);
}

TEST_F(Editing, ACleanLoadDropsWhatTheFileLacksAndKeepsUsage) {
  const std::string text = dump();
  const Job job = start(spec("bob", "lab"));
  now += 10;
  stop(job);
  run({"add account extra", "modify user bob set maxjobs=1"});
  std::vector<AccountCommand> commands = *read_flat_file(text);
  commands.insert(commands.begin(), {.verb = AccountVerb::kClean});
  ASSERT_TRUE(ask(commands));
  restart();
  EXPECT_EQ(dump(), text);
  EXPECT_EQ(share("lab", "bob").raw_usage, 10);
}

TEST(FlatFile, ReadsWhatSlurmWrites) {
  const std::string lines[] = {
      "# a comment",
      "QOS - 'high':Description='a: b # c':Preempt='low':PreemptMode='suspend,gang':GraceTime=30",
      "QOS - 'low':MaxTRESPerUser=cpu=4,gres/gpu:a100=2:MaxWall=1:00:00:PreemptExemptTime=0:30",
      "Cluster - 'test':Fairshare=1:QOS='normal'",
      "Parent - 'root'",
      "Account - chem:Fairshare=2147483647:GrpCPUMins=60:QOS='+low'  # trailing",
      "User - 'ann':DefaultAccount='chem':Coordinator='chem':MaxWallDurationPerJob=1440",
      "Parent - 'chem'",
      "User - 'ann':Partition='short':DefaultQOS='low':MaxTRESPerJob=mem=2G:"};
  Site clean;
  Site windows;
  ASSERT_EQ(clean.load(join({std::begin(lines), std::end(lines)}, "\n")), "");
  ASSERT_EQ(windows.load("\xEF\xBB\xBF" + join({std::begin(lines), std::end(lines)}, "\r\n")), "");
  EXPECT_EQ(windows.dump(), clean.dump());
  for (const char* part :
       {"'a: b # c':GraceTime=30:Preempt='low':PreemptMode=suspend", "'cpu=4,gres/gpu:a100=2'",
        "MaxWallDurationPerJob=60:PreemptExemptTime='00:00:30'",
        "Fairshare=2147483647:GrpTRESMins=cpu=60:QOS='+low'",
        "Partition='short':DefaultAccount='chem':Coordinator='chem':DefaultQOS='low'"}) {
    EXPECT_TRUE(mentions(clean.dump(), part)) << part << "\n" << clean.dump();
  }
}

TEST(FlatFile, AnErrorNamesItsLineAndNothingIsLoaded) {
  Site site;
  const std::string before = site.dump();
  for (const char* line : {"Group - x", "User - 'x", "User - x:Fairshare", "User - x:QOS=none",
                           "User - x:DefaultAccount=none", "User - x:Coordinator=none", "User - ",
                           "Cluster - again", "Account - b:MaxJobs=x", "QOS - q:Flags=Relative"}) {
    EXPECT_TRUE(site.load(format("Cluster - test\nAccount - a\n{}\n", line)).starts_with("3: "))
        << line;
    EXPECT_EQ(site.dump(), before);
  }
  EXPECT_EQ(site.load("Cluster - other\nAccount - a"), "");
  EXPECT_EQ(site.dump(), before);
}

AccountTerm random_setting() {
  if (*rc::gen::arbitrary<bool>()) {
    const LimitName& name = limit_names()[*rc::gen::inRange<size_t>(0, limit_names().size())];
    const std::string tres = *rc::gen::element("cpu=", "mem=", "billing=", "gres/gpu=");
    return {full_spelling(name.spellings),
            (counts_tres(name.kind) && name.tres.empty() ? tres : "") +
                std::to_string(*rc::gen::inRange(-1, 5000))};
  }
  if (*rc::gen::inRange(0, 4) == 0) {
    return {*rc::gen::element("Description", "Comment"),
            *rc::gen::container<std::string>(rc::gen::elementOf(std::string("a :#'\"=,-1")))};
  }
  return read_term(*rc::gen::element(
      "qos+=b", "qos-=normal", "qos=a,b", "defaultqos=a", "fairshare=parent", "priority=7",
      "parent=a", "parent=b", "account=a", "account=b,c", "partition=short", "adminlevel=op",
      "wckeys=k,l", "flags+=nodecay", "preempt=a", "usagefactor=0.3", "preemptexempttime=1:30"));
}

RC_GTEST_PROP(FlatFile, ADumpOrARestartLosesNothing, ()) {
  Site site;
  site.run({"add qos a,b", "add account a,b", "add user a account=b"});
  for (int i = *rc::gen::inRange(0, 40); i > 0; --i) {
    AccountCommand command = Site::command(
        format("{} {} {}", *rc::gen::element("add", "add", "modify", "modify", "modify", "delete"),
               *rc::gen::element("account", "user", "qos", "coordinator"),
               *rc::gen::element("a", "b", "c")));
    command.set.push_back(random_setting());
    (void)site.ask({command});
  }
  const std::string text = site.dump();
  Site other;
  RC_ASSERT(other.load(text) == "");
  RC_ASSERT(other.dump() == text);
  RC_ASSERT(!site.ask(*read_flat_file(text))->changed);
  site.restart();
  RC_ASSERT(site.dump() == text);
}

}  // namespace
}  // namespace bulkhead::control
