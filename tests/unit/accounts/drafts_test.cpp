// A change is made in place, and only what it touches is worked out again. A restart works out
// everything, so the two must agree.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "site.h"

namespace bulkhead::control {
namespace {

std::string draw(std::string_view choices) {
  return std::string(*rc::gen::resize(100, rc::gen::elementOf(split(choices, ';'))));
}

std::string draw_account() { return draw("root;a;b;c;d;e"); }
std::string draw_user() { return draw("ann;bob;cy"); }

std::string draw_change() {
  const std::string setting = draw(
      "MaxJobs=1;MaxJobs=-1;GrpJobs=2;GrpTRES=node=1;Fairshare=4;Fairshare=parent;Priority=7;"
      "Priority=-1;qos+=high;qos=high;qos-=normal;DefaultQOS=high");
  const std::string changes[] = {
      format("add account {} parent={}", draw_account(), draw_account()),
      format("add user {} account={}", draw_user(), draw_account()),
      format("add user {} account={} partition=main {}", draw_user(), draw_account(), setting),
      format("modify account {} set {}", draw_account(), setting),
      format("modify account {} set parent={}", draw_account(), draw_account()),
      format("modify account {} set RawUsage=0", draw_account()),
      format("modify user {} set {}", draw_user(), setting),
      format("modify user {} set NewName={}", draw_user(), draw_user()),
      format("modify qos high set {}", draw("UsageFactor=2;MaxJobsPerUser=1;Flags=NoDecay")),
      format("delete account {}", draw_account()),
      format("delete user {} account={}", draw_user(), draw_account()),
  };
  return changes[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, std::size(changes)))];
}

// What the scheduler sees. No listing may come first, since that ranks the users afresh.
std::string scheduling_view(Site& site) {
  std::string text;
  for (const char* account : {"root", "a", "b", "c", "d", "e"}) {
    text += join(site.accounts->lineage_of(account), "<") + '\n';
    for (const char* user : {"ann", "bob", "cy"}) {
      const JobSpec spec{.user = user, .partition = "main", .account = account, .qos = "normal"};
      const Standing standing = site.accounts->standing_of(spec, site.main());
      text +=
          format("{} {:.6f} {:.6f} {} {}\n", user, standing.fair_share, standing.association,
                 site.objection(spec), site.accounts->most_nodes(spec, site.main()).value_or(0));
    }
  }
  return text;
}

std::string listed_view(Site& site) {
  std::string text = site.dump();
  const AccountsReply reply = site.ask({{.verb = AccountVerb::kInUse}}).value();
  for (size_t i = 0; i < reply.shares.size(); ++i) {
    const Association& it = reply.shares[i].association;
    text += format("{} {} {} {} {} {:.3f} {} {}\n", it.id, reply.shares[i].depth, it.limits.size(),
                   join(it.qos, ","), it.default_qos, reply.shares[i].raw_usage,
                   reply.uses[i].live_jobs, reply.uses[i].running_jobs);
  }
  return text;
}

RC_GTEST_PROP(Drafts, LeaveWhatARestartFinds, ()) {
  Site site;
  site.config.priority.half_life_seconds = 0;
  site.run({"add qos high", "add account a,b", "add account c parent=a", "add user ann account=c",
            "add user bob account=b"});
  std::vector<Job> running;
  for (int round = 0; round < 25; ++round) {
    if (round % 5 == 0) {
      if (round % 10 == 0 && !running.empty()) {
        site.stop(running.back());
        running.pop_back();
      }
      JobSpec spec{.user = draw_user(), .partition = "main", .time_limit_minutes = 600};
      if (site.accounts->identify(spec, {spec.user}, site.main()))
        running.push_back(site.start(spec));
      site.pass(site.config.priority.period_seconds);
      scheduling_view(site);
    }
    const std::string before = site.dump();
    const bool rehearsal = round % 4 == 3;
    const AccountsRequest request{.commands = {Site::command(draw_change())},
                                  .rehearsal = rehearsal};
    const bool is_taken = site.accounts->answer({"root", true}, request, site.now) && !rehearsal;
    RC_ASSERT(is_taken || site.dump() == before);
  }
  const std::string scheduled = scheduling_view(site);
  const std::string listed = listed_view(site);
  site.restart();
  for (const Job& job : running) site.count(job);
  RC_ASSERT(scheduling_view(site) == scheduled);
  RC_ASSERT(listed_view(site) == listed);
}

TEST(Drafts, AChangeStoresNothingOfOtherUsersJobs) {
  Site site;
  site.run({"add account a", "add user ann account=a"});
  site.start(site.spec("ann", "a"));
  site.pass(3600);
  site.save();
  site.now += 10;
  site.run({"add account b"});
  // The account, its association and the header.
  EXPECT_EQ(site.accounts->take_changes().size(), 3U);
}

TEST(Drafts, AnAccountWhoseParentWasLostComesBackWithIt) {
  Site site;
  site.run({"add account a", "add account b parent=a", "add user ann account=b"});
  const uint32_t lost = site.share("a").association.id;
  site.save();
  site.stored.erase(key_of({Association{.id = lost}}));
  site.restart();
  EXPECT_EQ(site.ask({Site::command("list assoc user=ann")})->entries.size(), 0U);
  site.run({"add account a"});
  EXPECT_EQ(site.share("b", "ann").depth, 3U);
}

}  // namespace
}  // namespace bulkhead::control
