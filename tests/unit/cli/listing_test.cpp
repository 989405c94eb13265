// The listing and control commands, up to the point where they would ask the controller.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <csignal>
#include <cstdlib>

#include "cli/control/cancel_request.h"
#include "cli/control/records.h"
#include "cli/control/verbs.h"
#include "cli/listing/account_table.h"
#include "cli/listing/node_groups.h"
#include "cli/listing/selection.h"
#include "cli/listing/task_order.h"

namespace bulkhead {
namespace {

using Words = std::vector<std::string>;

bool holds(const std::string& text, std::string_view part) {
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

TEST(JobIds, ReadsTasksRangesAndSteps) {
  const auto selectors = parse_job_selectors("1,2_3 4_[5-7,9%2],8.0,9_1.batch,10_*").value();
  Words written;
  for (const JobSelector& selector : selectors) written.push_back(to_string(selector));
  EXPECT_EQ(written, (Words{"1", "2_3", "4_[5-7,9]", "8.0", "9_1.batch", "10"}));
}

TEST(JobIds, NamesTheBadOne) {
  for (const std::string bad : {"x", "0", "-1", "1_", "1_[]", "1_[2", "1.", "1.x", "4294967296"}) {
    EXPECT_EQ(error_of(parse_job_selectors("5," + bad)), "Invalid job id: " + bad);
  }
}

TEST(JobIds, SurviveBeingWrittenAndRead) {
  EXPECT_TRUE(rc::check([] {
    JobSelector selector{.id = *rc::gen::nonZero<JobId>()};
    const auto tasks = *rc::gen::container<std::vector<uint32_t>>(rc::gen::inRange(0U, 50U));
    if (!tasks.empty()) selector.tasks = IndexSet::of(tasks);
    if (*rc::gen::arbitrary<bool>()) selector.step = *rc::gen::element(0U, 17U, kBatchStep);
    const std::string text = to_string(selector);
    const auto read = parse_job_selectors(text + ',' + text).value();
    RC_ASSERT(read.size() == 2U);
    RC_ASSERT(to_string(read[1]) == text);
  }));
}

TEST(JobIds, AnyTextIsReadOrNamedInAnError) {
  EXPECT_TRUE(rc::check([] {
    const auto read = parse_job_selectors(*rc::gen::scale(0.1, text_from("112_[]-,.%: ")));
    RC_ASSERT(read || read.error().message.starts_with("Invalid job id: "));
    for (const JobSelector& selector : read.value_or(std::vector<JobSelector>())) {
      RC_ASSERT(selector.id != 0U && (!selector.tasks || selector.tasks->well_formed()));
    }
  }));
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

TEST(Sizes, LoseNothingUnlessAUnitIsGiven) {
  EXPECT_EQ(size_cell(1024, 'M').text, "1G");
  EXPECT_EQ(size_cell(1536, 'M').text, "1.50G");
  EXPECT_EQ(size_cell(1500, 'M').text, "1500M");
  EXPECT_EQ(size_cell(1024, 'M', {.converts = false}).text, "1024M");
  EXPECT_EQ(size_cell(1500, 'M', {.unit = 'G'}).text, "1.46G");
  EXPECT_EQ(size_cell(2, 'M', {.unit = 'K'}).text, "2048K");
}

class JobListing : public testing::Test {
 protected:
  JobListing() {
    *spec_ = {.user = "ada", .name = "a-very-long-name", .partition = "main"};
    spec_->time_limit_minutes = 9;
    spec_->work_dir = "/w";
    spec_->resources.memory_per_node_mb = 1024;
    view_.job = {.id = 41, .submit_time = 900, .spec = spec_};
    view_.wait_reason = "Resources";
  }

  void start() {
    view_.job.state = JobState::kRunning;
    view_.job.run.emplace() = {.start_time = 935, .partition = "main"};
    view_.job.run->shares = {{.node = "n1", .tasks = 1, .cpus = {0, 1}, .memory_mb = 1024}};
    view_.job.run->node_list = "n1";
    view_.steps = {{.id = kBatchStep, .name = "batch", .shares = view_.job.run->shares}};
  }

  void end(const Outcome& outcome) {
    start();
    view_.job.state = outcome.state;
    view_.job.end_time = 990;
    view_.job.outcome.emplace() = outcome;
  }

  std::string queue(const std::string& text, bool by_name = false) const {
    const auto table = make_table(queue_fields(), {text, by_name}, "job").value();
    return table.header() + table.line({&context_, &view_});
  }

  std::string account(std::string_view fields, const Step* step = nullptr) const {
    return make_account_table(line_of({"-P"}), fields).value().line({&context_, &view_, step});
  }

  std::shared_ptr<JobSpec> spec_ = std::make_shared<JobSpec>();
  JobView view_;
  RowContext context_{.cluster = "test", .now = 1000};
};

TEST_F(JobListing, SqueueLaysOutLettersAndNames) {
  EXPECT_EQ(queue("[%.4i] %6j %t %R 5%%"),
            "[JOBI] NAME   ST NODELIST(REASON) 5%\n"
            "[  41] a-very PD (Resources) 5%\n");
  start();
  EXPECT_EQ(queue("timeused:.6,TimeLeft:|,MinMemory:|,NumCPUs:|,ReasonList", true),
            "  TIMETIME_LEFT|MIN_MEMORY|CPUS|NODELIST(REASON)    \n"
            "  1:057:55|1G|2|n1                  \n");
  EXPECT_EQ(error_of(make_table(queue_fields(), {"Colour", true}, "job")),
            "Invalid job format specification: Colour");
}

TEST_F(JobListing, SortsNumbersAsNumbers) {
  std::vector<JobView> views(3, view_);
  views[0].job.id = 100;
  views[1].job.id = 9;
  views[2].priority = 5;
  std::vector<JobRow> rows;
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

TEST_F(JobListing, ALaunchFailureIsExplained) {
  end({.state = JobState::kFailed, .cause = "launch_failure", .explanation = "no /w here"});
  EXPECT_EQ(account("Reason,SystemComment,Cause"), "no /w here|no /w here|launch_failure\n");
  const std::string record = job_record({&context_, &view_}, {});
  EXPECT_TRUE(holds(record, " Reason=no_/w_here ")) << record;
  EXPECT_TRUE(holds(record, "\n   SystemComment=no /w here\n")) << record;
}

TEST_F(JobListing, ARecordResolvesEveryFieldAndCannotBeForged) {
  start();
  spec_->comment = "x\n   JobState=COMPLETED";
  const std::string record = job_record({&context_, &view_}, {.one_line = true, .details = true});
  EXPECT_TRUE(record.starts_with("JobId=41 JobName=a-very-long-name UserId=ada(0) ")) << record;
  EXPECT_TRUE(holds(record, " CPU_IDs=0-1 ") && holds(record, " MinMemoryNode=1G ")) << record;
  EXPECT_FALSE(holds(record, "{")) << record;
  EXPECT_EQ(record.find('\n'), record.size() - 1);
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
  sort_cluster_nodes(cluster);
  const auto table = make_table(node_fields(), {text}, "node").value();
  std::vector<NodeRow> rows = group_nodes(cluster, choice, table);
  EXPECT_TRUE(sort_rows(rows, node_fields(), "#P,-t"));
  std::string lines;
  for (const NodeRow& row : rows) lines += table.line(row);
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

TEST(Scancel, NeverWidensToEveryJob) {
  EXPECT_EQ(error_of(read_cancel_request(line_of({}))), "No job identification provided");
  EXPECT_EQ(error_of(read_cancel_request(line_of({"-t", "PD", ""}))),
            "No job identification provided");
  EXPECT_EQ(error_of(read_cancel_request(line_of({"-u", "", "-t", "PD"}))),
            "The value of --user is empty");
  EXPECT_FALSE(read_cancel_request(line_of({"-t", "SUSPENDED"})).value().has_value());
}

TEST(Scancel, KillCancelsUnlessItHasATarget) {
  const auto request = [](Words words) {
    return read_cancel_request(line_of(std::move(words))).value().value();
  };
  EXPECT_EQ(request({"5", "-s", "KILL"}).signal, std::nullopt);
  EXPECT_EQ(request({"5.0", "-s", "KILL"}).signal, SIGKILL);
  EXPECT_EQ(request({"5", "-b", "-s", "usr1"}).scope, SignalScope::kBatchScript);
}

Result<Request> update(const Words& words) { return read_update_request(words, 1000); }

TEST(ScontrolUpdate, ReadsKeysInAnyCase) {
  const Words words = {"job=5", "timelimit-=2", "Dependency=", "StartTime=now+5", "name=x"};
  const JobEdits edits = std::get<ChangeJobs>(update(words).value()).edits;
  EXPECT_EQ(edits.added_minutes, -2);
  EXPECT_EQ(edits.dependency, "");
  EXPECT_EQ(edits.begin_time, 1005);
  EXPECT_EQ(edits.name, "x");
  const Words drain = {"NodeName=n[1-2]", "State=drain", "Reason=fan"};
  EXPECT_EQ(std::get<ChangeNodes>(update(drain).value()).nodes, (Words{"n1", "n2"}));
}

TEST(ScontrolUpdate, DropsNothingSilently) {
  EXPECT_EQ(error_of(update({"JobId=5", "Nice=1", "QOS=high"})),
            "Update of this parameter is not supported: QOS=high");
  EXPECT_EQ(error_of(update({"JobId=5", "TimeLimit=soon"})), "Invalid TimeLimit value: soon");
  EXPECT_EQ(error_of(update({"JobId=", "Nice=1"})), "No job id was given");
  EXPECT_TRUE(holds(error_of(update({"NodeName=n1", "State=DRAIN"})), "must specify a reason"));
}

}  // namespace
}  // namespace bulkhead
