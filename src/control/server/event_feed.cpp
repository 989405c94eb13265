#include "control/server/event_feed.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "base/text.h"
#include "model/lists.h"

namespace bulkhead::control::inline server {
namespace {

constexpr size_t kMostEventBytes = size_t{8} << 20;
constexpr size_t kMostPageBytes = size_t{256} << 10;
constexpr size_t kMostReadersPerUser = 32;
// Well within the time after which a client gives up on a reply.
constexpr std::chrono::seconds kLongestEventWait(3);
constexpr std::chrono::seconds kKeptUnasked(60);
constexpr std::chrono::seconds kFeedTick(1);

size_t weight_of(const ClusterEvent& event) {
  const auto* job = std::get_if<JobEvent>(&event.body);
  if (job == nullptr) return sizeof event + std::get<NodeEvent>(event.body).reason.size();
  return sizeof event + job->array_tasks.size() + job->name.size() + job->account.size() +
         job->partition.size() + job->node_list.size();
}

bool may_see(const Sight& sight, const ClusterEvent& event) {
  const auto* job = std::get_if<JobEvent>(&event.body);
  if (job == nullptr) return sight.sees_nodes;
  return !sight.jobs || job->uid == sight.jobs->uid || holds(sight.jobs->accounts, job->account);
}

JobEvent event_of(const Job& job) {
  JobEvent event{.job = job.id,
                 .attempt = job.attempt,
                 .state = job.state,
                 .uid = job.spec->uid,
                 .name = job.spec->name,
                 .account = job.spec->account,
                 .partition = partition_of(job)};
  if (job.array) {
    event.array = job.array->id;
    event.array_tasks = job.array->tasks.to_string();
  }
  if (job.run) event.node_list = job.run->allocation.node_list;
  if (job.outcome && is_final(job.state)) {
    event.exit_code = job.outcome->exit_code;
    event.signal = job.outcome->signal;
    event.cause = job.outcome->cause;
  }
  return event;
}

}  // namespace

// A record is committed for many reasons, so the last states are kept to tell what is news.
struct EventFeed::Ring {
  explicit Ring(const Controller& controller) {
    // Drawn, because a position may come from before a restart or from another controller.
    stream = std::hash<std::string>()(random_text(16));
    controller.for_each_live_job([this](const Job& job) { is_news(job, false); });
    controller.for_each_node([this](const NodeRecord& node) { is_news(node); });
  }

  bool is_news(const Job& job, bool is_submitted) {
    // Most of a long queue, and there is nothing to remember of them.
    if (job.state == JobState::kPending && job.attempt == 0) return is_submitted;
    if (is_final(job.state)) {
      job_states.erase(job.id);
      return true;
    }
    const std::pair now(job.attempt, job.state);
    const auto [known, is_first] = job_states.try_emplace(job.id, now);
    return is_first || std::exchange(known->second, now) != now;
  }

  bool is_news(const NodeRecord& node) {
    if (!node.drained && !node.down) return drained_nodes.erase(node.name) > 0;
    const std::pair now(node.down, node.reason);
    const auto [known, is_first] = drained_nodes.try_emplace(node.name, now);
    return is_first || std::exchange(known->second, now) != now;
  }

  void add(ClusterEvent event) {
    event.sequence = ++last;
    bytes += weight_of(event);
    events.push_back(std::move(event));
    for (; bytes > kMostEventBytes; events.pop_front()) bytes -= weight_of(events.front());
  }

  uint64_t last_dropped() const { return last - events.size(); }

  uint64_t stream = 0;
  uint64_t last = 0;
  std::deque<ClusterEvent> events;
  size_t bytes = 0;
  std::map<JobId, std::pair<uint32_t, JobState>> job_states;
  std::map<std::string, std::pair<bool, std::string>> drained_nodes;
};

EventFeed::EventFeed(EventLoop& loop, Callers& callers) : callers_(callers), tick_(loop) {}

EventFeed::~EventFeed() = default;

void EventFeed::await(const Asked& asked, const AwaitEvents& request,
                      const Controller& controller) {
  const Caller& caller = asked.caller;
  last_asked_ = SteadyClock::now();
  if (!ring_) {
    ring_ = std::make_unique<Ring>(controller);
    tick_.after(kFeedTick, [this] { tick(); });
  }
  const std::optional<EventPosition>& after = request.after;
  if (!after || after->stream != ring_->stream || after->sequence > ring_->last) {
    return callers_.reply(caller.id,
                          EventPage{{}, {ring_->stream, ring_->last}, after.has_value()});
  }
  if (std::cmp_greater_equal(std::ranges::count(readers_, caller.uid, &Reader::uid),
                             kMostReadersPerUser))
    return callers_.reply(caller.id, come_again("too many of your requests wait for events"));
  Reader reader{caller.id,
                caller.uid,
                controller.sight_of(asked),
                after->sequence,
                asked.facts.token_expiry,
                last_asked_ + kLongestEventWait};
  EventPage page = read(reader);
  if (page.has_gap || !page.events.empty()) return callers_.reply(caller.id, std::move(page));
  readers_.push_back(std::move(reader));
}

void EventFeed::publish(const Changes& committed) {
  log_.record(committed);
  if (!ring_) return;
  const uint64_t before = ring_->last;
  const UnixTime now = unix_now();
  for (const NodeRecord& node : committed.nodes) {
    if (!ring_->is_news(node)) continue;
    ring_->add({0, now, NodeEvent{node.name, node.drained, node.down, node.reason}});
  }
  std::set<JobId> submitted;
  for (const SubmissionKey& key : committed.keys) submitted.insert(key.job);
  for (const Job& job : committed.jobs) {
    if (committed.is_amended(job)) continue;
    if (ring_->is_news(job, submitted.contains(order_of(job)))) ring_->add({0, now, event_of(job)});
  }
  if (ring_->last != before) answer_readers();
}

void EventFeed::stop() {
  ring_.reset();
  readers_.clear();
  tick_.cancel();
}

// After a gap a client lists everything anew, so the events that are left are of no use to it.
EventPage EventFeed::read(Reader& reader) const {
  const Ring& ring = *ring_;
  if (reader.after < ring.last_dropped()) return {{}, {ring.stream, ring.last}, true};
  EventPage page;
  for (size_t bytes = 0; reader.after < ring.last && bytes < kMostPageBytes; ++reader.after) {
    const ClusterEvent& event = ring.events[reader.after - ring.last_dropped()];
    if (!may_see(reader.sight, event)) continue;
    page.events.push_back(event);
    bytes += weight_of(event);
  }
  page.next = {ring.stream, reader.after};
  return page;
}

void EventFeed::answer_readers() {
  const Instant now = SteadyClock::now();
  for (Reader& reader : std::exchange(readers_, {})) {
    if (reader.token_expiry != 0 && reader.token_expiry <= unix_now()) {
      callers_.reply(reader.client, Refusal{RefusalKind::kBadToken, "The token has expired"});
      continue;
    }
    EventPage page = read(reader);
    if (page.has_gap || !page.events.empty() || reader.due <= now) {
      callers_.reply(reader.client, std::move(page));
    } else {
      readers_.push_back(std::move(reader));
    }
  }
}

void EventFeed::tick() {
  answer_readers();
  if (last_asked_ + kKeptUnasked <= SteadyClock::now()) return stop();
  tick_.after(kFeedTick, [this] { tick(); });
}

}  // namespace bulkhead::control::inline server
