#include "control/server/observations.h"

#include <memory>
#include <set>
#include <utility>

#include "base/overloaded.h"
#include "base/text.h"

namespace bulkhead::control::inline server {
namespace {

// Their answers take a few kilobytes each.
constexpr size_t kMostNodesAsked = 1024;

Refusal no_answer_from(std::string_view nodes) {
  return {.message = format("No answer from {}", nodes)};
}

// A suspect's job is "12" or, for a later attempt, "12.1".
bool may_name(History& history, const Sight& sight, const LedgerSuspect& suspect) {
  if (!sight.jobs) return true;
  const auto id = parse_number<JobId>(suspect.job.substr(0, suspect.job.find('.')));
  const std::optional<Job> job = id ? history.find_job(*id).value_or(std::nullopt) : std::nullopt;
  return job && sight.sees(*job->spec);
}

}  // namespace

void Observations::answer(const Asked& asked, const Observation& request,
                          const Controller& controller) {
  const Caller& caller = asked.caller;
  const Sight sight = controller.sight_of(asked);
  const Overloaded take{
      [&](const ShowCaller&) {
        callers_.reply(caller.id, CallerView{caller.uid, caller.gid, asked.facts.user_name,
                                             settings_.cluster->name, sight.is_operator});
      },
      [&](const ReadTimeline& wish) { read_timeline(caller.id, sight, wish); },
      [&](const ShowLedger& wish) { show_ledger(caller.id, sight, wish); },
      [&](IssueToken wish) {
        if (wish.user.empty()) wish.user = asked.facts.user_name;
        tokens_.issue(
            {std::move(wish), caller.uid, settings_.trusts(asked), asked.facts.token_expiry},
            [this, to = caller.id](Reply made) { callers_.reply(to, std::move(made)); });
      },
      [&](const AwaitEvents& wish) { events_.await(asked, wish, controller); },
  };
  std::visit(take, request.body);
}

void Observations::take_samples(const std::string& node, const UseSamples& message,
                                const Controller& controller) {
  const Instant now = SteadyClock::now();
  for (const UseSample& sample : message.samples) {
    const Job* job = controller.find_live_job(sample.job);
    if (job != nullptr && job->run && job->attempt == sample.attempt)
      samples_.take(node, sample, now);
  }
}

void Observations::inquire(ClientId asker, const decltype(NodeQuestion::body)& body,
                           Inquiries::Inquiry inquiry) {
  if (inquiry.awaited.empty()) return inquiry.on_end();
  const std::set<ConnectionId> agents = inquiry.awaited;
  const std::optional<uint64_t> question = inquiries_.open(std::move(inquiry));
  if (!question)
    return callers_.reply(asker, come_again("too many questions to nodes are under way"));
  for (const ConnectionId agent : agents) agents_.send(agent, NodeQuestion{*question, body});
}

// The stored job says which nodes the stored timeline has. The others still hold theirs, even if
// they have ended: no acknowledgement can overtake the question, as this runs on the loop.
void Observations::read_timeline(ClientId asker, const Sight& sight, const ReadTimeline& request) {
  auto stored = term_.look_ups().find_timeline({request.job, request.attempt});
  if (!stored) return callers_.reply(asker, Refusal{.message = stored.error().message});
  if (!*stored || !sight.sees(*(*stored)->job.spec))
    return callers_.reply(asker, Refusal{RefusalKind::kUnknownJob, kInvalidJobId});
  const Job& job = (*stored)->job;
  if (!job.run || job.end_time != 0) return callers_.reply(asker, std::move((*stored)->timeline));

  struct Gathered {
    UseTimeline timeline;
    size_t holders = 0;
    size_t answers = 0;
  };
  const auto gathered = std::make_shared<Gathered>(Gathered{std::move((*stored)->timeline)});
  std::set<ConnectionId> agents;
  for (const NodeShare& share : shares_of(job)) {
    if (share.released) continue;
    ++gathered->holders;
    const auto agent = agents_.named(share.node);
    if (agent && agents.size() < kMostNodesAsked) agents.insert(*agent);
  }
  const auto on_answer = [gathered](NodeAnswer& answer) {
    const auto* timeline = std::get_if<UseTimeline>(&answer.body);
    if (timeline == nullptr) return;
    ++gathered->answers;
    add_node(gathered->timeline, *timeline);
  };
  const auto on_end = [this, asker, gathered, nodes = job.run->allocation.node_list] {
    if (gathered->answers == 0 && gathered->timeline.points.empty())
      return callers_.reply(asker, no_answer_from(nodes));
    if (gathered->answers < gathered->holders) forget_sums(gathered->timeline);
    callers_.reply(asker, std::move(gathered->timeline));
  };
  inquire(asker, request, {std::move(agents), on_answer, on_end});
}

void Observations::show_ledger(ClientId asker, const Sight& sight, const ShowLedger& request) {
  if (!sight.sees_nodes) return callers_.reply(asker, access_denied());
  if (settings_.nodes->find(request.node) == nullptr)
    return callers_.reply(asker, Refusal{.message = kInvalidNodeName});
  std::set<ConnectionId> agents;
  if (const auto agent = agents_.named(request.node)) agents.insert(*agent);
  const auto result = std::make_shared<Reply>(no_answer_from(request.node));
  const auto on_answer = [this, sight, result](NodeAnswer& answer) {
    if (auto* refusal = std::get_if<Refusal>(&answer.body)) *result = std::move(*refusal);
    auto* ledger = std::get_if<LedgerView>(&answer.body);
    if (ledger == nullptr) return;
    for (LedgerSuspect& suspect : ledger->suspects) {
      if (!may_name(term_.look_ups(), sight, suspect))
        suspect.job = suspect.name = suspect.user = "";
    }
    *result = std::move(*ledger);
  };
  const auto on_end = [this, asker, result] { callers_.reply(asker, std::move(*result)); };
  inquire(asker, request, {std::move(agents), on_answer, on_end});
}

}  // namespace bulkhead::control::inline server
