#include "control/server/reconfiguration.h"

#include <tuple>
#include <utility>

#include "io/log.h"

namespace bulkhead::control::inline server {
namespace {

// Commands and job starts wait for the agents, so one that hangs must not hold them up for long.
constexpr std::chrono::seconds kRegistrationPatience(3);

bool meet_in_same_way(const Membership& now, const Membership& next) {
  const auto way = [](const Membership& each) {
    return std::tuple(each.controllers.empty(), each.controller_port, each.uses_munge,
                      each.munge_socket, each.key_file, each.slurm_user);
  };
  return (now.controllers.empty() && next.controllers.empty()) || way(now) == way(next);
}

}  // namespace

Result<ServerSettings> Reconfiguration::read_next(const StoreAddress& store) const {
  BH_LET(ServerSettings next, ServerSettings::read(source_, paths_));
  if (configured_store(paths_.database(), next.membership()) != store) {
    return fail(
        "{}: a running controller cannot change its store (PostgresConnection, StateSaveLocation, "
        "or whether there is a backup); restart it",
        source_.path);
  }
  if (!meet_in_same_way(settings_.membership(), next.membership())) {
    return fail(
        "{}: running daemons cannot change how they meet (SlurmctldPort, AuthType, AuthInfo, "
        "ClusterKeyFile, SlurmUser, or whether there is a SlurmctldHost); restart them",
        source_.path);
  }
  BH_TRY(committer_.controller().check_may_change_to(*next.cluster));
  const std::string relay = paths_.relaying_agent();
  if (next.nodes->spans_hosts() || relay.empty() || next.nodes->find(relay) != nullptr) return next;
  return fail(
      "{}: commands reach the cluster through the node {}; to remove it, run "
      "'bulkhead down' and 'bulkhead up'",
      source_.path, relay);
}

void Reconfiguration::begin(const StoreAddress& store, std::optional<ClientId> asker) {
  Result<ServerSettings> next = read_next(store);
  if (!next) {
    log(Severity::kError, "keeping the configuration: {}", next.error().message);
    if (asker) callers_.reply(*asker, Refusal{.message = next.error().message});
    return;
  }
  next_ = std::move(*next);
  if (asker) askers_.push_back(*asker);
  const Callback change_settings = [this] {
    settings_ = *std::exchange(next_, std::nullopt);
    hooks_.on_change();
  };
  committer_.restart_soon(change_settings, [this] { tell_everybody(); });
}

// The new controller knows neither the commands that waited nor the agents.
void Reconfiguration::tell_everybody() {
  for (const ClientId waiter : std::exchange(callers_.waiters(), {}))
    callers_.reply(waiter, come_again("the configuration has changed"));
  agents_.set_pace();
  for (const auto& [name, id] : agents_.names()) unregistered_.insert(id);
  if (unregistered_.empty()) return finish();
  patience_.after(kRegistrationPatience, [this] { finish(); });
  for (const ConnectionId id : std::set(unregistered_)) {
    if (!agents_.welcome(id)) stop_awaiting(id);
  }
}

void Reconfiguration::stop_awaiting(ConnectionId id) {
  if (unregistered_.erase(id) > 0 && unregistered_.empty()) finish();
}

void Reconfiguration::finish() {
  patience_.cancel();
  unregistered_.clear();
  log(Severity::kInfo, "the configuration of {} is in force", source_.path);
  for (const ClientId asker : std::exchange(askers_, {})) callers_.reply(asker, Changed{});
  committer_.close_batch_soon();
  hooks_.on_finish();
}

void Reconfiguration::abandon(const Error& cause) {
  if (next_) log(Severity::kError, "keeping the configuration: {}", cause.message);
  next_.reset();
  unregistered_.clear();
  askers_.clear();
}

}  // namespace bulkhead::control::inline server
