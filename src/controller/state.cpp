#include "controller/state.h"

#include "model/job_filter.h"
#include "model/refusal_words.h"

namespace bulkhead {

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

Job* State::find_job(JobId id) {
  const auto found = jobs.find(id);
  return found != jobs.end() ? &found->second : nullptr;
}

std::vector<JobId> State::select(const JobSelector& selector) const {
  std::vector<JobId> ids;
  const auto array = arrays.find(selector.id);
  if (array != arrays.end() && selector.tasks && !selector.tasks->empty()) {
    const auto& by_task = array->second.by_task;
    const auto end = by_task.upper_bound(selector.tasks->back());
    for (auto task = by_task.lower_bound(selector.tasks->front()); task != end; ++task)
      ids.push_back(task->second);
    ids.insert(ids.end(), array->second.of_several.begin(), array->second.of_several.end());
  } else if (array != arrays.end()) {
    ids.assign(array->second.waiting.begin(), array->second.waiting.end());
    ids.insert(ids.end(), array->second.started.begin(), array->second.started.end());
  } else if (jobs.contains(selector.id)) {
    ids.push_back(selector.id);
  }
  std::erase_if(ids, [&](JobId id) { return !selects(selector, jobs.at(id)); });
  return ids;
}

bool State::passes(const JobFilter& filter, const Job& job) const {
  return filter.names.empty() ? has_attributes(filter, job)
                              : has_attributes(filter, specs.whole(job));
}

Forecast* State::forecast_for(Asked& asked) {
  Forecast* forecast = fresh_forecast != nullptr ? fresh_forecast : scheduler.forecast(now);
  if (forecast == nullptr) awaiting_forecast.push_back(std::move(asked));
  return forecast;
}

Refusal State::absence_of(JobId id) const {
  if (id >= config.first_job_id && id < next_job_id) {
    return {RefusalKind::kAlreadyEnded, kJobIsOver};
  }
  return {RefusalKind::kUnknownJob, kInvalidJobId};
}

void State::reply(ClientId to, Reply reply) {
  batch.effects.emplace_back(SendReply{to, std::move(reply)});
}

ConnectionId State::connection_of(const std::string& node) const {
  const auto index = inventory.find_node(node);
  if (index) return nodes[*index].connection;
  const auto login = login_hosts.find(node);
  return login != login_hosts.end() ? login->second : 0;
}

void State::order(const std::string& node, const Order& order) {
  if (const ConnectionId to = connection_of(node))
    batch.effects.emplace_back(SendOrder{{to}, order});
}

void State::order_all(const Job& job, const decltype(Order::body)& body) {
  for (const NodeShare& share : job.run->shares) {
    if (!share.released) order(share.node, {attempt_of(job), body});
  }
}

}  // namespace bulkhead
