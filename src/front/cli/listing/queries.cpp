#include "front/cli/listing/queries.h"

#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "api/views/job_use.h"
#include "base/clock.h"
#include "front/cli/listing/columns.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

// A job that ends during the listing can come twice, and the later record is the newer.
void keep_newest_in_order(std::vector<JobView>& jobs) {
  const auto goes_back = [](const JobView& a, const JobView& b) { return a.job.id >= b.job.id; };
  if (std::ranges::adjacent_find(jobs, goes_back) == jobs.end()) return;
  std::map<JobId, JobView> newest;
  for (JobView& view : jobs) newest[view.job.id] = std::move(view);
  jobs.clear();
  for (auto& [id, view] : newest) jobs.push_back(std::move(view));
}

}  // namespace

Failure report_refusal(std::string_view context, const Refusal& refusal) {
  print_refusal(context, refusal);
  return already_reported();
}

Result<ClusterView> fetch_cluster(api::Session& session, ShowCluster request) {
  return reported(session.ask<ClusterView>(request));
}
Result<ClusterView> fetch_site(api::Session& session) {
  return fetch_cluster(session, {.without_nodes = true});
}

api::RowContext listing_context(api::Session& session, const JobPage& page, api::SizeStyle sizes) {
  return api::row_context(session, page, sizes, [](const Refusal& why) { print_refusal("", why); });
}

Result<std::string> check_clusters_flag(api::Session& session, const CommandLine& line) {
  const std::vector<std::string> names = line.list("clusters");
  if (names.empty()) return "";
  BH_LET(const ClusterView cluster, fetch_site(session));
  for (const std::string& name : names) {
    if (name != "all" && name != cluster.name)
      return fail("No cluster '{}' is known: this one is '{}'", name, cluster.name);
  }
  return cluster.name;
}

Result<JobPage> fetch_queue(api::Session& session, const ListJobs& listing) {
  std::vector<JobView> jobs;
  BH_LET(JobPage queue,
         reported(api::for_each_job(session, listing, [&](const JobPage&, JobView& view) {
           jobs.push_back(api::keep_view(std::move(view)));
           return true;
         })));
  keep_newest_in_order(jobs);
  queue.jobs = std::move(jobs);
  return queue;
}

void split_arrays(std::vector<JobView>& jobs) {
  std::vector<JobView> tasks;
  for (JobView& view : jobs) {
    if (!view.job.array || array_task(view.job)) {
      tasks.push_back(std::move(view));
      continue;
    }
    for (const uint32_t task : std::exchange(view.job.array->tasks, {}).values())
      tasks.emplace_back(view).job.array->tasks = IndexSet::of({task});
  }
  jobs = std::move(tasks);
}

std::vector<api::JobRow> job_rows(const JobPage& queue, const ListJobs& listing,
                                  const api::RowContext& context) {
  std::vector<api::JobRow> rows;
  for (const JobView& view : queue.jobs)
    for_each_row(view, listing, context, [&](const api::JobRow& row) { rows.push_back(row); });
  return rows;
}

bool shows_hidden(const CommandLine& line) {
  return !line.has("hide") && (line.has("all") || getuid() == 0);
}

Result<> require_known_job(const JobFilter& filter, const JobPage& queue) {
  if (filter.jobs.size() != 1 || queue.unknown.empty()) return {};
  return fail_bare("slurm_load_jobs error: Invalid job id specified");
}

std::string job_state_help() {
  std::vector<std::string> names;
  for (const JobState state : all_job_states()) names.emplace_back(state_name(state));
  return name_grid(names);
}

api::JobCriteria job_criteria(const CommandLine& line) {
  api::JobCriteria criteria;
  for (const auto& [name, member] : api::kJobCriteria) {
    if (line.has(name)) criteria.*member = line.joined(name);
  }
  if (line.has("me")) criteria.only_user = getuid();
  return criteria;
}

Result<> repeat_listing(const CommandLine& line, const std::function<Result<>()>& list) {
  const std::optional<std::string> interval = line.value("iterate");
  if (!interval) return list();
  const uint32_t seconds = parse_number<uint32_t>(*interval).value_or(0);
  if (seconds == 0) return fail("--iterate={}: expected a number of seconds above 0", *interval);
  for (;; sleep(seconds)) {
    BH_TRY(list());
    print("\n");
    if (!flush_output()) return {};
  }
}

void print_heading(const CommandLine& line, std::string_view named_cluster,
                   std::string_view header) {
  if (line.has("noheader")) return;
  if (line.has("long") || line.has("iterate") || line.has("verbose"))
    print(api::date_text(unix_now()) + '\n');
  if (!named_cluster.empty()) print(format("CLUSTER: {}\n", named_cluster));
  print(header);
}

}  // namespace bulkhead::front::inline cli
