#include <unistd.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/time_spec.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/listing/account_table.h"
#include "cli/listing/queries.h"
#include "cli/listing/selection.h"
#include "cli/listing/task_order.h"

namespace bulkhead {
namespace {

constexpr Flag kFlags[] = {
    {'A', "account accounts", "LIST", "only jobs of these accounts"},
    {'L', "allclusters", "", "every cluster, which is this one"},
    {'X', "allocations", "", "leave out the steps"},
    {'a', "allusers", "", "everyone's jobs"},
    {'b', "brief", "", "only the id, state and exit code"},
    kClustersFlag,
    {0, "delimiter", "TEXT", "what -p and -P put between fields"},
    {'D', "duplicates", "", "the earlier attempts of requeued jobs too"},
    {'E', "endtime", "TIME", "only jobs from before this time"},
    {'o', "format fields", "LIST", "the fields: JobID,JobName%30 ($SACCT_FORMAT)"},
    {'e', "helpformat", "", "list the fields"},
    {'j', "jobs", "LIST", "only these jobs, tasks or steps"},
    {'l', "long", "", "most of the usage fields"},
    {0, "name", "LIST", "only jobs with these names"},
    {0, "noconvert", "", "keep sizes in the unit that they are stored in"},
    {'N', "nodelist", "HOSTS", "only jobs that ran on these nodes"},
    {'n', "noheader", "", "leave out the header"},
    {'p', "parsable", "", "end each field with |"},
    {'P', "parsable2", "", "put | between fields"},
    {'r', "partition", "LIST", "only jobs in these partitions"},
    {'q', "qos", "LIST", "only jobs with these qualities of service"},
    {'S', "starttime", "TIME", "only jobs from after this time"},
    {'s', "state", "LIST", "only jobs that were in these states during the span"},
    {0, "units", "K|M|G|T|P", "show sizes in this unit"},
    {'u', "user uid", "LIST", "only jobs of these users"},
};

constexpr CommandSyntax kSyntax = {
    .summary = "Lists the records of jobs and steps: by default your own, since midnight.",
    .example = "sacct -j 1234 -o JobID,State,Elapsed,MaxRSS,SystemComment%60",
    .flags = kFlags,
    .unsupported =
        "array associations batch-script completion constraints env-vars federation "
        "file flags gid group json local ncpus nnodes reason timelimit-max "
        "timelimit-min truncate verbose wckeys yaml",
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
  return text_or(fields, "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode");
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
  if (!listing.since && listing.filter.jobs.empty()) {
    listing.since = line.has("state") ? now : parse_time_spec("today", now, true);
  }
  if (listing.since && listing.until && *listing.since > *listing.until) {
    return fail("Start time ({}) requested is after end time ({}).",
                format_timestamp(*listing.since), format_timestamp(*listing.until));
  }
  return {};
}

Result<ListHistory> read_listing(const CommandLine& line) {
  ListHistory listing{.with_steps = !line.has("allocations"),
                      .with_earlier_attempts = line.has("duplicates")};
  JobFilter& filter = listing.filter;
  BH_LET(filter, read_job_attributes(line));
  BH_LET(filter.jobs, parse_job_selectors(line.joined("jobs")));
  BH_LET(filter.states, parse_job_states(line.list("state")));
  if (std::count(filter.states.begin(), filter.states.end(), JobState::kRunning) != 0) {
    filter.states.push_back(JobState::kCompleting);
  }
  if (line.has("allusers")) {
    filter.users.clear();
  } else if (filter.users.empty() && filter.jobs.empty() && getuid() != 0) {
    filter.users = {getuid()};
  }
  BH_TRY(read_span(line, listing));
  return listing;
}

// `parts` is empty unless the command line names steps.
std::string record_lines(const Table<JobRow>& table, JobRow row,
                         const std::vector<JobSelector>& parts) {
  std::string lines;
  if (selects_part(parts, row.job(), std::nullopt)) lines = table.line(row);
  for (const Step& step : row.view->steps) {
    row.step = &step;
    if (selects_part(parts, row.job(), step.id)) lines += table.line(row);
  }
  return lines;
}

Result<> run_sacct(const CommandLine& line) {
  if (line.has("helpformat")) {
    print_account_fields();
    return {};
  }
  BH_LET(const Table<JobRow> table, make_account_table(line, choose_fields(line)));
  BH_LET(const ListHistory listing, read_listing(line));
  RowContext context;
  BH_LET(context.sizes, read_size_style(line));
  std::vector<JobSelector> parts = listing.filter.jobs;
  const auto names_step = [](const JobSelector& job) { return job.step.has_value(); };
  if (!listing.with_steps || std::none_of(parts.begin(), parts.end(), names_step)) parts.clear();

  Session session;
  BH_TRY(check_clusters_flag(session, line));
  // Held until the first reply, so that a failure leaves no output.
  std::string header = line.has("noheader") ? "" : account_header(table);
  if (line.has("state") && listing.filter.states.empty()) {
    print(header);
    return {};
  }
  TaskOrder order;
  const auto listed = session.for_each_page(listing, [&](JobPage& page) {
    print(std::exchange(header, ""));
    context.cluster = page.cluster;
    context.now = page.now;
    for (const JobView& view : page.jobs) {
      print(order.add(view.job, record_lines(table, {&context, &view}, parts)));
    }
  });
  print(order.drain());
  if (!listed) return report_refusal("", listed.error());
  return {};
}

}  // namespace

int sacct_main(int argc, char** argv) { return run_with_flags(kSyntax, argc, argv, run_sacct); }

}  // namespace bulkhead
