#include "base/environment.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/listing/job_row.h"
#include "cli/listing/queries.h"
#include "cli/listing/selection.h"

namespace bulkhead {
namespace {

constexpr Flag kFlags[] = {
    {'A', "account accounts", "LIST", "only jobs of these accounts", "SQUEUE_ACCOUNT"},
    {'a', "all", "", "jobs in hidden partitions too, as always"},
    {'r', "array", "", "a line for each task of an array", "SQUEUE_ARRAY"},
    kClustersFlag,
    {'o', "format", "FORMAT", "fields by letter: \"%.10i %j\" ($SQUEUE_FORMAT)"},
    {'O', "Format", "LIST", "fields by name: JobID:10,Name ($SQUEUE_FORMAT2)"},
    {'j', "jobs", "[LIST]", "only these jobs"},
    {'l', "long", "", "add the time limit, and spell out the state"},
    {0, "me", "", "only my jobs"},
    {'n', "name", "LIST", "only jobs with these names", "SQUEUE_NAMES"},
    {0, "noconvert", "", "show memory in megabytes"},
    {'w', "nodelist nodes node", "HOSTS", "only jobs on these nodes"},
    {'h', "noheader", "", "leave out the header"},
    {'p', "partition partitions", "LIST", "only jobs in these partitions", "SQUEUE_PARTITION"},
    {'q', "qos", "LIST", "only jobs with these qualities of service", "SQUEUE_QOS"},
    {'S', "sort", "KEYS", "sort by these fields: P,-t", "SQUEUE_SORT"},
    {0, "start", "", "waiting jobs and their start times"},
    {'t', "states", "LIST", "only jobs in these states, or \"all\"", "SQUEUE_STATES"},
    {'s', "steps", "[LIST]", "list running steps instead of jobs"},
    {'u', "user users", "LIST", "only jobs of these users", "SQUEUE_USERS"},
};

constexpr CommandSyntax kSyntax = {
    .operands = "[JOB,...]",
    .summary = "Lists the jobs that wait or run.",
    .example = "squeue --me -t RUNNING -o '%.10i %.20j %.10M %R'",
    .flags = kFlags,
    .unsupported =
        "federation hide iterate json licenses local only-job-state priority "
        "reservation sibling verbose yaml",
};

FormatChoice choose_format(const CommandLine& line) {
  if (auto text = line.value("format")) return {*text};
  if (auto text = line.value("Format")) return {*text, true};
  if (line.has("steps")) return {"%.15i %.8j %.9P %.8u %.9M %N"};
  if (line.has("start")) return {"%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"};
  if (line.has("long")) return {"%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"};
  if (auto text = get_variable("SQUEUE_FORMAT")) return {*text};
  if (auto text = get_variable("SQUEUE_FORMAT2")) return {*text, true};
  return {"%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"};
}

std::string choose_order(const CommandLine& line) {
  if (auto keys = line.value("sort")) return *keys;
  if (line.has("steps")) return "P,i";
  return line.has("start") ? "S,-p,i" : "P,t,-p,i";
}

Result<ListJobs> read_listing(const CommandLine& line) {
  ListJobs listing{.with_steps = line.has("steps")};
  JobFilter& filter = listing.filter;
  BH_LET(filter, read_job_attributes(line));
  // The list is optional for -j and -s, so after a space it arrives as an operand.
  const std::string ids =
      join({line.joined("jobs"), line.joined("steps"), join(line.operands, ",")}, ",");
  BH_LET(filter.jobs, parse_job_selectors(ids));
  if (line.has("states")) {
    BH_LET(filter.states, parse_job_states(line.list("states")));
  } else if (line.has("start")) {
    filter.states = {JobState::kPending};
  } else {
    filter.states = {JobState::kPending, JobState::kRunning, JobState::kCompleting};
  }
  listing.with_recently_ended =
      !filter.jobs.empty() || std::any_of(filter.states.begin(), filter.states.end(), is_final);
  return listing;
}

void split_arrays(std::vector<JobView>& jobs) {
  std::vector<JobView> tasks;
  for (JobView& view : jobs) {
    if (!view.job.array || array_task(view.job)) {
      tasks.push_back(std::move(view));
      continue;
    }
    for (const uint32_t task : std::exchange(view.job.array->tasks, {}).values()) {
      tasks.emplace_back(view).job.array->tasks = IndexSet::of({task});
    }
  }
  jobs = std::move(tasks);
}

std::vector<JobRow> make_rows(const JobPage& queue, const ListJobs& listing,
                              const RowContext& context) {
  std::vector<JobRow> rows;
  for (const JobView& view : queue.jobs) {
    if (!listing.with_steps) rows.push_back({&context, &view});
    for (const Step& step : view.steps) {
      if (listing.with_steps && selects_part(listing.filter.jobs, view.job, step.id)) {
        rows.push_back({&context, &view, &step});
      }
    }
  }
  return rows;
}

Result<> run_squeue(const CommandLine& line) {
  BH_LET(const ListJobs listing, read_listing(line));
  const Fields<JobRow> fields = listing.with_steps ? queue_step_fields() : queue_fields();
  BH_LET(Table<JobRow> table,
         make_table(fields, choose_format(line), listing.with_steps ? "job step" : "job"));

  Session session;
  BH_LET(const std::string named_cluster, check_clusters_flag(session, line));
  JobPage queue;
  if (!listing.filter.states.empty()) {
    BH_LET(queue, fetch_queue(session, listing));
    BH_TRY(require_known_job(listing.filter, queue));
  }
  if (line.has("array")) split_arrays(queue.jobs);

  const RowContext context{
      .cluster = queue.cluster, .now = queue.now, .sizes = {.converts = !line.has("noconvert")}};
  std::vector<JobRow> rows = make_rows(queue, listing, context);
  BH_TRY(sort_rows(rows, fields, choose_order(line)));
  table.fit_to(rows);
  if (!line.has("noheader")) {
    if (line.has("long")) print(date_line());
    if (!named_cluster.empty()) print(format("CLUSTER: {}\n", named_cluster));
    print(table.header());
  }
  for (const JobRow& row : rows) print(table.line(row));
  return {};
}

}  // namespace

int squeue_main(int argc, char** argv) { return run_with_flags(kSyntax, argc, argv, run_squeue); }

}  // namespace bulkhead
