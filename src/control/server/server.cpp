#include "control/server/server.h"

#include <cstdint>
#include <utility>

#include "base/overloaded.h"
#include "io/log.h"
#include "wire/codec.h"

namespace bulkhead::control::inline server {

Server::Server(EventLoop& loop, ConfigSource source, StatePaths paths, Candidacy& candidacy)
    : source_(std::move(source)),
      paths_(std::move(paths)),
      term_(loop, candidacy, settings_),
      tokens_(loop),
      agents_(loop, settings_, term_,
              {.on_frame = [this](ConnectionId id, const Frame& frame) { receive(id, frame); },
               .on_loss = [this](ConnectionId id) { disconnect(id); }}),
      callers_(loop, agents_, figures_),
      observations_(loop, settings_, term_, agents_, callers_, tokens_),
      scripts_(loop, paths_.root,
               [this](ScriptEnded ended) { committer_.apply(std::move(ended)); }),
      effects_(loop, settings_, term_, agents_, callers_, observations_, scripts_,
               [this](Reported failure) { take_report(std::move(failure)); }),
      committer_(loop, settings_, term_, effects_, figures_,
                 {.on_load =
                      [this](const Snapshot& snapshot) {
                        observations_.events().begin(snapshot);
                        requests_.forget_partitions();
                      },
                  .may_start_jobs = [this] { return !reconfiguration_.awaits_agents(); },
                  .has_waiters = [this] { return !callers_.waiters().empty(); },
                  .on_rollback = [this](const Error& cause) { drop_connections(cause); },
                  .on_no_room = [this] { defer_reports(); }}),
      maintenance_(loop, settings_, term_, callers_, committer_),
      reconfiguration_(loop, source_, paths_, settings_, agents_, callers_, committer_,
                       {.on_change = [this] { take_up_settings(); },
                        .on_finish = [this] { maintenance_.purge_regularly(); }}),
      requests_(loop, settings_, callers_, tokens_, committer_, figures_,
                {.is_reconfiguring = [this] { return reconfiguration_.is_under_way(); },
                 .serve = [this](const Asked& asked) { return serve(asked); }}),
      deferral_(loop) {}

// The threads may take a while to end, and the agents should look for another leader now.
Server::~Server() {
  agents_.close();
  term_.give_up();
}

Result<> Server::start() {
  BH_LET(settings_, ServerSettings::read(source_, paths_));
  BH_TRY(agents_.prepare());
  BH_LET(const bool has_lease, term_.win());
  if (has_lease) {
    // It may have stood by for months.
    BH_LET(settings_, ServerSettings::read(source_, paths_));
  }
  BH_TRY(term_.open_store(paths_));
  take_up_settings();
  BH_TRY(committer_.start());
  BH_TRY(agents_.listen(paths_.controller_socket()));
  log(Severity::kInfo, "serving cluster {} from {}, in epoch {}", settings_.cluster->name,
      term_.address().name(), term_.epoch());
  term_.show_pulse();
  maintenance_.purge_regularly();
  return {};
}

void Server::take_up_settings() {
  set_log_level(settings_.cluster->upkeep.log_level);
  tokens_.configure(*settings_.cluster, term_.address(), term_.patience());
}

void Server::receive(ConnectionId id, const Frame& frame) {
  auto message = decode<FromAgent>(frame.payload);
  Agents::Connection& agent = *agents_.find(id);
  if (!message && !agent.name.empty()) {
    if (std::exchange(agent.has_been_unreadable, true)) return;
    return log(Severity::kWarning, "passing over messages from {}, which may be of a later release",
               agent.name);
  }
  if (!message || agent.name.empty() != std::holds_alternative<AgentHello>(message->body)) {
    log(Severity::kWarning, "dropping an agent that sent an unreadable message");
    return disconnect(id);
  }
  const Overloaded take{
      [&](AgentHello& hello) { agents_.greet(id, std::move(hello)); },
      [&](FindAgent& question) { agents_.send(id, agents_.locate(question.node)); },
      [&](ClientRequest& request) { requests_.take(id, agent, request); },
      [&](ClientGone& gone) {
        callers_.forget({id, gone.client}, {id, gone.client});
        committer_.apply(CallerLeft{{id, gone.client}});
      },
      [&](UseSamples& use) {
        observations_.take_samples(agent.name, use, committer_.controller());
      },
      [&](NodeAnswer& answer) { observations_.inquiries().take(id, answer); },
      [&](auto& report) {
        take_report({agent.name, id, std::move(report)});
      },
  };
  std::visit(take, message->body);
}

bool Server::serve(const Asked& asked) {
  const auto* upkeep = std::get_if<UpkeepRequest>(&asked.request);
  if (upkeep != nullptr) take_upkeep(asked, *upkeep);
  const auto* observation = std::get_if<Observation>(&asked.request);
  if (observation != nullptr) observations_.answer(asked, *observation, committer_.controller());
  return upkeep != nullptr || observation != nullptr;
}

void Server::take_upkeep(const Asked& asked, const UpkeepRequest& request) {
  const ClientId asker = asked.caller.id;
  if (!committer_.controller().is_administrator(asked.caller.uid, asked.facts.user_name))
    return callers_.reply(asker, access_denied());
  const Overloaded take{
      [&](const Reconfigure&) {
        reconfiguration_.begin(term_.address(), asker);
        if (reconfiguration_.is_under_way())
          committer_.record(asked, {.action = "Reconfigure", .where = source_.path});
      },
      [&](const BackUp& order) { maintenance_.start_backup(asked, order.path); },
      [&](const PurgeJobs& order) { maintenance_.start_purge(asked, order); },
      [&](const TakeOver& order) {
        if (auto reply = term_.hand_over(order.controller))
          callers_.reply(asker, std::move(*reply));
      },
      [&](const SetLogLevel& order) {
        if (order.level >= std::size(kLogLevelNames))
          return callers_.reply(asker, Refusal{.message = "There is no such level"});
        // The line must pass whichever of the two levels logs more.
        set_log_level(std::max(order.level, log_level()));
        log(Severity::kInfo, "{} has set the log's level to {}", asked.facts.user_name,
            kLogLevelNames[order.level]);
        set_log_level(order.level);
        callers_.reply(asker, Changed{});
      },
  };
  std::visit(take, request.body);
}

void Server::take_report(Reported report) {
  if (agents_.find(report.connection) == nullptr) return;
  const auto* registration = std::get_if<Register>(&report.report);
  if (registration != nullptr && term_.shows_lost_store(*registration)) return;
  if (deferred_reports_) return deferred_reports_->push_back(std::move(report));
  if (registration != nullptr) reconfiguration_.stop_awaiting(report.connection);
  // The agent repeats the report once it is back.
  const Result<> found = look_up_record(committer_.records(), report);
  if (!found && is_outage(found.error())) return disconnect(report.connection);
  committer_.apply(std::move(report));
}

// The same reports would fail the next commit too, and take the listings beside them along.
void Server::defer_reports() {
  deferred_reports_.emplace();
  deferral_.after(kStorageCheckInterval, [this] {
    auto reports = std::exchange(deferred_reports_, std::nullopt);
    for (Reported& report : *reports) take_report(std::move(report));
  });
}

void Server::disconnect(ConnectionId id) {
  const std::string name = agents_.remove(id);
  if (name.empty()) return;
  log(Severity::kInfo, "the agent of {} has disconnected", name);
  callers_.forget({id, 0}, {id, UINT64_MAX});
  observations_.inquiries().lose(id);
  reconfiguration_.stop_awaiting(id);
  committer_.apply(Reported{name, id, AgentLeft{}});
}

// Agents connect again and repeat their reports, and commands repeat their requests.
void Server::drop_connections(const Error& cause) {
  agents_.clear();
  callers_.clear();
  observations_.inquiries().drop_all();
  observations_.events().stop();
  reconfiguration_.abandon(cause);
}

}  // namespace bulkhead::control::inline server
