#include "api/views/json/status_json.h"
#include "base/units.h"
#include "front/cli/commands.h"
#include "front/cli/listing/queries.h"
#include "front/cli/print_document.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

constexpr Flag kFlags[] = {
    {'a', "all", "", "show every section, as always"},
    kClustersFlag,
    kJsonFlag,
    {'r', "reset", "", "start the counts again"},
    {'i', "sort-by-id", "", "sort the requests by name, not by count"},
    kYamlFlag,
};

constexpr CommandSyntax kSyntax = {
    .summary = "Shows what the controller has done, how long it takes, and its memory by part.",
    .example = "sdiag --json",
    .flags = kFlags,
    .unsupported = "no-trunc sort-by-time sort-by-time2",
};

void print_jobs(const Diagnostics& figures) {
  const std::string rule(55, '*');
  const auto moment = [](UnixTime time) { return format("{} ({})", api::date_text(time), time); };
  print(format("{0}\nsdiag output at {1}\nData since      {2}\n{0}\n", rule, moment(figures.now),
               moment(figures.since)));
  print("Server thread count:  1\n\n");
  print(
      format("Jobs submitted: {}\nJobs started:   {}\nJobs completed: {}\nJobs canceled:  {}\n"
             "Jobs failed:    {}\nJobs preempted: {}\n\n",
             figures.jobs_submitted, figures.jobs_started, figures.jobs_completed,
             figures.jobs_cancelled, figures.jobs_failed, figures.jobs_preempted));
  print(format("Job states ts:  {}\nJobs pending:   {}\nJobs running:   {}\n\n",
               moment(figures.now), figures.jobs_pending, figures.jobs_running));
}

void print_work(const Diagnostics& figures) {
  print(
      format("Main schedule statistics (microseconds):\n\tLast cycle:   {}\n\tMax cycle:    {}\n"
             "\tTotal cycles: {}\n\tMean cycle:   {}\n\tCycles per minute: {}\n"
             "\tLast queue length: {}\n\tGroups of like jobs: {}\n\n",
             figures.last_slice_us, figures.longest_slice_us, figures.slices,
             api::whole_mean(figures.total_slice_us, figures.slices),
             api::cycles_per_minute(figures), figures.jobs_pending, figures.shapes));
  print(
      format("Backfilling stats\n\tTotal backfilled jobs (since last stats cycle start): {}\n"
             "\tTotal cycles: {}\n\n",
             figures.jobs_backfilled, figures.passes));
  print(format("Store statistics (microseconds):\n\tTotal commits: {}\n\tMean commit:   {}\n\n",
               figures.commits, api::whole_mean(figures.total_commit_us, figures.commits)));
  print("Controller memory (bytes)\n");
  const auto print_size = [](std::string_view name, uint64_t bytes) {
    print(format("\t{:<24}{:>12} ({})\n", printable(name), bytes, describe_bytes(bytes)));
  };
  print_size("resident", figures.resident_bytes);
  for (const auto& [name, bytes] : figures.memory_bytes) print_size(name, bytes);
  print("\nRemote Procedure Call statistics by message type\n");
  for (const auto& [name, count] : figures.requests)
    print(format("\t{:<40} count:{}\n", printable(name), count));
}

Result<> run_sdiag(const CommandLine& line) {
  api::Session session;
  BH_TRY(check_clusters_flag(session, line));
  BH_LET(Diagnostics figures,
         reported(session.ask<Diagnostics>(ShowDiagnostics{line.has("reset")})));
  if (line.has("reset")) return finish_with("Reset scheduling statistics\n");
  const bool by_name = line.has("sort-by-id");
  std::stable_sort(figures.requests.begin(), figures.requests.end(),
                   [&](const Figure& a, const Figure& b) {
                     return by_name ? a.name < b.name : a.value > b.value;
                   });
  if (!wants_document(line)) {
    print_jobs(figures);
    print_work(figures);
    return {};
  }
  BH_LET(const ClusterView site, fetch_site(session));
  BH_LET(api::Document document, open_document(line));
  document.object("statistics", [&] { api::write_statistics(document, figures); });
  finish_document(document, line, site.name);
  return {};
}

}  // namespace

constexpr Command kSdiagCommand{"sdiag", &kSyntax, run_sdiag};

}  // namespace bulkhead::front::inline cli
