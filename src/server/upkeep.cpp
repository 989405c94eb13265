#include <malloc.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "config/load.h"
#include "io/log.h"
#include "server/server.h"

namespace bulkhead {
namespace {

constexpr std::chrono::seconds kRegistrationPatience(3);
constexpr std::chrono::hours kPurgeInterval(1);

// The node whose agent relays for this host's commands.
std::string relaying_node(const StatePaths& paths) {
  std::string target(1024, '\0');
  target.resize(
      std::max<ssize_t>(0, readlink(paths.client_socket().c_str(), target.data(), target.size())));
  return target.empty() ? "" : std::string(base_name(parent_of(target)));
}

}  // namespace

Result<Server::Settings> Server::read_settings() const {
  BH_LET(LoadedConfig config, load_config(source_.path));
  BH_TRY(check_startable(config, source_.waived));
  Settings settings{std::make_shared<const ClusterConfig>(std::move(config.cluster))};
  if (!settings.cluster->upkeep.submit_script.empty()) {
    BH_LET(settings.filter, SubmitFilter::load(*settings.cluster));
  }
  return settings;
}

Result<> Server::reconfigure() {
  Result<Settings> settings = read_settings();
  const std::string relay = relaying_node(paths_);
  const auto is_relay = [&](const NodeSpec& node) { return node.name == relay; };
  if (settings && !relay.empty() &&
      std::none_of(settings->cluster->nodes.begin(), settings->cluster->nodes.end(), is_relay)) {
    settings = fail(
        "{}: commands reach the cluster through the node {}; to remove it, run "
        "'bulkhead down' and 'bulkhead up'",
        source_.path, relay);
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
  if (const auto begun = reconfigure(); !begun) {
    return reply(caller.id, Refusal{.message = begun.error().message});
  }
  reconfigurers_.push_back(caller.id);
}

// Like a restart, but the connections stay. The last batch is committed on the loop, so that no
// event comes between it and the new controller.
void Server::change_settings() {
  Batch last = controller_->close_batch(unix_now(), false);
  if (!last.changes.empty()) {
    if (const auto committed = store_->commit(last.changes); !committed)
      return recover(committed.error());
  }

  settings_ = std::move(*next_settings_);
  next_settings_.reset();
  if (const auto loaded = load_state(); !loaded) {
    fatal_error_ = loaded.error();
    return loop_.stop();
  }
  release(last);
  malloc_trim(0);
  for (const ClientId waiter : std::exchange(waiters_, {})) {
    reply(waiter, Refusal{RefusalKind::kUnavailable, kNoContact, "the configuration has changed"});
  }
  for (const auto& [id, connection] : connections_) {
    if (connection.node.empty()) continue;
    unregistered_.insert(id);
    welcome(id, connection.node);
  }
  if (unregistered_.empty()) return finish_reconfiguration();
  registrations_.after(kRegistrationPatience, [this] { finish_reconfiguration(); });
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
  start_purge();
}

void Server::start_purge() {
  const int64_t age = settings_.cluster->upkeep.purge_after_seconds;
  if (age == 0) return;
  next_purge_.after(kPurgeInterval, [this] { start_purge(); });
  if (is_purging_) return;
  auto purge = Purge::begin(paths_.database(), unix_now() - age);
  if (!purge) return log(Severity::kError, "cannot purge: {}", purge.error().message);
  is_purging_ = true;
  advance_purge(std::make_shared<Purge>(std::move(*purge)));
}

// On the writer's thread, so that it takes turns with the commits.
void Server::advance_purge(const std::shared_ptr<Purge>& purge) {
  writer_.post([this, purge, cluster = settings_.cluster] {
    loop_.post([this, purge, cluster, more = purge->advance()] {
      const bool is_wanted =
          cluster->upkeep.purge_after_seconds == settings_.cluster->upkeep.purge_after_seconds;
      if (more && *more && is_wanted) return advance_purge(purge);
      is_purging_ = false;
      if (!more) log(Severity::kError, "cannot purge: {}", more.error().message);
      if (purge->removed() > 0) log(Severity::kInfo, "purged {} job records", purge->removed());
      if (!is_wanted) start_purge();
    });
  });
}

}  // namespace bulkhead
