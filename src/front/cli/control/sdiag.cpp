#include <algorithm>
#include <tuple>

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
    {'i', "sort-by-id", "", "sort the requests by name or user id, not by count"},
    {'t', "sort-by-time", "", "sort the requests by their total time"},
    {'T', "sort-by-time2", "", "sort the requests by their mean time"},
    {0, "no-trunc", "", "cut no line short, as always"},
    kYamlFlag,
};

constexpr CommandSyntax kSyntax = {
    .summary = "Shows what the controller has done, how long it takes, and its memory by part.",
    .example = "sdiag --json",
    .flags = kFlags,
};

void print_jobs(const Diagnostics& figures) {
  const std::string rule(55, '*');
  const auto moment = [](UnixTime time) { return format("{} ({})", api::date_text(time), time); };
  print(format("{0}\nsdiag output at {1}\nData since      {2}\n{0}\n", rule, moment(figures.now),
               moment(figures.since)));
  // One loop serves all requests and agents, and a record is stored before it is acknowledged.
  print(
      format("Server thread count:  1\nRPC queue enabled:    0\nAgent queue size:     {}\n"
             "Agent count:          0\nAgent thread count:   0\nDBD Agent queue size: 0\n\n",
             figures.congested_agents));
  print(
      format("Jobs submitted: {}\nJobs started:   {}\nJobs completed: {}\nJobs canceled:  {}\n"
             "Jobs failed:    {}\nJobs preempted: {}\n\n",
             figures.jobs_submitted, figures.jobs_started, figures.jobs_completed,
             figures.jobs_cancelled, figures.jobs_failed, figures.jobs_preempted));
  print(format("Job states ts:  {}\nJobs pending:   {}\nJobs running:   {}\n\n",
               moment(figures.now), figures.jobs_pending, figures.jobs_running));
}

// The same passes start jobs in order and backfill, so the two sections share their times.
void print_scheduling(const Diagnostics& figures) {
  const uint64_t mean_us = api::whole_mean(figures.total_slice_us, figures.slices);
  const uint64_t depth = api::whole_mean(figures.pass_steps, figures.passes);
  print(
      format("Main schedule statistics (microseconds):\n\tLast cycle:   {}\n\tMax cycle:    {}\n"
             "\tTotal cycles: {}\n\tMean cycle:   {}\n\tMean depth cycle:  {}\n"
             "\tCycles per minute: {}\n\tLast queue length: {}\n\tLanes of the queue: {}\n\n",
             figures.last_slice_us, figures.longest_slice_us, figures.slices, mean_us, depth,
             api::cycles_per_minute(figures), figures.jobs_pending, figures.shapes));
  print(
      format("Backfilling stats\n\tTotal backfilled jobs (since last slurm start): {}\n"
             "\tTotal backfilled jobs (since last stats cycle start): {}\n\tTotal cycles: {}\n"
             "\tLast cycle: {}\n\tMax cycle:  {}\n\tMean cycle: {}\n\tDepth Mean: {}\n"
             "\tLast queue length: {}\n\n",
             figures.jobs_backfilled_earlier + figures.jobs_backfilled, figures.jobs_backfilled,
             figures.passes, figures.last_slice_us, figures.longest_slice_us, mean_us, depth,
             figures.jobs_pending));
}

void print_requests(const Diagnostics& figures) {
  const auto print_tally = [](const std::string& subject, const RequestTally& tally) {
    print(format("\t{} count:{:<6} ave_time:{:<6} total_time:{}\n", printable(subject), tally.count,
                 api::whole_mean(tally.total_us, tally.count), tally.total_us));
  };
  print("\nRemote Procedure Call statistics by message type\n");
  for (const RequestTally& tally : figures.requests_by_kind)
    print_tally(format("{:<40}({:5})", tally.kind, api::request_number(tally.kind)), tally);
  print("\nRemote Procedure Call statistics by user\n");
  for (const RequestTally& tally : figures.requests_by_user)
    print_tally(format("{:<16}({:8})", api::cached_user_name(tally.uid), tally.uid), tally);
  print("\nPending RPC statistics\n\tNo pending RPCs\n");
}

void sort_requests(const CommandLine& line, std::vector<RequestTally>& tallies) {
  const auto weight = [&](const RequestTally& tally) -> uint64_t {
    if (line.has("sort-by-time2")) return api::whole_mean(tally.total_us, tally.count);
    if (line.has("sort-by-time")) return tally.total_us;
    return line.has("sort-by-id") ? 0 : tally.count;
  };
  std::ranges::sort(tallies, {}, [&](const RequestTally& tally) {
    return std::tuple(UINT64_MAX - weight(tally), tally.kind, tally.uid);
  });
}

void print_work(const Diagnostics& figures) {
  print(format("Store statistics (microseconds):\n\tTotal commits: {}\n\tMean commit:   {}\n\n",
               figures.commits, api::whole_mean(figures.total_commit_us, figures.commits)));
  print("Controller memory (bytes)\n");
  const auto print_size = [](std::string_view name, uint64_t bytes) {
    print(format("\t{:<24}{:>12} ({})\n", printable(name), bytes, describe_bytes(bytes)));
  };
  print_size("resident", figures.resident_bytes);
  for (const auto& [name, bytes] : figures.memory_bytes) print_size(name, bytes);
}

Result<> run_sdiag(const CommandLine& line) {
  api::Session session;
  BH_TRY(check_clusters_flag(session, line));
  BH_LET(Diagnostics figures,
         reported(session.ask<Diagnostics>(ShowDiagnostics{line.has("reset")})));
  if (line.has("reset")) return finish_with("Reset scheduling statistics\n");
  sort_requests(line, figures.requests_by_kind);
  sort_requests(line, figures.requests_by_user);
  if (!wants_document(line)) {
    print_jobs(figures);
    print_scheduling(figures);
    print_work(figures);
    print_requests(figures);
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
