// The queue and the history, sent a page at a time.
#include <algorithm>
#include <type_traits>

#include "api/views/job_use.h"
#include "api/views/json/envelope.h"
#include "api/views/json/job_json.h"
#include "api/views/selection.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/time_spec.h"
#include "front/web/rest/operations.h"
#include "model/lists.h"

namespace bulkhead::front::inline web {
namespace {

struct FilterParameter {
  const char* name;
  api::JobCriterion criterion;
  const char* description;
};

constexpr FilterParameter kFilterParameters[] = {
    {"users", &api::JobCriteria::user, "Only jobs of these users"},
    {"groups", &api::JobCriteria::group, "Only jobs of these groups"},
    {"account", &api::JobCriteria::account, "Only jobs of these accounts"},
    {"partition", &api::JobCriteria::partition, "Only jobs in these partitions"},
    {"qos", &api::JobCriteria::qos, "Only jobs with these qualities of service"},
    {"reservation", &api::JobCriteria::reservation, "Only jobs in these reservations"},
    {"wckey", &api::JobCriteria::wckey, "Only jobs with these wckeys"},
    {"job_name", &api::JobCriteria::name, "Only jobs with these names"},
    {"node", &api::JobCriteria::nodelist, "Only jobs on these nodes"},
    {"state", &api::JobCriteria::state, "Only jobs in these states"},
};

Result<JobFilter> read_listing_filter(const WebCall& call) {
  JobFilter filter;
  if (call.captures.contains("job_id")) {
    BH_LET(filter.jobs.emplace_back(), api::parse_one_job(call.captures.at("job_id")));
    return filter;
  }
  api::JobCriteria criteria;
  for (const FilterParameter& parameter : kFilterParameters)
    criteria.*parameter.criterion = join(listed_in_query(call, parameter.name), ",");
  BH_LET(filter, api::read_job_attributes(criteria));
  BH_LET(filter.states, api::parse_job_states(api::comma_items(criteria.state.value_or(""))));
  // Only states that no job can have were asked for.
  if (filter.states.empty() && !api::comma_items(criteria.state.value_or("")).empty())
    filter.jobs = {{.id = UINT32_MAX}};
  return filter;
}

// A job that ends during a listing of the queue comes again, with the recently ended.
class SeenJobs {
 public:
  bool is_new(JobId id) {
    if (!ids_.empty() && id <= ids_.back()) return !std::ranges::binary_search(ids_, id);
    ids_.push_back(id);
    return true;
  }

 private:
  std::vector<JobId> ids_;
};

template <class Listing>
bool send_job_pages(api::Session& session, Listing listing, JobPage page, SlurmReply& reply,
                    const SendBytes& send) {
  constexpr bool kIsQueue = std::is_same_v<Listing, ListJobs>;
  api::RowContext context = api::row_context(session, page);
  SeenJobs seen;
  reply.out().open_list("jobs");
  for (;;) {
    context.now = page.now;
    for (const JobView& view : page.jobs) {
      if (kIsQueue && !seen.is_new(view.job.id)) continue;
      reply.add_object("", ItemKind::kJob, [&](api::Document& out) {
        (kIsQueue ? api::write_queued_job : api::write_job_record)(out, {&context, &view});
      });
      if (!reply.send_some(send)) return false;
    }
    if (!page.next) break;
    if (!send(reply.out().take_piece(0))) return false;
    listing.cursor = page.next;
    api::Answer<JobPage> next = session.ask<JobPage>(listing);
    if (!next) return false;
    page = std::move(*next);
  }
  reply.end_listing(page.now);
  if (kIsQueue && !reply.is_old()) api::write_amount(reply.out(), "last_backfill", std::nullopt);
  return send(reply.finish());
}

// The first page that has a job is asked for at once, so that a refusal can have its status.
template <class Listing>
api::Answer<WebResponse> stream_jobs(WebCall& call, SlurmReply& reply, Listing listing) {
  JobPage page;
  do {
    listing.cursor = page.next;
    BH_LET(page, call.session.ask<JobPage>(listing));
  } while (page.jobs.empty() && page.next);
  if (page.jobs.empty() && call.captures.contains("job_id")) {
    return refuse(kInvalidJobId, format("Unable to find JobId={}", call.captures.at("job_id")),
                  RefusalKind::kUnknownJob);
  }
  const bool is_long = page.next || page.jobs.size() > 1;
  return reply.respond_by(is_long, [&call, listing = std::move(listing), page = std::move(page)](
                                       SlurmReply& out, const SendBytes& send) mutable {
    return send_job_pages(call.session, std::move(listing), std::move(page), out, send);
  });
}

api::Answer<WebResponse> list_queue(WebCall& call, SlurmReply& reply) {
  ListJobs listing{.with_recently_ended = true, .with_steps = true, .with_estimates = true};
  BH_LET(listing.filter, as_answer(read_listing_filter(call)));
  return stream_jobs(call, reply, std::move(listing));
}

api::Answer<std::optional<UnixTime>> read_query_time(const WebCall& call, const std::string& name) {
  const std::string text = call.parameter(name).value_or("");
  if (text.empty()) return std::nullopt;
  if (const auto seconds = parse_number<uint32_t>(text)) return *seconds;
  if (const auto time = parse_time_spec(text, unix_now(), true)) return *time;
  return refuse(format("{}: expected a Unix time, or one such as 2030-01-20T12:00", name));
}

bool is_on_in_query(const WebCall& call, const std::string& name) {
  const std::string word = to_lower(call.parameter(name).value_or("false"));
  return word != "false" && word != "0" && word != "no";
}

api::Answer<WebResponse> list_history(WebCall& call, SlurmReply& reply) {
  ListHistory listing{.with_steps = true};
  BH_LET(listing.filter, as_answer(read_listing_filter(call)));
  if (!call.captures.contains("job_id")) {
    listing.with_steps = !is_on_in_query(call, "skip_steps");
    listing.with_earlier_attempts = is_on_in_query(call, "show_duplicates");
    BH_LET(listing.since, read_query_time(call, "start_time"));
    BH_LET(listing.until, read_query_time(call, "end_time"));
    if (!listing.since && !listing.until)
      listing.since = parse_time_spec("today", unix_now(), true);
  }
  std::vector<JobState>& states = listing.filter.states;
  if (holds(states, JobState::kRunning)) states.push_back(JobState::kCompleting);
  return stream_jobs(call, reply, std::move(listing));
}

std::vector<RouteParameter> with_filters(std::vector<RouteParameter> parameters) {
  for (const FilterParameter& filter : kFilterParameters)
    parameters.push_back({filter.name, filter.description});
  return parameters;
}

}  // namespace

std::vector<RestOperation> job_listing_operations() {
  const RouteParameter flags{"flags", "ALL, DETAIL and LOCAL hold anyway"};
  return {
      {"GET", "/slurm/jobs", list_queue, "List the jobs that wait, run or have just ended", "jobs",
       "", with_filters({kUpdateTime, flags})},
      {"GET", "/slurm/job/{job_id}", list_queue, "Show a job, or the records of an array", "jobs",
       "", std::vector{kJobIdParameter, kUpdateTime, flags}},
      {"GET", "/slurmdb/jobs", list_history, "List accounting records, by default since midnight",
       "history", "",
       with_filters({{"start_time", "Only jobs from after this time"},
                     {"end_time", "Only jobs from before this time"},
                     {"skip_steps", "Leave out the steps", "boolean"},
                     {"show_duplicates", "Earlier attempts of requeued jobs too", "boolean"}}),
       false},
      {"GET", "/slurmdb/job/{job_id}", list_history, "Show a job's accounting record", "history",
       "", std::vector{kJobIdParameter}, false},
  };
}

}  // namespace bulkhead::front::inline web
