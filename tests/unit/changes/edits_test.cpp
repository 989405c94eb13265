// How the words of scontrol and scancel are read.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <csignal>
#include <iomanip>
#include <memory>
#include <sstream>

#include "api/changes/cancel_request.h"
#include "api/changes/edits.h"
#include "api/views/site.h"
#include "model/mail_events.h"

namespace bulkhead::api {
namespace {

using Words = std::vector<std::string>;
constexpr UnixTime kNow = 1000;

Assignments read(std::string_view text) {
  std::istringstream input{std::string(text)};
  Words words;
  for (std::string word; input >> std::quoted(word, '\'');) words.push_back(word);
  return parse_assignments(words).value();
}

template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "no error" : result.error().message;
}

Result<JobEdits> edit_job(std::string_view text) {
  auto spec = std::make_shared<JobSpec>();
  spec->resources = {.tasks = 2, .memory_per_cpu_mb = 100, .constraint = "fast"};
  return read_job_edits(read(text), {.spec = spec}, kNow);
}

TEST(ScontrolJob, ReadsKeysInAnyCase) {
  const JobEdits edits =
      edit_job("timelimit-=2 Dependency= StartTime=now+5 'name=x y' qos=high").value();
  EXPECT_EQ(edits.added_minutes, -2);
  EXPECT_EQ(edits.dependency, "");
  EXPECT_EQ(edits.begin_time, 1005);
  EXPECT_EQ(edits.name, "x y");
  EXPECT_EQ(edits.qos, "high");
  EXPECT_FALSE(edits.resources || edits.streams || edits.mail);
  EXPECT_EQ(edit_job("EndTime=now+601").value().time_limit_minutes, 11U);
}

TEST(ScontrolJob, KeepsTheRestOfTheRequest) {
  const Resources request =
      edit_job("MinMemoryNode=2G NumCPUs=6 NumNodes=1-2 Gres=gpu:2").value().resources.value();
  EXPECT_EQ(request, (Resources{.min_nodes = 1,
                                .max_nodes = 2,
                                .tasks = 2,
                                .cpus_per_task = 3,
                                .memory_per_node_mb = 2048,
                                .gres = {{"gpu", "", 2}},
                                .constraint = "fast"}));
}

TEST(ScontrolJob, DropsNothingSilently) {
  EXPECT_EQ(edit_job("Nice=1 Colour=red").error().system_code, kUnknownKey);
  EXPECT_EQ(error_of(edit_job("TimeLimit=soon")), "Invalid TimeLimit value: soon");
  EXPECT_EQ(error_of(edit_job("Nice+=1")), "Invalid Nice value: Nice+=1");
  EXPECT_EQ(error_of(edit_job("NumNodes=3-2")), "Invalid NumNodes value: 3-2");
  EXPECT_EQ(error_of(edit_job("MailType=often")), "Invalid MailType value: often");
}

TEST(ScontrolNode, ChangesTheStateOnlyIfAsked) {
  const ChangeNodes down = read_node_update("n[1-2]", read("State=down Reason=fan")).value();
  EXPECT_EQ(down.nodes, (Words{"n1", "n2"}));
  EXPECT_TRUE(down.down && down.drain && !down.keeps_state);
  EXPECT_TRUE(read_node_update("n1", read("Weight=5")).value().keeps_state);
  EXPECT_EQ(read_node_update("n1", read("State=DRAIN")).error().system_code, kReasonIsMissing);
  EXPECT_EQ(error_of(read_node_update("n1", read("State=asleep"))), "Invalid State value: asleep");
}

TEST(ScontrolPartition, EditsListsAndLimits) {
  const Partition before{.nodes = {"n1", "n2"}, .max_nodes = 1, .allowed_groups = {"staff"}};
  const Partition after =
      edited_partition(
          before, read("Nodes+=n[2-3] Nodes-=n1 MaxNodes=UNLIMITED AllowGroups=ALL State=drain "
                       "OverSubscribe=FORCE:2 TRESBillingWeights=CPU=1.5,Mem=512G"))
          .value();
  EXPECT_EQ(after.nodes, (Words{"n2", "n3"}));
  EXPECT_TRUE(!after.max_nodes && after.allowed_groups.empty());
  EXPECT_EQ(after.state, PartitionState::kDrain);
  EXPECT_EQ(oversubscription_text(after), "FORCE:2");
  EXPECT_EQ(after.billing_weights.at(1).weight, 0.5);
  EXPECT_FALSE(edited_partition(before, read("TRESBillingWeights=Mem=1X")));
}

TEST(ScontrolPartition, WeighsAsTheConfigurationDoesAndRefusesWhatItCannotWeigh) {
  const auto weights = edited_partition({}, read("TRESBillingWeights=GRES/gpu:A100=2,License/x=1K"))
                           .value()
                           .billing_weights;
  EXPECT_EQ(weights.at(0).name, "gres/gpu:A100");
  EXPECT_EQ(weights.at(1).weight * 1024, 1);
  for (const char* wrong : {"GPU=1", "CPU=x", "CPU"})
    EXPECT_FALSE(edited_partition({}, read(format("TRESBillingWeights={}", wrong)))) << wrong;
}

TEST(ScontrolPartition, AddsTheHostsOfARangeAndNothingElse) {
  const Partition before{.submit_hosts = {"a"}};
  EXPECT_EQ(edited_partition(before, read("AllocNodes+=b[1,2]")).value().submit_hosts,
            (Words{"a", "b1", "b2"}));
  EXPECT_EQ(edited_partition(before, read("AllocNodes=ALL")).value().submit_hosts, Words{});
}

TEST(Scontrol, NamesAccountsAndQosInAnyCase) {
  const Partition after =
      edited_partition({.allowed_accounts = {"a", "b"}},
                       read("AllowAccounts-=A DenyAccounts=Lab AllowQOS=High DenyQOS=Low QOS=Part"))
          .value();
  EXPECT_EQ(after.allowed_accounts, Words{"b"});
  EXPECT_EQ(after.denied_accounts, Words{"lab"});
  EXPECT_EQ(after.allowed_qos, Words{"high"});
  EXPECT_EQ(after.denied_qos, Words{"low"});
  EXPECT_EQ(after.qos, "part");
  EXPECT_EQ(edited_reservation({}, read("Duration=1 StartTime=now Nodes=n1 Accounts=-Lab"), kNow)
                .value()
                .accounts,
            Words{"-lab"});
}

TEST(ScontrolReservation, KeepsItsLengthWhenItMoves) {
  const auto edit = [](const Reservation& before, std::string_view text) {
    return edited_reservation(before, read(text), kNow);
  };
  const Reservation made =
      edit({}, "Duration=30 StartTime=now Nodes=n1 Users=a,b Flags=maint,daily").value();
  EXPECT_EQ(made.end_time, kNow + 1800);
  EXPECT_EQ(flag_names(made), (Words{"MAINT", "DAILY", "SPEC_NODES"}));
  const Reservation moved =
      edit(made, "StartTime=now+60 Duration+=1 Users-=a Flags-=daily").value();
  EXPECT_EQ(moved.end_time, kNow + 60 + 1860);
  EXPECT_EQ(moved.users, Words{"b"});
  EXPECT_EQ(moved.recurrence, Recurrence::kOnce);
  EXPECT_EQ(error_of(edit({}, "Duration=1 Nodes=n1 Users=a")),
            "A start time must be given.  No reservation created.");
  EXPECT_EQ(error_of(edit(made, "Flags=shiny")), "Invalid Flags value: shiny");
}

TEST(MailEvents, SurviveBeingWrittenAndRead) {
  EXPECT_TRUE(rc::check([] {
    const auto events = *rc::gen::inRange<uint32_t>(0, 2 * kMailArrayTasks);
    RC_ASSERT(parse_mail_events(join(mail_event_names(events), ",")).value() == events);
  }));
}

TEST(Scancel, NeverWidensToEveryJob) {
  EXPECT_EQ(error_of(read_cancel_request({})), "No job identification provided");
  EXPECT_EQ(error_of(read_cancel_request({.jobs = "", .criteria = {.state = "PD"}})),
            "No job identification provided");
  EXPECT_EQ(error_of(read_cancel_request({.criteria = {.state = "PD", .user = ""}})),
            "The value of --user is empty");
  EXPECT_FALSE(read_cancel_request({.criteria = {.state = "STAGE_OUT"}}).value().has_value());
}

TEST(Scancel, KillCancelsUnlessItHasATarget) {
  const auto request = [](const CancelWords& words) {
    return read_cancel_request(words).value().value();
  };
  EXPECT_EQ(request({.jobs = "5", .signal = "KILL"}).signal, std::nullopt);
  EXPECT_EQ(request({.jobs = "5.0", .signal = "KILL"}).signal, SIGKILL);
  EXPECT_EQ(request({"5", {}, "usr1", SignalScope::kBatchScript}).scope, SignalScope::kBatchScript);
}

TEST(MailEvents, AreReadInAnyCaseAndWithoutEmptyNames) {
  EXPECT_EQ(parse_mail_events("begin,End"), kMailBegin | kMailEnd);
  EXPECT_EQ(parse_mail_events(""), 0U);
  EXPECT_FALSE(parse_mail_events("END,"));
}

}  // namespace
}  // namespace bulkhead::api
