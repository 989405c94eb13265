#include "api/views/job_use.h"
#include "api/views/selection.h"
#include "front/cli/commands.h"
#include "front/cli/listing/account_table.h"
#include "front/cli/listing/queries.h"
#include "front/cli/run/older_keepers.h"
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
    {'i', "pidformat", "", "a line for each node, with the ids of the step's processes"},
    {'v', "verbose", "", "name each step before its nodes are asked"},
};

constexpr CommandSyntax kSyntax = {
    .operands = "[JOB[.STEP],...]",
    .summary = "Shows what running steps have used so far.",
    .example = "sstat -a -j 1234 -o JobID,AveCPU,MaxRSS",
    .flags = kFlags,
};

constexpr std::string_view kDefaultFields =
    "JobID,AllocTRES,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,"
    "MaxRSSTask,AveRSS,"
    "MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,"
    "AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy,MaxDiskRead,"
    "MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,"
    "AveDiskWrite,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,"
    "TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutAve,"
    "TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,TRESUsageOutMinNode,"
    "TRESUsageOutMinTask,TRESUsageOutTot";

api::Cell process_ids(const api::JobRow& row) {
  std::vector<std::string> ids;
  for (const StepProcess& process : *row.processes) ids.push_back(std::to_string(process.pid));
  return join(ids, ",");
}

// Those of its default format and a few more, by name.
std::vector<Field<api::JobRow>> step_fields() {
  std::vector<Field<api::JobRow>> fields = {
      {.name = "Nodelist", .get = BH_CELL(r.nodes()), .width = 20},
      {.name = "Pids", .get = process_ids, .width = 20}};
  for (const std::string_view list :
       {kDefaultFields, std::string_view("ConsumedEnergyRaw,ReqCPUFreq")}) {
    for (const std::string_view name : split(list, ','))
      fields.push_back(*find_field(account_fields(), name));
  }
  std::ranges::sort(fields, {},
                    [](const Field<api::JobRow>& field) { return to_lower(field.name); });
  return fields;
}

// The step, or its part on each node where it still runs.
std::vector<Step> parts_to_meter(const Step& step, bool by_node) {
  if (!by_node) return {step};
  Step bare = step;
  bare.usage = {};
  bare.shares.clear();
  std::vector<Step> parts;
  for (const NodeShare& share : step.shares) {
    if (!share.released) parts.emplace_back(bare).shares = {share};
  }
  return parts;
}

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
  const std::vector<Field<api::JobRow>> fields = step_fields();
  if (line.has("helpformat")) return finish_with(field_help<api::JobRow>(fields, false));
  const bool by_node = line.has("pidformat");
  const std::string names =
      api::text_or(line.joined("format"), by_node ? "JobID,Nodelist,Pids" : kDefaultFields);
  BH_LET(const Table<api::JobRow> table, make_account_table(line, names, fields));
  const bool with_processes = std::ranges::any_of(
      table.fields, [](const Field<api::JobRow>* field) { return field->get == process_ids; });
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
      const bool lists = with_processes && check_lists_processes(row.job());
      for (Step& part : parts_to_meter(*row.step, by_node)) {
        const api::Answer<Metered> metered = api::read_meters(session, part, lists);
        if (!metered) {
          outcome = report_refusal(format("cannot read step {}", row.id().text), metered.error());
          continue;
        }
        part.usage = metered->usage;
        print(table.line({&context, row.view, &part, &metered->processes}));
      }
    }
  }
  return outcome;
}

}  // namespace

// Its fields are among those of sacct.
constexpr Command kSstatCommand{"sstat", &kSyntax, run_sstat};

}  // namespace bulkhead::front::inline cli
