// The listing and control commands, up to the point where they would ask the controller.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <csignal>
#include <cstdlib>

#include "api/views/tres_text.h"
#include "front/cli/control/prompt.h"
#include "front/cli/control/records.h"
#include "front/cli/listing/account_table.h"
#include "front/cli/listing/history_filter.h"
#include "front/cli/listing/node_groups.h"
#include "front/cli/listing/task_order.h"
#include "one_job.h"

namespace bulkhead::front {
namespace {

using Words = std::vector<std::string>;

bool contains(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "no error" : result.error().message;
}

rc::Gen<std::string> text_from(const std::string& alphabet) {
  return rc::gen::container<std::string>(rc::gen::elementOf(alphabet));
}

constexpr Flag kTestFlags[] = {
    {'b', "batch", "", "help"},
    {'j', "jobs", "LIST", "help"},
    {'n', "name jobname", "NAME", "help", "LISTING_TEST_NAME"},
    {'p', "parsable", "", "help"},
    {'P', "parsable2", "", "help"},
    {'s', "signal", "SIGNAL", "help"},
    {'t', "state", "LIST", "help"},
    {'u', "user", "LIST", "help"},
};

Result<CommandLine> read_words(Words words) {
  words.insert(words.begin(), "command");
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  return read_command_line({.operands = "JOB", .flags = kTestFlags, .unsupported = "json"},
                           static_cast<int>(argv.size()), argv.data());
}

CommandLine line_of(Words words) { return read_words(std::move(words)).value(); }

TEST(CommandLine, TakesOptionsAfterOperandsAndAddsUpLists) {
  const CommandLine line = line_of({"7", "-j1,2", "--jobs", "3", "--jobn=x", "-Pb"});
  EXPECT_EQ(line.operands, Words{"7"});
  EXPECT_EQ(line.list("jobs"), (Words{"1", "2", "3"}));
  EXPECT_EQ(line.value("name"), "x");
  EXPECT_TRUE(line.has("parsable2") && line.has("batch"));
  EXPECT_FALSE(line.has("parsable"));
}

TEST(CommandLine, PrefersAnOptionToItsVariable) {
  setenv("LISTING_TEST_NAME", "outer", 1);
  EXPECT_EQ(line_of({}).list("name"), Words{"outer"});
  EXPECT_EQ(line_of({"-n", "inner"}).list("name"), Words{"inner"});
  unsetenv("LISTING_TEST_NAME");
}

TEST(CommandLine, RefusesWhatItCannotHonour) {
  EXPECT_EQ(error_of(read_words({"--json"})), "--json is not supported");
  EXPECT_FALSE(read_words({"--bogus"}));
}

TEST(Formats, KeepShapeAndSuffix) {
  EXPECT_TRUE(rc::check([] {
    const auto width = *rc::gen::inRange<size_t>(1, 500);
    const bool right = *rc::gen::arbitrary<bool>();
    const std::string suffix = *text_from("ab |[");
    const std::string shape = format("{}{}", right ? "." : "", width);
    for (const auto& parsed : {parse_letter_format(format("%{}j{}", shape, suffix)),
                               parse_named_format(format("j:{}{}", shape, suffix))}) {
      const Column& column = parsed.value().columns.at(0);
      RC_ASSERT(column.field == "j" && column.suffix == suffix);
      RC_ASSERT(column.width == width && column.right_aligned == right);
    }
  }));
}

TEST(Formats, AnyTextGivesBoundedColumnsOrAnError) {
  EXPECT_TRUE(rc::check([] {
    const std::string text = *text_from("%%.#-:,999ij ");
    for (const auto parse : {parse_letter_format, parse_named_format, parse_account_format}) {
      const auto parsed = parse(text);
      RC_ASSERT(parsed || !parsed.error().message.empty());
      if (!parsed) continue;
      for (const Column& column : parsed->columns) RC_ASSERT(column.width <= kWidestColumn);
    }
  }));
}

TEST(Formats, ACellHasItsWidthAndNoControlCharacter) {
  EXPECT_TRUE(rc::check([](const std::string& text, bool right, bool marks) {
    const auto width = *rc::gen::inRange<size_t>(1, 30);
    std::string line;
    append_cell(line, {.width = width, .right_aligned = right}, text, marks);
    RC_ASSERT(line.size() == width);
    RC_ASSERT(printable(line) == line);
  }));
}

TEST(Formats, CutBetweenCharacters) {
  std::string line;
  append_cell(line, {.width = 3}, "ééé", false);
  EXPECT_EQ(line, "é ");
}

class JobListing : public OneJob {
 protected:
  std::string queue(const std::string& text, bool by_name = false) const {
    const auto table = make_table(queue_fields(), {text, by_name}, "job").value();
    return table.header() + table.line({&context_, &view_});
  }

  std::string account(std::string_view fields, const Step* step = nullptr) const {
    return make_account_table(line_of({"-P"}), fields).value().line({&context_, &view_, step});
  }
};

TEST_F(JobListing, SqueueLaysOutLettersAndNames) {
  EXPECT_EQ(queue("[%.4i] %6j %t %R 5%%"),
            "[JOBI] NAME   ST NODELIST(REASON) 5%\n"
            "[  41] a-very PD (Resources) 5%\n");
  start();
  EXPECT_EQ(queue("timeused:.6,TimeLeft:|,MinMemory:|,NumCPUs:|,ReasonList", true),
            "  TIMETIME_LEFT|MIN_MEMORY|CPUS|NODELIST(REASON)    \n"
            "  1:057:55|1G|2|n1                  \n");
  EXPECT_EQ(queue("Colour,NumCPUs:", true), "CPUS\n2\n");
}

TEST_F(JobListing, AJobIsEligibleAtItsBeginTime) {
  spec_->begin_time = 2000;
  EXPECT_EQ((api::JobRow{&context_, &view_}.eligible_time()), 2000);
  view_.job.hold = Hold::kByUser;
  EXPECT_EQ((api::JobRow{&context_, &view_}.eligible_time()), 0);
}

TEST_F(JobListing, SortsNumbersAsNumbers) {
  std::vector<JobView> views(3, view_);
  views[0].job.id = 100;
  views[1].job.id = 9;
  views[2].priority = 5;
  std::vector<api::JobRow> rows;
  for (const JobView& view : views) rows.push_back({&context_, &view});
  ASSERT_TRUE(sort_rows(rows, queue_fields(), "-p,i"));
  EXPECT_EQ(format("{} {} {}", rows[0].job().id, rows[1].job().id, rows[2].job().id), "41 9 100");
  EXPECT_EQ(error_of(sort_rows(rows, queue_fields(), "?")), "Invalid sort specification: ?");
}

TEST_F(JobListing, SacctMarksCutsAndTakesAbbreviations) {
  end({.state = JobState::kCancelled, .signal = 15, .cancelled_by = 7});
  const auto table = make_account_table({}, "jobid,jobname,state%-15,exit").value();
  EXPECT_EQ(account_header(table) + table.line({&context_, &view_}),
            "JobID           JobName State           ExitCode \n"
            "------------ ---------- --------------- -------- \n"
            "41           a-very-lo+ CANCELLED by 7      0:15 \n");
}

TEST_F(JobListing, SacctShowsACompletingJobAsRunning) {
  end({.state = JobState::kFailed, .exit_code = 3});
  view_.job.state = JobState::kCompleting;
  EXPECT_EQ(account("State,End,ExitCode"), "RUNNING|Unknown|0:0\n");
}

TEST_F(JobListing, UnknownUsageIsBlankAndAJobSumsItsSteps) {
  start();
  EXPECT_EQ(account("MaxRSS,TotalCPU,MaxDiskRead", view_.steps.data()), "||\n");
  view_.steps[0].usage = {.max_rss_bytes = 5'120'000, .user_cpu_us = 1'250'000, .system_cpu_us = 0};
  view_.steps.push_back(view_.steps[0]);
  EXPECT_EQ(account("JobID,MaxRSS,TotalCPU", view_.steps.data()), "41.batch|5000K|00:01.250\n");
  EXPECT_EQ(account("JobID,MaxRSS,TotalCPU"), "41||00:02.500\n");
}

TEST_F(JobListing, TasksAreNamedOnlyIfAllWereMeasured) {
  start();
  Step step{.shares = {{.node = "n1", .tasks = 2}, {.node = "n2", .tasks = 2}}, .end_time = 1};
  step.usage = {.max_rss_bytes = 900 << 10, .summed_rss_bytes = 1200 << 10};
  const auto shown = [&] {
    return account("MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,TRESUsageInTot", &step);
  };
  EXPECT_EQ(shown(), "900K|||300K|mem=1200K\n");
  step.usage.tasks.emplace() = {
      .tasks = 4, .memory_bytes = model::Spread{{700 << 10, 3, 1}, {100 << 10, 0, 0}, 1000 << 10}};
  EXPECT_EQ(shown(), "700K|n2|3|250K|mem=1200K\n");
  step.usage.tasks->tasks = 2;
  EXPECT_EQ(shown(), "900K|||300K|mem=1200K\n");
}

TEST_F(JobListing, ALaunchFailureIsExplained) {
  end({.state = JobState::kFailed, .cause = Cause::kLaunchFailure, .explanation = "no /w here"});
  EXPECT_EQ(account("Reason,SystemComment,Cause"), "no /w here|no /w here|launch_failure\n");
  const std::string record = job_record({&context_, &view_}, {});
  EXPECT_TRUE(contains(record, " Reason=no_/w_here ")) << record;
  EXPECT_TRUE(contains(record, "\n   SystemComment=no /w here\n")) << record;
}

TEST_F(JobListing, ARecordResolvesEveryFieldAndCannotBeForged) {
  start();
  spec_->comment = "x\n   JobState=COMPLETED";
  const std::string record = job_record({&context_, &view_}, {.one_line = true, .details = true});
  EXPECT_TRUE(record.starts_with("JobId=41 JobName=a-very-long-name UserId=ada(0) ")) << record;
  EXPECT_TRUE(contains(record, " CPU_IDs=0-1 ") && contains(record, " MinMemoryNode=1G "))
      << record;
  EXPECT_FALSE(contains(record, "{")) << record;
  EXPECT_EQ(record.find('\n'), record.size() - 1);
}

TEST_F(JobListing, AWaitingJobShowsItsEstimate) {
  view_.estimate = {.start_time = 2000, .node_list = "n[1-2]"};
  setenv("SLURM_TIME_FORMAT", "%s", 1);
  EXPECT_EQ(queue("%S %e %Y"), "START_TIME END_TIME SCHEDNODES\n2000 2540 n[1-2]\n");
  EXPECT_TRUE(contains(job_record({&context_, &view_}, {}), "NodeList= SchedNodeList=n[1-2]\n"));
  unsetenv("SLURM_TIME_FORMAT");
}

TEST_F(JobListing, SuspendedTimeIsNotElapsed) {
  start();
  view_.steps[0].start_time = 935;
  view_.job.state = JobState::kSuspended;
  view_.job.run->suspended_seconds = 5;
  view_.job.run->suspend_time = 980;
  const std::string expected = "SUSPENDED|00:00:40|00:00:25\n";
  EXPECT_EQ(account("State,Elapsed,Suspended"), expected);
  EXPECT_EQ(account("State,Elapsed,Suspended", view_.steps.data()), expected);
}

TEST_F(JobListing, TresListsFollowTheSitesWeightsAndChoice) {
  spec_->resources.gres = {{"gpu", "a100", 2}, {"widget", "", 1}};
  spec_->resources.licenses = {{"lic", "", 3}};
  const ClusterView site{
      .partitions = {{.name = "main", .billing_weights = {{"cpu", 1}, {"gres/gpu", 10}}}},
      .settings = {{"AccountingStorageTRES", "gres/gpu,license/lic"}}};
  context_.site = [&] { return &site; };
  EXPECT_EQ(account("ReqTRES"), "billing=21,cpu=1,gres/gpu=2,license/lic=3,mem=1G,node=1\n");
  EXPECT_EQ(api::tres_text(requested_tres(api::JobRow{&context_, &view_})),
            "cpu=1,mem=1G,node=1,billing=21,gres/gpu=2,license/lic=3");
}

TEST_F(JobListing, TruncationShowsTheJobAsItWasThen) {
  context_.truncated = true;
  const auto seen = [&](UnixTime since, UnixTime until) {
    end({.state = JobState::kFailed, .exit_code = 1});
    truncate_record(view_, since, until);
    return account("State,ElapsedRaw");
  };
  EXPECT_EQ(seen(0, 1000), "FAILED|55\n");
  EXPECT_EQ(seen(950, 1000), "FAILED|40\n");
  EXPECT_EQ(seen(950, 960), "RUNNING|10\n");
  EXPECT_EQ(seen(0, 920), "PENDING|0\n");
}

Job task_record(JobId id, uint32_t task) {
  Job job{.id = id};
  job.array.emplace() = {.id = 10, .tasks = IndexSet::of({task}), .count = 3};
  return job;
}

TEST(TaskOrder, HoldsLinesOnlyWhileAnArrayIsIncomplete) {
  TaskOrder order;
  EXPECT_EQ(order.add({.id = 9}, "9 "), "9 ");
  EXPECT_EQ(order.add(task_record(10, 2), "10_2 "), "");
  EXPECT_EQ(order.add({.id = 11}, "11 "), "");
  EXPECT_EQ(order.add(task_record(12, 0), "10_0 "), "");
  EXPECT_EQ(order.add(task_record(13, 1), "10_1 "), "10_0 10_1 10_2 11 ");
  EXPECT_EQ(order.add({.id = 14}, "14 "), "14 ");
}

std::string node_lines(const std::string& text, const NodeChoice& choice = {}) {
  ClusterView cluster;
  for (const char* name : {"n10", "n2", "n1", "n3"}) {
    cluster.nodes.push_back({.spec = {.name = name, .cpus = 4}, .responding = true});
  }
  cluster.nodes[0].responding = false;
  cluster.nodes[1].spec.cpus = 8;
  cluster.nodes[3].allocated_cpus = 1;
  cluster.partitions = {{.name = "main", .nodes = {"n1", "n2", "n3", "n10"}, .is_default = true},
                        {.name = "b", .nodes = {"n1"}},
                        {.name = "secret", .nodes = {"n1"}, .hidden = true}};
  const api::ListedCluster listed(cluster);
  const auto table = make_table(node_fields(), {text}, "node").value();
  std::vector<api::NodeRow> rows = group_nodes(listed, choice, table);
  EXPECT_TRUE(sort_rows(rows, node_fields(), "#P,-t"));
  std::string lines;
  for (const api::NodeRow& row : rows) lines += table.line(row);
  return lines;
}

TEST(Sinfo, GroupsByWhatTheFormatShows) {
  EXPECT_EQ(node_lines("%P %t %c %N"),
            "main* down* 4 n10\nmain* mix 4 n3\nmain* idle 4+ n[1-2]\nb idle 4 n1\n");
  EXPECT_EQ(node_lines("%D %C %F %N"), "4 1/15/4/20 1/2/1/4 n[1-3,10]\n");
  EXPECT_EQ(node_lines("%c %N", {.states = {"idle"}, .exact = true}), "4 n1\n8 n2\n");
}

TEST(Sinfo, KeepsAPartitionWithoutMatchingNodes) {
  EXPECT_EQ(node_lines("%R %D %t", {.states = {"mix"}, .with_hidden = true}),
            "main 1 mix\nb 0 n/a\nsecret 0 n/a\n");
}

TEST(Sinfo, NamesEachStateOfANode) {
  api::ListedNode node;
  node.spec.cpus = 4;
  node.responding = true;
  const auto states = [&] {
    return format("{} {}", api::node_state(node, true).text,
                  join(api::node_state_words(node), "+"));
  };
  node.reservation = "r";
  EXPECT_EQ(states(), "resv IDLE+RESERVED");
  node.in_maintenance = true;
  EXPECT_EQ(states(), "maint IDLE+MAINTENANCE+RESERVED");
  EXPECT_EQ(api::node_is_in_state(node, "idle&maint&~drain"), true);
  EXPECT_EQ(api::node_is_in_state(node, "idle&sleepy"), std::nullopt);
  node.allocated_cpus = 1;
  EXPECT_EQ(states(), "mix$ MIXED+MAINTENANCE+RESERVED");
  node = {{.record = {.drained = true, .down = true}, .responding = true}};
  EXPECT_EQ(states(), "down DOWN");
  node = {{.spec = {.cpus = 4}, .responding = true, .allocated_cpus = 1, .is_completing = true}};
  EXPECT_EQ(states(), "comp MIXED+COMPLETING");
}

TEST(ScontrolInput, QuotedWordsSurvive) {
  EXPECT_TRUE(rc::check([] {
    const auto word = rc::gen::container<std::string>(rc::gen::elementOf(std::string("a= \t\"")));
    const Words words = *rc::gen::container<Words>(word);
    std::string line;
    for (const std::string& each : words) line += format(" '{}'", each);
    RC_ASSERT(split_quoted(line).value() == words);
  }));
  EXPECT_FALSE(split_quoted("update Reason=\"fan"));
}

}  // namespace
}  // namespace bulkhead::front
