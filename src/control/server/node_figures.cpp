// What only the nodes know: a running job's use, and a node's ledger.
#include <memory>
#include <set>
#include <utility>

#include "base/text.h"
#include "control/server/server.h"
#include "model/refusal_words.h"
#include "model/use_merge.h"

namespace bulkhead {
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

void Server::take_samples(const std::string& node, const UseSamples& message) {
  const Instant now = SteadyClock::now();
  for (const UseSample& sample : message.samples) {
    const Job* job = controller_->find_live_job(sample.job);
    if (job != nullptr && job->run && job->attempt == sample.attempt)
      samples_.take(node, sample, now);
  }
}

void Server::inquire(ClientId asker, const decltype(NodeQuestion::body)& body,
                     Inquiries::Inquiry inquiry) {
  if (inquiry.awaited.empty()) return inquiry.on_end();
  const std::set<ConnectionId> agents = inquiry.awaited;
  const std::optional<uint64_t> question = inquiries_.open(std::move(inquiry));
  if (!question) {
    return reply(asker, Refusal{RefusalKind::kUnavailable, kNoContact,
                                "too many questions to nodes are under way"});
  }
  for (const ConnectionId agent : agents) send(agent, NodeQuestion{*question, body});
}

// The stored job says which nodes the stored timeline has. The others still hold theirs, even if
// they have ended: no acknowledgement can overtake the question, as this runs on the loop.
void Server::read_timeline(ClientId asker, const Sight& sight, const ReadTimeline& request) {
  auto stored = look_ups_->find_timeline({request.job, request.attempt});
  if (!stored) return reply(asker, Refusal{.message = stored.error().message});
  if (!*stored || !sight.sees(*(*stored)->job.spec))
    return reply(asker, Refusal{RefusalKind::kUnknownJob, kInvalidJobId});
  const Job& job = (*stored)->job;
  if (!job.run || job.end_time != 0) return reply(asker, std::move((*stored)->timeline));

  struct Gathered {
    UseTimeline timeline;
    size_t holders = 0;
    size_t answers = 0;
  };
  const auto gathered = std::make_shared<Gathered>(Gathered{std::move((*stored)->timeline)});
  std::set<ConnectionId> agents;
  for (const NodeShare& share : job.run->shares) {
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
  const auto on_end = [this, asker, gathered, nodes = job.run->node_list] {
    if (gathered->answers == 0 && gathered->timeline.points.empty())
      return reply(asker, no_answer_from(nodes));
    if (gathered->answers < gathered->holders) forget_sums(gathered->timeline);
    reply(asker, std::move(gathered->timeline));
  };
  inquire(asker, request, {std::move(agents), on_answer, on_end});
}

void Server::show_ledger(ClientId asker, const Sight& sight, const ShowLedger& request) {
  if (!sight.sees_nodes) return reply(asker, access_denied());
  if (settings_.roster->find(request.node) == nullptr)
    return reply(asker, Refusal{.message = kInvalidNodeName});
  std::set<ConnectionId> agents;
  if (const auto agent = agents_.named(request.node)) agents.insert(*agent);
  const auto result = std::make_shared<Reply>(no_answer_from(request.node));
  const auto on_answer = [this, sight, result](NodeAnswer& answer) {
    if (auto* refusal = std::get_if<Refusal>(&answer.body)) *result = std::move(*refusal);
    auto* ledger = std::get_if<LedgerView>(&answer.body);
    if (ledger == nullptr) return;
    for (LedgerSuspect& suspect : ledger->suspects) {
      if (!may_name(*look_ups_, sight, suspect)) suspect.job = suspect.name = suspect.user = "";
    }
    *result = std::move(*ledger);
  };
  const auto on_end = [this, asker, result] { reply(asker, std::move(*result)); };
  inquire(asker, request, {std::move(agents), on_answer, on_end});
}

}  // namespace bulkhead
