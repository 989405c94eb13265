#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/environment.h"
#include "base/overloaded.h"
#include "io/log.h"
#include "server/server.h"
#include "wire/codec.h"
#include "wire/unix_socket.h"

namespace bulkhead {
namespace {

std::string_view dependency_text(const Request& request) {
  if (const auto* submit = std::get_if<Submit>(&request)) return submit->dependency;
  const auto* change = std::get_if<ChangeJobs>(&request);
  if (change != nullptr && change->edits.dependency) return *change->edits.dependency;
  return {};
}

// The store does not have the batches that are still on their way to it.
void overlay_uncommitted(const Changes& changes, const Asked& asked, const std::set<JobId>& targets,
                         std::map<JobId, EndedJob>& ended, std::optional<JobId>& submission) {
  if (const auto* submit = std::get_if<Submit>(&asked.request)) {
    for (const SubmissionKey& key : changes.keys) {
      if (key.uid == asked.caller.uid && key.key == submit->key) submission = key.job;
    }
  }
  if (targets.empty()) return;
  for (const Job& job : changes.jobs) {
    const bool named = targets.contains(job.id) || (job.array && targets.contains(job.array->id));
    if (named && is_final(job.state)) ended[job.id] = summarise_ended(job);
  }
}

}  // namespace

void Server::accept(Fd socket) {
  const auto peer = peer_of(socket.get());
  if (!peer || (peer->uid != 0 && peer->uid != geteuid())) return;
  const ConnectionId id = ++last_connection_;
  Link& link = *(connections_[id].link = std::make_unique<Link>(loop_, std::move(socket)));
  link.start([this, id](const Frame& frame) { receive(id, frame); },
             [this, id] { disconnect(id); });
}

void Server::disconnect(ConnectionId id) {
  const auto entry = connections_.extract(id);
  if (!entry || entry.mapped().node.empty()) return;
  log(Severity::kInfo, "node {} has disconnected", entry.mapped().node);
  apply(Reported{entry.mapped().node, id, AgentLeft{}});
}

void Server::receive(ConnectionId id, const Frame& frame) {
  auto message = decode<FromAgent>(frame.payload);
  const std::string node = connections_.at(id).node;
  if (!message || node.empty() != std::holds_alternative<NodeHello>(message->body)) {
    log(Severity::kWarning, "dropping an agent that sent an unreadable message");
    return disconnect(id);
  }
  std::visit(Overloaded{
                 [&](NodeHello& hello) { greet(id, hello.node); },
                 [&](ClientRequest& request) { take_request(id, request); },
                 [&](ClientGone& gone) {
                   apply(CallerLeft{{id, gone.client}});
                 },
                 [&](auto& report) {
                   take_report({node, id, std::move(report)});
                 },
             },
             message->body);
}

void Server::greet(ConnectionId id, const std::string& node) {
  const auto spec = std::find_if(config_.nodes.begin(), config_.nodes.end(),
                                 [&](const NodeSpec& each) { return each.name == node; });
  if (spec == config_.nodes.end()) {
    return send(id, Refusal{.message = format("the configuration has no node '{}'", node)});
  }
  const auto earlier = std::find_if(connections_.begin(), connections_.end(),
                                    [&](const auto& entry) { return entry.second.node == node; });
  if (earlier != connections_.end()) disconnect(earlier->first);
  connections_.at(id).node = node;
  send(id, Welcome{config_.name, *spec, config_.containment,
                   static_cast<uint32_t>(config_.nodes.size())});
}

void Server::take_report(Reported report) {
  if (!connections_.contains(report.connection)) return;
  if (deferred_reports_) return deferred_reports_->push_back(std::move(report));
  apply(std::move(report));
}

void Server::take_request(ConnectionId id, ClientRequest& message) {
  const Caller caller{
      {id, message.client}, connections_.at(id).node, message.uid, message.gid, message.pid};
  const auto refuse = [this, caller](std::string why) {
    send(caller.id.connection,
         ClientReply{caller.id.client, encode(Reply(Refusal{.message = std::move(why)}))});
  };
  auto request = decode<Request>(message.request);
  if (!request) return refuse("The controller cannot read this request; is it an older release?");
  if (!std::holds_alternative<Submit>(*request) && !std::holds_alternative<ChangeJobs>(*request)) {
    return apply(Asked{caller, std::move(*request)});
  }
  const auto asked = std::make_shared<Asked>(Asked{caller, std::move(*request)});
  users_.find(caller.uid, caller.gid, [this, asked, refuse](const Identity& identity) {
    if (!connections_.contains(asked->caller.id.connection)) return;
    asked->facts.user_name = identity.name;
    asked->facts.group_names = identity.group_names;
    if (const auto gathered = gather_facts(*asked); !gathered)
      return refuse(gathered.error().message);
    apply(std::move(*asked));
  });
}

Result<> Server::gather_facts(Asked& asked) {
  Facts& facts = asked.facts;
  facts.storage_fault = storage_fault_;
  if (auto* submit = std::get_if<Submit>(&asked.request)) {
    BH_LET(facts.earlier_submission, look_ups_->find_submission(asked.caller.uid, submit->key));
    if (submit->spec.kind == JobKind::kBatch) {
      facts.blobs.push_back(make_blob(std::move(submit->script)));
      facts.blobs.push_back(make_blob(pack_environment(submit->environment)));
    }
  }
  std::set<JobId> targets;
  if (const auto dependencies = Dependencies::parse(dependency_text(asked.request))) {
    for (const Dependency& item : dependencies->items) targets.insert(item.job);
  }
  std::map<JobId, EndedJob> ended;
  for (const JobId target : targets) {
    BH_LET(std::vector<EndedJob> stored, look_ups_->find_ended(target));
    for (EndedJob& job : stored) ended[job.id] = std::move(job);
  }
  if (committing_) {
    overlay_uncommitted(committing_->changes, asked, targets, ended, facts.earlier_submission);
  }
  overlay_uncommitted(controller_->open_changes(), asked, targets, ended, facts.earlier_submission);
  for (auto& [id, job] : ended) facts.ended.push_back(std::move(job));
  return {};
}

}  // namespace bulkhead
