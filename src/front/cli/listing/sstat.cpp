#include "api/views/job_use.h"
#include "api/views/selection.h"
#include "front/cli/commands.h"
#include "front/cli/listing/account_table.h"
#include "front/cli/listing/queries.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr Flag kFlags[] = {
    {'a', "allsteps", "", "every running step of each job, not only the first"},
    {'o', "format fields", "LIST", "the fields: JobID,MaxRSS%15", "SSTAT_FORMAT"},
    {'e', "helpformat", "", "list the fields"},
    {'j', "jobs", "LIST", "the jobs or steps"},
    {0, "noconvert", "", "show sizes in bytes"},
    {'n', "noheader", "", "leave out the header"},
    {'p', "parsable", "", "end each field with |"},
    {'P', "parsable2", "", "put | between fields"},
    {'v', "verbose", "", "name each step before its nodes are asked"},
};

constexpr CommandSyntax kSyntax = {
    .operands = "[JOB[.STEP],...]",
    .summary = "Shows what running steps have used so far.",
    .example = "sstat -a -j 1234 -o JobID,AveCPU,MaxRSS",
    .flags = kFlags,
    .unsupported = "pidformat",
};

constexpr std::string_view kDefaultFields =
    "JobID,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,"
    "MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,"
    "AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy,MaxDiskRead,"
    "MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,"
    "AveDiskWrite,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,"
    "TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutAve,"
    "TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,TRESUsageOutMinNode,"
    "TRESUsageOutMinTask,TRESUsageOutTot";

// A job alone means its first running step that is not the script.
std::vector<api::JobRow> chosen_steps(const JobPage& queue, const JobSelector& selector, bool all,
                                      const api::RowContext& context) {
  std::vector<api::JobRow> rows;
  for (const JobView& view : queue.jobs) {
    if (!selects(selector, view.job)) continue;
    for (const Step& step : view.steps) {
      if (!all && (selector.step ? step.id != *selector.step : step.id == kBatchStep)) continue;
      rows.push_back({&context, &view, &step});
      if (!all) break;
    }
  }
  return rows;
}

Result<> run_sstat(const CommandLine& line) {
  if (line.has("helpformat")) return finish_with(field_help(account_fields(), false));
  BH_LET(const Table<api::JobRow> table,
         make_account_table(line, api::text_or(line.joined("format"), kDefaultFields)));
  BH_LET(const api::SizeStyle sizes, read_size_style(line));
  ListJobs listing{.with_steps = true};
  BH_LET(listing.filter.jobs,
         api::parse_job_selectors(line.joined("jobs") + ',' + join(line.operands, ",")));
  if (listing.filter.jobs.empty()) return fail("You didn't give me any jobs to stat.");

  api::Session session;
  BH_LET(const JobPage queue, fetch_queue(session, listing));
  const api::RowContext context = listing_context(session, queue, sizes);
  if (!line.has("noheader")) print(account_header(table));
  Result<> outcome;
  for (const JobSelector& selector : listing.filter.jobs) {
    const auto rows = chosen_steps(queue, selector, line.has("allsteps"), context);
    if (rows.empty()) print_error("no steps running for job {}", to_string(selector));
    for (const api::JobRow& row : rows) {
      if (line.has("verbose"))
        print_message(format("reading step {} on {}", row.id().text, row.nodes()));
      const api::Answer<Usage> usage = api::read_meters(session, *row.step);
      if (!usage) {
        outcome = report_refusal(format("cannot read step {}", row.id().text), usage.error());
        continue;
      }
      Step metered = *row.step;
      metered.usage = *usage;
      print(table.line({&context, row.view, &metered}));
    }
  }
  return outcome;
}

}  // namespace

// Its fields are those of sacct.
constexpr Command kSstatCommand{"sstat", &kSyntax, run_sstat};

}  // namespace bulkhead::front::inline cli
