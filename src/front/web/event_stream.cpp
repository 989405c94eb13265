#include <algorithm>

#include "api/views/cells.h"
#include "api/views/json/document.h"
#include "api/views/selection.h"
#include "base/clock.h"
#include "base/format.h"
#include "base/text.h"
#include "front/web/routes.h"
#include "model/lists.h"

namespace bulkhead::front::inline web {
namespace {

// Less than the controller waits, so that every quiet wait ends with a heartbeat.
constexpr std::chrono::seconds kLeastQuiet(2);

struct EventFilter {
  std::vector<JobSelector> jobs;
  std::vector<UserId> users;
};

bool names_job(const JobSelector& selector, const JobEvent& event) {
  if (!selector.tasks) return selector.id == event.job || selector.id == event.array;
  if (selector.id != event.array) return false;
  const auto tasks = IndexSet::parse(event.array_tasks);
  return tasks && !tasks->intersection(*selector.tasks).empty();
}

bool is_wanted(const EventFilter& filter, const ClusterEvent& event) {
  const auto* job = std::get_if<JobEvent>(&event.body);
  if (job == nullptr) return filter.jobs.empty() && filter.users.empty();
  const auto names = [&](const JobSelector& selector) { return names_job(selector, *job); };
  return admits(filter.users, job->uid) &&
         (filter.jobs.empty() || std::ranges::any_of(filter.jobs, names));
}

Result<EventFilter> read_event_filter(const WebRequest& request) {
  EventFilter filter;
  for (const auto& [name, value] : request.query) {
    if (name != "job" && name != "user") return fail("{} is neither job nor user", name);
    if (value.empty()) return fail("{} has no value", name);
    if (name == "user") {
      for (const std::string_view user : split(value, ',')) {
        BH_LET(filter.users.emplace_back(), api::parse_user(std::string(user)));
      }
      continue;
    }
    const auto selectors = api::parse_job_selectors(value);
    const auto has_step = [](const JobSelector& each) { return each.step.has_value(); };
    if (!selectors || selectors->empty() || std::ranges::any_of(*selectors, has_step))
      return fail("job={} is no list of job ids", value);
    filter.jobs.insert(filter.jobs.end(), selectors->begin(), selectors->end());
  }
  return filter;
}

std::string id_line(const EventPosition& position) {
  return format("id: {}-{}\n", position.stream, position.sequence);
}

std::optional<EventPosition> parse_event_id(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '-');
  if (parts.size() != 2) return std::nullopt;
  const auto stream = parse_number<uint64_t>(parts[0]);
  const auto sequence = parse_number<uint64_t>(parts[1]);
  if (!stream || !sequence) return std::nullopt;
  return EventPosition{*stream, *sequence};
}

// JSON breaks its lines only between members, so the data fits on one.
std::string server_event(std::string_view kind, const EventPosition& position, api::Document data) {
  const std::string json = data.finish();
  std::string text = format("{}event: {}\ndata: ", id_line(position), kind);
  for (const std::string_view line : split(json, '\n')) text += trim(line);
  return text + "\n\n";
}

std::string notice(std::string_view kind, const EventPosition& position, std::string_view words) {
  api::Document data(api::Document::Syntax::kJson);
  data.text("message", words);
  return server_event(kind, position, std::move(data));
}

void write_job_event(api::Document& data, const JobEvent& job) {
  const auto if_ended = [&](int64_t value) {
    return job.exit_code ? std::optional(value) : std::nullopt;
  };
  data.number("job_id", job.job);
  data.number("array_job_id", job.array != 0 ? std::optional<int64_t>(job.array) : std::nullopt);
  data.text("array_tasks", job.array_tasks);
  data.number("attempt", job.attempt);
  data.text("state", state_name(job.state));
  data.number("user_id", job.uid);
  data.text("user_name", api::cached_user_name(job.uid));
  data.text("name", job.name);
  data.text("account", job.account);
  data.text("partition", job.partition);
  data.text("nodes", job.node_list);
  data.number("exit_code", if_ended(job.exit_code.value_or(0)));
  data.number("signal", if_ended(job.signal));
  data.text("cause", word_for(job.cause));
}

std::string describe_event(const ClusterEvent& event, uint64_t stream) {
  api::Document data(api::Document::Syntax::kJson);
  data.number("time", event.time);
  if (const auto* job = std::get_if<JobEvent>(&event.body)) {
    write_job_event(data, *job);
    return server_event("job", {stream, event.sequence}, std::move(data));
  }
  const auto& node = std::get<NodeEvent>(event.body);
  const char* if_up = node.drained ? "DRAIN" : "RESUME";
  data.text("node", node.node);
  data.text("state", node.down ? "DOWN" : if_up);
  data.text("reason", node.reason);
  return server_event("node", {stream, event.sequence}, std::move(data));
}

std::string why_it_ends(const Refusal& refusal) {
  const bool is_stopping =
      refusal.kind == RefusalKind::kInterrupted && refusal.message.code != kNoContact;
  return is_stopping ? "The web server is stopping" : refusal.message.text;
}

bool follow_events(api::Session& session, const EventFilter& filter, EventPosition position,
                   const SendBytes& send) {
  std::string text = notice("ready", position, "Changes from here on follow");
  for (Instant last_sent; true;) {
    if (!text.empty()) {
      if (!send(text)) return false;
      last_sent = SteadyClock::now();
    }
    const auto page = session.ask<EventPage>(Observation{AwaitEvents{position}});
    if (!page) return send(notice("end", position, why_it_ends(page.error())));
    position = page->next;
    text = page->has_gap ? notice("gap", position, "Events were lost; list everything again") : "";
    for (const ClusterEvent& event : page->events) {
      if (is_wanted(filter, event)) text += describe_event(event, position.stream);
    }
    // Its id keeps a client that sees little from falling behind the oldest event that is kept.
    if (text.empty() && SteadyClock::now() - last_sent >= kLeastQuiet)
      text = ": heartbeat\n" + id_line(position) + '\n';
  }
}

api::Answer<WebResponse> open_event_stream(WebCall& call) {
  Result<EventFilter> filter = read_event_filter(call);
  if (!filter) return refuse("Invalid query", filter.error().message);
  const std::string last_id = call.header("last-event-id").value_or("");
  const std::optional<EventPosition> resumed = parse_event_id(last_id);
  if (!resumed && !last_id.empty()) return refuse("Last-Event-ID is not an id of this stream");
  BH_LET(const EventPage present, call.session.ask<EventPage>(Observation{AwaitEvents{}}));
  // The header keeps nginx from holding events back.
  WebResponse response{.content_type = "text/event-stream",
                       .headers = {{"X-Accel-Buffering", "no"}}};
  response.stream = [&session = call.session, wanted = std::move(*filter),
                     start = resumed.value_or(present.next)](const SendBytes& send) {
    return follow_events(session, wanted, start, send);
  };
  return response;
}

}  // namespace

void add_event_routes(Routes& routes) {
  routes.push_back(
      {.path = "/bulkhead/v1/events",
       .handle = open_event_stream,
       .is_endless = true,
       .summary = "Follow the states of jobs and nodes as server-sent events: ready, job, node, "
                  "gap and end. The header Last-Event-ID resumes a stream.",
       .parameters = {{"job", "Only these jobs, arrays or tasks, with commas: 12,14_3"},
                      {"user", "Only the jobs of these users, by name or id, with commas"}},
       .reply_type = "text/event-stream",
       .reply_schema = R"({"type": "string"})"});
}

}  // namespace bulkhead::front::inline web
