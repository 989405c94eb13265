#include <unistd.h>

#include <functional>

#include "api/views/json/job_json.h"
#include "api/views/selection.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/time_spec.h"
#include "front/cli/commands.h"
#include "front/cli/listing/account_table.h"
#include "front/cli/listing/history_filter.h"
#include "front/cli/listing/queries.h"
#include "front/cli/listing/task_order.h"
#include "front/cli/print_document.h"
#include "front/console/console.h"
#include "model/lists.h"
#include "model/resizes.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr Flag kFlags[] = {
    {'A', "account accounts", "LIST", "only jobs of these accounts"},
    {'L', "allclusters", "", "every cluster, which is this one"},
    {'X', "allocations", "", "leave out the steps"},
    {'a', "allusers", "", "everyone's jobs"},
    {0, "array", "", "a line for each waiting task of an array"},
    {'B', "batch-script", "", "print the scripts of the jobs that -j names"},
    {'b', "brief", "", "only the id, state and exit code"},
    kClustersFlag,
    {'C', "constraints", "LIST", "only jobs whose constraint names all of these"},
    {0, "delimiter", "TEXT", "what -p and -P put between fields"},
    {'D', "duplicates", "", "the earlier attempts of requeued jobs too"},
    {'E', "endtime", "TIME", "only jobs from before this time"},
    {0, "env-vars", "", "print the environments of the jobs that -j names"},
    {0, "expand-patterns", "", "show file names with their patterns filled in, as always"},
    {'F', "flags", "LIST", "only jobs with one of these flags, such as SchedBackfill"},
    {'o', "format fields", "LIST", "the fields: JobID,JobName%30 ($SACCT_FORMAT)"},
    {'g', "group gid", "LIST", "only jobs of these groups"},
    {'e', "helpformat", "", "list the fields"},
    {0, "helpstate", "", "list the states"},
    {'j', "jobs", "LIST", "only these jobs, tasks or steps"},
    kJsonFlag,
    kLocalFlag,
    {'l', "long", "", "most of the usage fields"},
    {0, "name", "LIST", "only jobs with these names"},
    {'I', "ncpus", "MIN[-MAX]", "only jobs with this many CPUs"},
    {'i', "nnodes", "MIN[-MAX]", "only jobs with this many nodes"},
    {0, "noconvert", "", "keep sizes in the unit that they are stored in"},
    {'N', "nodelist", "HOSTS", "only jobs that ran on these nodes"},
    {'n', "noheader", "", "leave out the header"},
    {'p', "parsable", "", "end each field with |"},
    {'P', "parsable2", "", "put | between fields"},
    {'r', "partition", "LIST", "only jobs in these partitions"},
    {'q', "qos", "LIST", "only jobs with these qualities of service"},
    {'R', "reason", "LIST", "only jobs with these reasons"},
    {'S', "starttime", "TIME", "only jobs from after this time"},
    {'s', "state", "LIST", "only jobs that were in these states during the span"},
    {'K', "timelimit-max", "TIME", "only jobs with at most this time limit"},
    {'k', "timelimit-min", "TIME", "only jobs with this time limit, or with -K at least this"},
    {'T', "truncate", "", "cut times and states to the span"},
    {0, "units", "K|M|G|T|P", "show sizes in this unit"},
    {'u', "user uid", "LIST", "only jobs of these users"},
    {'v', "verbose", "", "say which span is listed"},
    {'W', "wckey wckeys", "LIST", "only jobs with these wckeys"},
    {0, "whole-hetjob", "[yes|no]", "list all components of the jobs that -j names, or just those"},
    kYamlFlag,
};

constexpr CommandSyntax kSyntax = {
    .summary = "Lists the records of jobs and steps: by default your own, since midnight.",
    .example = "sacct -j 1234 -o JobID,State,Elapsed,MaxRSS,SystemComment%60",
    .flags = kFlags,
    .unsupported = "associations completion file helpreason use-local-uid",
};

constexpr std::string_view kLongFields =
    "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,"
    "MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,"
    "MinCPUTask,AveCPU,NTasks,AllocCPUS,Elapsed,State,ExitCode,AveCPUFreq,ReqCPUFreqMin,"
    "ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,"
    "MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,"
    "ReqTRES,AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,"
    "TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,"
    "TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,TRESUsageOutTot";

// -o, -b and -l add up.
std::string choose_fields(const CommandLine& line) {
  std::string fields = line.joined("format");
  if (line.has("brief")) fields += ",JobID,State,ExitCode";
  if (line.has("long")) fields.append(",").append(kLongFields);
  if (fields.empty()) fields = get_variable("SACCT_FORMAT").value_or("");
  return api::text_or(fields, "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode");
}

Result<std::optional<UnixTime>> read_time(const CommandLine& line, std::string_view name,
                                          UnixTime now) {
  const auto text = line.value(name);
  if (!text) return std::nullopt;
  const auto time = parse_time_spec(*text, now, true);
  if (!time) return fail("Invalid time specification for --{}: {}", name, *text);
  return time;
}

// Without -S the span begins at midnight, but for named jobs at any time, and for states now.
// Without -E it ends now, but for states where it begins.
Result<> read_span(const CommandLine& line, ListHistory& listing) {
  const UnixTime now = unix_now();
  BH_LET(listing.since, read_time(line, "starttime", now));
  BH_LET(listing.until, read_time(line, "endtime", now));
  if (line.has("state") && !listing.until) listing.until = listing.since;
  if (!listing.since && listing.filter.jobs.empty())
    listing.since = line.has("state") ? now : parse_time_spec("today", now, true);
  if (listing.since && listing.until && *listing.since > *listing.until) {
    return fail("Start time ({}) requested is after end time ({}).",
                format_timestamp(*listing.since), format_timestamp(*listing.until));
  }
  return {};
}

bool prints_stored_text(const CommandLine& line) {
  return line.has("batch-script") || line.has("env-vars");
}

Result<ListHistory> read_listing(const CommandLine& line) {
  ListHistory listing{.with_steps = !line.has("allocations") && !prints_stored_text(line),
                      .with_earlier_attempts = line.has("duplicates")};
  JobFilter& filter = listing.filter;
  BH_LET(filter, api::read_job_attributes(job_criteria(line)));
  BH_LET(filter.jobs, api::parse_job_selectors(line.joined("jobs")));
  BH_LET(filter.states, api::parse_job_states(line.list("state")));
  if (holds(filter.states, JobState::kRunning)) filter.states.push_back(JobState::kCompleting);
  if (line.has("allusers")) {
    filter.users.clear();
  } else if (filter.users.empty() && filter.jobs.empty() && getuid() != 0) {
    filter.users = {getuid()};
  }
  BH_TRY(read_span(line, listing));
  if (line.has("batch-script") && line.has("env-vars"))
    return fail("--batch-script and --env-vars exclude each other");
  if (prints_stored_text(line) && filter.jobs.empty())
    return fail("--batch-script and --env-vars need the jobs to be named with -j");
  return listing;
}

// `parts` is empty unless the command line names steps.
std::string record_lines(const Table<api::JobRow>& table, api::JobRow row,
                         const std::vector<JobSelector>& parts) {
  std::string lines;
  if (api::selects_part(parts, row.job(), std::nullopt)) lines = table.line(row);
  for (const Step& step : row.view->steps) {
    row.step = &step;
    if (api::selects_part(parts, row.job(), step.id)) lines += table.line(row);
  }
  return lines;
}

// A job has a line for each size that it has had. Its steps come under the last.
void split_resized(std::vector<JobView>& views, const JobFilter& filter) {
  const JobFilter by_nodes{.nodes = filter.nodes};
  const bool wants_only_earlier = filter.states == std::vector{JobState::kResizing};
  for (JobView& view : std::exchange(views, {})) {
    if (was_resized(view.job)) {
      std::vector<Job> sizes = split_at_resizes(view.job);
      view.job = std::move(sizes.back());
      sizes.pop_back();
      for (Job& earlier : sizes) {
        earlier.run->returned.clear();
        if (has_attributes(by_nodes, earlier)) views.push_back({std::move(earlier)});
      }
      if (wants_only_earlier || !has_attributes(by_nodes, view.job)) continue;
    }
    views.push_back(std::move(view));
  }
}

// salloc's shell comes first, where a batch script would, although its number is the highest.
void put_interactive_step_first(std::vector<Step>& steps) {
  const auto shell = std::ranges::find(steps, kInteractiveStep, &Step::id);
  if (shell != steps.end()) std::rotate(steps.begin(), shell, shell + 1);
}

// The records that the command line selects, a page at a time.
struct History {
  const CommandLine& line;
  ListHistory wanted;
  HistoryFilter filter;
  api::SizeStyle sizes;

  // As in Slurm, a job that is not named, or asked for by its state, counts from its eligibility.
  bool is_in_span(const api::JobRow& row) const {
    if (!wanted.filter.jobs.empty() || line.has("state")) return true;
    const UnixTime eligible = row.eligible_time() != 0 ? row.eligible_time() : row.start_time();
    const UnixTime until = wanted.until.value_or(row.job().run ? INT64_MAX : row.context->now);
    return eligible != 0 && eligible <= until;
  }

  // `begin` is called with the first reply, so that a failure leaves no output.
  Result<> read(api::Session& session, const std::function<void(const api::RowContext&)>& begin,
                const std::function<void(const api::JobRow&)>& visit) const {
    std::optional<api::RowContext> context;
    ListHistory listing = wanted;
    // Only states that no job can have were asked for.
    if (line.has("state") && wanted.filter.states.empty())
      listing.filter.jobs = {{.id = UINT32_MAX}};
    return reported(session.for_each_page(listing, [&](JobPage& page) {
      if (!context) begin(context.emplace(listing_context(session, page, sizes)));
      context->now = page.now;
      context->truncated = line.has("truncate");
      context->splits_arrays = line.has("array") || api::names_tasks(listing.filter);
      if (line.has("array")) split_arrays(page.jobs);
      if (admits(wanted.filter.states, JobState::kResizing) && !prints_stored_text(line))
        split_resized(page.jobs, wanted.filter);
      for (JobView& view : page.jobs) {
        if (!filter.passes({&*context, &view}) || !is_in_span({&*context, &view})) continue;
        put_interactive_step_first(view.steps);
        if (context->truncated) {
          truncate_record(view, listing.since.value_or(0),
                          std::min(listing.until.value_or(page.now), page.now));
        }
        visit({&*context, &view});
      }
    }));
  }
};

Result<> print_table(api::Session& session, const CommandLine& line, const History& history) {
  BH_LET(const Table<api::JobRow> table, make_account_table(line, choose_fields(line)));
  std::vector<JobSelector> parts = history.wanted.filter.jobs;
  const auto names_step = [](const JobSelector& job) { return job.step.has_value(); };
  if (line.has("allocations") || std::ranges::none_of(parts, names_step)) parts.clear();
  TaskOrder order;
  Result<> outcome = history.read(
      session,
      [&](const api::RowContext&) { print(line.has("noheader") ? "" : account_header(table)); },
      [&](const api::JobRow& row) {
        print(order.add(row.job(), record_lines(table, row, parts)));
      });
  print(order.drain());
  return outcome;
}

Result<> print_document(api::Session& session, const CommandLine& line, const History& history) {
  BH_LET(api::Document document, open_document(line));
  std::string cluster;
  document.open_list("jobs");
  BH_TRY(history.read(
      session, [&](const api::RowContext& context) { cluster = context.cluster; },
      [&](const api::JobRow& row) { print_item(document, row, api::write_job_record); }));
  document.close();
  finish_document(document, line, cluster);
  return {};
}

Result<> print_stored_text(api::Session& session, const CommandLine& line, const History& history) {
  const bool of_environment = line.has("env-vars");
  Result<> outcome;
  const auto print_one = [&](const api::JobRow& row) {
    const std::string id = row.id().text;
    api::Answer<Script> stored = Script();
    if (row.spec().kind == JobKind::kBatch)
      stored = session.ask<Script>(ReadScript{row.job().id, of_environment});
    if (!stored) {
      outcome = report_refusal("job " + id, stored.error());
      return;
    }
    if (!line.has("noheader")) {
      print(of_environment ? format("Environment used for {} (must be batch to display)\n", id)
                           : format("Batch Script for {}\n", id));
      print(std::string(80, '-') + '\n');
    }
    if (of_environment) {
      for (const std::string& entry : unpack_environment(stored->text)) print(entry + '\n');
    } else {
      print(stored->text);
    }
    print(stored->text.empty() ? "NONE\n\n" : "\n");
  };
  BH_TRY(history.read(
      session, [](const api::RowContext&) {}, print_one));
  return outcome;
}

Result<> run_sacct(const CommandLine& line) {
  if (line.has("helpformat") || line.has("helpstate")) {
    return finish_with(line.has("helpstate") ? job_state_help()
                                             : field_help(account_fields(), false));
  }
  History history{line};
  BH_LET(history.wanted, read_listing(line));
  BH_LET(history.filter, read_history_filter(line));
  BH_LET(history.sizes, read_size_style(line));
  if (line.has("verbose")) {
    print_message(format("Jobs in the time window from {} to {}",
                         api::time_cell(history.wanted.since.value_or(0), "the beginning").text,
                         api::time_cell(history.wanted.until.value_or(0), "now").text));
  }
  api::Session session;
  BH_TRY(check_clusters_flag(session, line));
  if (const auto whole = line.value("whole-hetjob"))
    BH_TRY(choose_components(session, *whole, history.wanted.filter.jobs));
  if (wants_document(line)) return print_document(session, line, history);
  if (prints_stored_text(line)) return print_stored_text(session, line, history);
  return print_table(session, line, history);
}

Catalogue catalogue() { return {catalogue_list("Fields, also of sstat", account_fields())}; }

}  // namespace

constexpr Command kSacctCommand{"sacct", &kSyntax, run_sacct, catalogue};

}  // namespace bulkhead::front::inline cli
