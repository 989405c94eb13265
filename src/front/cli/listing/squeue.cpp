#include <limits>
#include <memory>
#include <set>

#include "api/views/selection.h"
#include "base/environment.h"
#include "base/users.h"
#include "front/cli/commands.h"
#include "front/cli/listing/fields.h"
#include "front/cli/listing/job_lines.h"
#include "front/cli/listing/queries.h"
#include "front/cli/print_document.h"
#include "front/console/console.h"
#include "model/lists.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr Flag kFlags[] = {
    {'A', "account accounts", "LIST", "only jobs of these accounts", "SQUEUE_ACCOUNT"},
    {'a', "all", "", "jobs in hidden partitions too", "SQUEUE_ALL"},
    {'r', "array", "", "a line for each task of an array", "SQUEUE_ARRAY"},
    kClustersFlag,
    {0, "expand-patterns", "", "show file names with their patterns filled in, as always"},
    {'o', "format", "FORMAT", "fields by letter: \"%.10i %j\" ($SQUEUE_FORMAT)"},
    {'O', "Format", "LIST", "fields by name: JobID:10,Name ($SQUEUE_FORMAT2)"},
    {0, "helpformat", "", "list the letters of -o"},
    {0, "helpFormat", "", "list the names of -O"},
    {0, "helpstate", "", "list the states"},
    {0, "hide", "", "no jobs in hidden partitions, even for root"},
    kIterateFlag,
    {'j', "jobs", "[LIST]", "only these jobs"},
    kJsonFlag,
    {'L', "licenses license", "LIST", "only jobs that ask for one of these licenses",
     "SQUEUE_LICENSES"},
    kLocalFlag,
    {'l', "long", "", "add the time limit, and spell out the state"},
    {0, "me", "", "only my jobs"},
    {'n', "name", "LIST", "only jobs with these names", "SQUEUE_NAMES"},
    {0, "noconvert", "", "show memory in megabytes"},
    {'w', "nodelist nodes node", "HOSTS", "only jobs on these nodes"},
    {'h', "noheader", "", "leave out the header"},
    {0, "only-job-state", "", "only the id and the state"},
    {'p', "partition partitions", "LIST", "only jobs in these partitions", "SQUEUE_PARTITION"},
    {'P', "priority", "", "a waiting job once for each of its partitions", "SQUEUE_PRIORITY"},
    {'q', "qos", "LIST", "only jobs with these qualities of service", "SQUEUE_QOS"},
    {'R', "reservation", "LIST", "only jobs in these reservations"},
    {0, "sibling", "", "only this cluster's jobs, as always"},
    {'S', "sort", "KEYS", "sort by these fields: P,-t", "SQUEUE_SORT"},
    {0, "start", "", "waiting jobs and their start times"},
    {'t', "states", "LIST", "only jobs in these states, or \"all\"", "SQUEUE_STATES"},
    {'s', "steps", "[LIST]", "list running steps instead of jobs"},
    {'u', "user users", "LIST", "only jobs of these users", "SQUEUE_USERS"},
    {'v', "verbose", "", "begin with the date"},
    kYamlFlag,
};

constexpr CommandSyntax kSyntax = {
    .operands = "[JOB,...]",
    .summary = "Lists the jobs that wait or run.",
    .example = "squeue --me -t RUNNING -o '%.10i %.20j %.10M %R'",
    .flags = kFlags,
};

FormatChoice choose_format(const CommandLine& line) {
  if (auto text = line.value("format")) return {*text};
  if (auto text = line.value("Format")) return {*text, true};
  if (line.has("steps")) return {"%.15i %.8j %.9P %.8u %.9M %N"};
  if (line.has("only-job-state")) return {"%.18i %.2t"};
  if (line.has("start")) return {"%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"};
  if (line.has("long")) return {"%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"};
  if (auto text = get_variable("SQUEUE_FORMAT")) return {*text};
  if (auto text = get_variable("SQUEUE_FORMAT2")) return {*text, true};
  return {"%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"};
}

std::string choose_order(const CommandLine& line) {
  if (auto keys = line.value("sort")) return *keys;
  if (line.has("steps")) return "P,i";
  return line.has("start") ? "S,-Q,i" : "P,t,-Q,i";
}

// As in Slurm, an unknown user is reported, and has no jobs.
api::JobCriteria criteria_of_known_users(const CommandLine& line) {
  api::JobCriteria criteria = job_criteria(line);
  std::vector<std::string> users = line.list("user");
  for (std::string& user : users) {
    const Result<UserId> uid = api::parse_user(user);
    if (!uid) print_error("{}", uid.error().message);
    user = std::to_string(uid.value_or(std::numeric_limits<UserId>::max()));
  }
  if (!users.empty()) criteria.user = join(users, ",");
  return criteria;
}

// A node may be named by its host too, and this host's by "localhost".
Result<> resolve_nodes(api::Session& session, std::vector<std::string>& names) {
  if (names.empty()) return {};
  BH_LET(const api::ListedCluster cluster, fetch_cluster(session));
  if (cluster.listed.empty()) return {};  // PrivateData hides them
  for (std::string& name : names) {
    if (cluster.find_node(name) != nullptr) continue;
    const std::string host = name == "localhost" ? short_host_name() : name;
    auto node = std::ranges::find(cluster.listed, host,
                                  [](const api::ListedNode& each) { return host_of(each.spec); });
    // On one machine, every node is local.
    if (node == cluster.listed.end() && name == "localhost" && cluster.leader.empty())
      node = cluster.listed.begin();
    if (node == cluster.listed.end()) return fail("Invalid node name {}", name);
    name = node->spec.name;
  }
  return {};
}

Result<ListJobs> read_listing(const CommandLine& line) {
  ListJobs listing{.with_steps = line.has("steps"), .with_priority_factors = line.has("priority")};
  JobFilter& filter = listing.filter;
  BH_LET(filter, api::read_job_attributes(criteria_of_known_users(line)));
  // The list is optional for -j and -s, so after a space it arrives as an operand.
  const std::string ids =
      join({line.joined("jobs"), line.joined("steps"), join(line.operands, ",")}, ",");
  BH_LET(filter.jobs, api::parse_job_selectors(ids));
  if (line.has("states")) {
    BH_LET(filter.states, api::parse_job_states(line.list("states")));
  } else if (line.has("start")) {
    filter.states = {JobState::kPending};
  } else {
    filter.states = {JobState::kPending, JobState::kRunning, JobState::kCompleting,
                     JobState::kSuspended};
  }
  listing.with_recently_ended =
      !filter.jobs.empty() || std::ranges::any_of(filter.states, is_final);
  return listing;
}

// The options that the controller does not apply.
class JobSieve {
 public:
  JobSieve(api::Session& session, const CommandLine& line, const JobFilter& filter)
      : session_(session),
        filter_(filter),
        licenses_(line.list("licenses")),
        hides_(line.has("hide")),
        may_hide_(filter.jobs.empty() && filter.partitions.empty() && !shows_hidden(line)),
        by_partition_(line.has("priority")),
        by_task_(line.has("array")) {}

  // Visits each of the views that the job is shown as.
  template <class Visit>
  Result<> sift(const JobPage& page, JobView& view, Visit visit) {
    const auto is_named = [&](const Counted& license) { return holds(licenses_, license.name); };
    if (filter_.states.empty() ||
        (!licenses_.empty() && std::ranges::none_of(view.job.spec->resources.licenses, is_named)))
      return {};
    if (hides_ || (may_hide_ && page.has_hidden_partitions)) {
      BH_LET(const bool is_shown, is_in_sight(view.job));
      if (!is_shown) return {};
    }
    if (!by_partition_ && !by_task_) {
      visit(view);
      return {};
    }
    std::vector<JobView> parts = by_partition_ ? split_by_partition(view) : std::vector{view};
    if (by_task_) split_arrays(parts);
    std::ranges::for_each(parts, visit);
    return {};
  }

 private:
  Result<bool> is_in_sight(const Job& job) {
    if (!shown_partitions_) {
      BH_LET(const ClusterView site, fetch_site(session_));
      shown_partitions_.emplace();
      for (const Partition& partition : site.partitions) {
        if (!api::is_out_of_sight(partition)) shown_partitions_->push_back(partition.name);
      }
    }
    return holds_any(*shown_partitions_, split(partition_of(job), ','));
  }

  // A waiting job with several partitions has a priority in each.
  std::vector<JobView> split_by_partition(const JobView& view) const {
    std::vector<JobView> copies;
    for (const std::string_view name : split(partition_of(view.job), ',')) {
      if (!admits(filter_.partitions, name)) continue;
      JobView& copy = copies.emplace_back(view);
      auto spec = std::make_shared<JobSpec>(*view.job.spec);
      spec->partition = name;
      copy.job.spec = std::move(spec);
      for (const PriorityFactors& factors : view.factors) {
        if (factors.partition == name) copy.priority = factors.priority;
      }
    }
    return copies;
  }

  api::Session& session_;
  const JobFilter& filter_;
  std::vector<std::string> licenses_;
  bool hides_;
  bool may_hide_;
  bool by_partition_;
  bool by_task_;
  std::optional<std::vector<std::string>> shown_partitions_;
};

// If only states that no job can have were asked for, a document still names the cluster.
ListJobs as_asked_of_controller(ListJobs listing) {
  if (listing.filter.states.empty()) listing.filter.states = {JobState::kRequeued};
  return listing;
}

api::RowContext queue_context(api::Session& session, const CommandLine& line,
                              const ListJobs& listing, const JobPage& page) {
  api::RowContext context = listing_context(session, page, {.converts = !line.has("noconvert")});
  context.splits_arrays = line.has("array") || api::names_tasks(listing.filter);
  return context;
}

Result<> list_as_document(api::Session& session, const CommandLine& line, const ListJobs& listing,
                          Fields<api::JobRow> fields) {
  ListJobs asked = as_asked_of_controller(listing);
  asked.with_steps = true;  // it tells how much of each node they use
  BH_LET(JobPage queue, fetch_queue(session, asked));
  BH_TRY(require_known_job(listing.filter, queue));
  JobSieve sieve(session, line, listing.filter);
  for (JobView& view : std::exchange(queue.jobs, {}))
    BH_TRY(sieve.sift(queue, view, [&](JobView& part) { queue.jobs.push_back(std::move(part)); }));
  const api::RowContext context = queue_context(session, line, listing, queue);
  std::vector<api::JobRow> rows = job_rows(queue, listing, context);
  BH_TRY(sort_rows(rows, fields, choose_order(line)));
  return print_queue_document(line, context, rows, listing.with_steps);
}

Result<> gather_lines(api::Session& session, const CommandLine& line, const ListJobs& listing,
                      JobLines<api::JobRow>& lines) {
  JobSieve sieve(session, line, listing.filter);
  std::optional<api::RowContext> context;
  Result<> sifted;
  const auto take = [&](const JobPage& page, JobView& view) {
    if (!context) context = queue_context(session, line, listing, page);
    context->now = page.now;
    lines.begin_job(view.job.id);
    sifted = sieve.sift(page, view, [&](const JobView& part) {
      for_each_row(part, listing, *context, [&](const api::JobRow& row) { lines.add(row); });
    });
    return sifted.has_value();
  };
  BH_LET(const JobPage last,
         reported(api::for_each_job(session, as_asked_of_controller(listing), take)));
  BH_TRY(sifted);
  return require_known_job(listing.filter, last);
}

Result<> run_squeue(const CommandLine& line) {
  BH_LET(ListJobs listing, read_listing(line));
  const bool of_steps = listing.with_steps;
  const Fields<api::JobRow> fields = of_steps ? queue_step_fields() : queue_fields();
  if (line.has("helpformat") || line.has("helpFormat") || line.has("helpstate")) {
    return finish_with(line.has("helpstate") ? job_state_help()
                                             : field_help(fields, line.has("helpformat")));
  }
  BH_LET(Table<api::JobRow> table,
         make_table(fields, choose_format(line), of_steps ? "job step" : "job"));
  table.uncut = "lLM";  // the durations
  listing.with_estimates =
      !of_steps && (line.has("start") || wants_document(line) || table.shows_any("eSY"));

  api::Session session;
  BH_LET(const std::string named_cluster, check_clusters_flag(session, line));
  BH_TRY(resolve_nodes(session, listing.filter.nodes));
  return repeat_listing(line, [&]() -> Result<> {
    if (wants_document(line)) return list_as_document(session, line, listing, fields);
    BH_LET(auto sorter, RowSorter<api::JobRow>::make(fields, choose_order(line)));
    JobLines lines(table, std::move(sorter));
    BH_TRY(gather_lines(session, line, listing, lines));
    lines.finish();
    print_heading(line, named_cluster, lines.header());
    lines.print_rows();
    return {};
  });
}

Catalogue catalogue() {
  return {catalogue_list("Job fields", queue_fields()),
          catalogue_list("Step fields", queue_step_fields())};
}

}  // namespace

constexpr Command kSqueueCommand{"squeue", &kSyntax, run_squeue, catalogue};

}  // namespace bulkhead::front::inline cli
