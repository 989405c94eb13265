#include <malloc.h>
#include <unistd.h>

#include <tuple>
#include <utility>

#include "base/files.h"
#include "config/load.h"
#include "control/server/server.h"
#include "io/log.h"
#include "wire/site_programs.h"

namespace bulkhead {
namespace {

constexpr std::chrono::seconds kRegistrationPatience(3);

Result<> check_same_doors(const Membership& now, const Membership& next, const std::string& path) {
  if (now.controllers.empty() && next.controllers.empty()) return {};
  const auto doors = [](const Membership& each) {
    return std::tuple(each.controllers.empty(), each.controller_port, each.uses_munge,
                      each.munge_socket, each.key_file, each.slurm_user);
  };
  if (doors(now) == doors(next)) return {};
  return fail(
      "{}: running daemons cannot change how they meet (SlurmctldPort, AuthType, AuthInfo, "
      "ClusterKeyFile, SlurmUser, or whether there is a SlurmctldHost); restart them",
      path);
}

}  // namespace

Result<Server::Settings> Server::read_settings() const {
  BH_LET(LoadedConfig config, load_config(source_.path));
  BH_TRY(check_startable(config, source_.waived));
  fit_to_directory(config.cluster.membership, paths_);
  FetchedFiles files;
  if (config.cluster.membership.controllers.empty()) {
    anchor_programs(config.cluster.scripts, config.cluster.node_life, parent_of(source_.path));
  } else {
    files = copy_for_agents(config, parent_of(source_.path));
  }
  Settings settings{std::make_shared<const ClusterConfig>(std::move(config.cluster))};
  settings.roster = std::make_shared<const Roster>(settings.cluster, std::move(files));
  if (!settings.cluster->upkeep.submit_script.empty()) {
    BH_LET(settings.filter, SubmitFilter::load(*settings.cluster));
  }
  return settings;
}

Result<> Server::check_may_change_to(const Settings& next) const {
  BH_TRY(check_same_store(next));
  BH_TRY(check_same_doors(settings_.cluster->membership, next.cluster->membership, source_.path));
  BH_TRY(controller_->check_may_change_to(*next.cluster));
  const std::string relay = paths_.relaying_agent();
  if (next.roster->spans_hosts() || relay.empty() || next.roster->find(relay) != nullptr) return {};
  return fail(
      "{}: commands reach the cluster through the node {}; to remove it, run "
      "'bulkhead down' and 'bulkhead up'",
      source_.path, relay);
}

Result<> Server::reconfigure() {
  Result<Settings> settings = read_settings();
  if (settings) {
    if (const auto allowed = check_may_change_to(*settings); !allowed)
      settings = Failure(allowed.error());
  }
  if (!settings) {
    log(Severity::kError, "keeping the configuration: {}", settings.error().message);
    return Failure(settings.error());
  }
  next_settings_ = std::move(*settings);
  close_batch_soon();
  return {};
}

void Server::take_upkeep_request(const Asked& asked) {
  const Caller& caller = asked.caller;
  if (!controller_->is_administrator(caller.uid, asked.facts.user_name)) {
    return reply(caller.id, access_denied());
  }
  if (take_store_request(asked)) return;
  if (const auto begun = reconfigure(); !begun) {
    return reply(caller.id, Refusal{.message = begun.error().message});
  }
  reconfigurers_.push_back(caller.id);
}

// Like a restart, but the connections stay. The last batch is committed on the loop, so that no
// event comes between it and the new controller.
void Server::change_settings() {
  Batch last = controller_->close_batch(read_clock(), false);
  if (!last.changes.empty()) {
    if (const auto committed = store_->commit(last.changes); !committed)
      return recover(committed.error());
  }

  settings_ = std::move(*next_settings_);
  next_settings_.reset();
  tokens_.configure(*settings_.cluster, candidacy_.store(), patience());

  if (const auto loaded = load_state(); !loaded) return step_down(loaded.error());
  let_go(last);
  malloc_trim(0);
  for (const ClientId waiter : std::exchange(waiters_, {})) {
    reply(waiter, Refusal{RefusalKind::kUnavailable, kNoContact, "the configuration has changed"});
  }
  agents_.set_pace(settings_.roster->directions(nullptr, false));
  for (const auto& [name, id] : agents_.names()) unregistered_.insert(id);
  if (unregistered_.empty()) return finish_reconfiguration();
  registrations_.after(kRegistrationPatience, [this] { finish_reconfiguration(); });
  for (const ConnectionId id : std::set(unregistered_)) welcome(id);
}

void Server::note_registration(ConnectionId id) {
  if (unregistered_.erase(id) > 0 && unregistered_.empty()) finish_reconfiguration();
}

void Server::finish_reconfiguration() {
  registrations_.cancel();
  unregistered_.clear();
  log(Severity::kInfo, "the configuration of {} is in force", source_.path);
  for (const ClientId client : std::exchange(reconfigurers_, {})) reply(client, Changed{});
  close_batch_soon();
  plan_purge();
}

}  // namespace bulkhead
