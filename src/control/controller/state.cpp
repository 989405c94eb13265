#include "control/controller/state.h"

#include "control/controller/het_jobs.h"
#include "control/controller/sweep.h"
#include "control/controller/trail.h"
#include "control/sched/priority.h"
#include "model/job_filter.h"

namespace bulkhead::control::inline controller {

State::State(ClusterConfig cluster, UserId administrator, const std::vector<AccountEntry>& stored,
             UnixTime time)
    : config(std::move(cluster)),
      admin(administrator),
      now(time),
      accounts(config, stored, time),
      inventory(config),
      bookings(inventory),
      counts{.since = time} {}

State::~State() = default;

void State::take_jobs_of(State& other) {
  const auto take = [&](auto State::*... members) {
    ((this->*members = std::move(other.*members)), ...);
  };
  take(&State::jobs, &State::specs, &State::running_steps, &State::arrays, &State::dependents,
       &State::submitted_from, &State::namesakes, &State::started_namesakes, &State::singletons,
       &State::alarms, &State::alarm_times, &State::failed_arrays, &State::backlog);
  scheduler.take_over(other.scheduler);
  std::unordered_map<const JobSpec*, int64_t> by_spec;
  for (const auto& [id, each] : jobs) by_spec[each.spec.get()] += tasks_in(each);
  for (const auto& [spec, tasks] : by_spec) accounts.count_live(*spec, tasks);
}

uint32_t State::priority_of(const Job& job) const {
  return Priorities(site, now).of(job, request_of(job));
}

std::vector<JobId> State::select(const JobSelector& selector) const {
  std::vector<JobId> ids;
  const auto array = arrays.find(selector.id);
  if (array == arrays.end()) {
    ids = component_ids(*this, selector.id);
    if (ids.empty() && jobs.contains(selector.id)) ids.push_back(selector.id);
    std::erase_if(ids, [&](JobId id) { return !selects(selector, jobs.at(id)); });
  } else if (selector.tasks) {
    ids = array->second.tasks.candidates(*selector.tasks);
    std::erase_if(ids, [&](JobId id) { return !selects(selector, jobs.at(id)); });
  } else {
    ids.assign(array->second.waiting.begin(), array->second.waiting.end());
    ids.insert(ids.end(), array->second.started.begin(), array->second.started.end());
  }
  return ids;
}

bool State::passes(const JobFilter& filter, const Job& job) const {
  if (filter.names.empty()) return has_attributes(filter, job);
  return holds(filter.names, specs.name_of(job)) && has_attributes(filter, specs.whole(job));
}

Forecast* State::forecast_for(Asked& asked) {
  Forecast* forecast = fresh_forecast != nullptr ? fresh_forecast : scheduler.forecast(now);
  if (forecast == nullptr) awaiting_forecast.push_back(std::move(asked));
  return forecast;
}

Refusal State::absence_of(JobId id) const {
  if (id >= config.first_job_id && id < next_job_id)
    return {RefusalKind::kAlreadyEnded, kJobIsOver};
  return {RefusalKind::kUnknownJob, kInvalidJobId};
}

void State::reply(ClientId to, Reply reply) {
  settle_change(*this, to, reply);
  batch.effects.emplace_back(SendReply{to, std::move(reply)});
}

Decision<> State::answer(const Asked& asked, Reply answer) {
  reply(asked.caller.id, std::move(answer));
  return {};
}

ConnectionId State::connection_of(const std::string& node) const {
  if (const auto index = inventory.find_node(node)) return nodes[*index].connection;
  const auto login = login_hosts.find(node);
  return login != login_hosts.end() ? login->second : 0;
}

void State::order(const std::string& node, const Order& order) {
  if (const ConnectionId to = connection_of(node))
    batch.effects.emplace_back(SendOrder{{to}, order});
}

void State::order_all(const Job& job, const decltype(Order::body)& body) {
  for (const NodeShare& share : shares_of(job)) {
    if (!share.released) order(share.node, {attempt_of(job), body});
  }
}

void State::send_allocation(const Job& job) {
  for (const NodeShare& share : shares_of(job)) {
    if (!share.released) order(share.node, {attempt_of(job), allocation_order(job, share)});
  }
}

}  // namespace bulkhead::control::inline controller
