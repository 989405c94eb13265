#include <algorithm>

#include "base/files.h"
#include "control/server/server.h"
#include "control/store/copy.h"
#include "io/log.h"
#include "model/lists.h"

namespace bulkhead {
namespace {

// The longest that the loop waits for a server. After that, the term is over.
constexpr std::chrono::seconds kLookUpPatience(3);
constexpr std::chrono::minutes kTimeForNodesToReturn(5);
constexpr std::chrono::seconds kPulse(5);
constexpr std::chrono::seconds kLeastStuck(30);  // a reconfiguration may take the loop for seconds

}  // namespace

Result<> Server::take_office() {
  BH_LET(settings_, read_settings());
  BH_TRY(agents_.prepare(settings_.cluster->membership));
  BH_LET(lease_, candidacy_.win(settings_.cluster->membership));
  if (lease_) {
    lease_->on_loss([this](const Error& error) { step_down(error); });
    // It may have stood by for months.
    BH_LET(settings_, read_settings());
  }
  const StoreAddress& address = candidacy_.store();
  if (address.is_file()) BH_TRY(make_directories(parent_of(address.text()), 0700));
  if (!lease_ && !has_begun(address).value_or(false))
    BH_TRY(check_nothing_is_left_behind(address, paths_, settings_.cluster->membership));
  BH_TRY(open_store());
  if (store_->is_new()) doubt_store_until_ = SteadyClock::now() + kTimeForNodesToReturn;
  BH_LET(const bool is_blank, store_->is_blank());
  if (is_blank)
    BH_TRY(check_nothing_is_left_behind(address, paths_, settings_.cluster->membership));
  mailer_.read_from(address);
  tokens_.configure(*settings_.cluster, address, patience());

  return {};
}

Result<> Server::open_store() {
  const StoreAddress& address = candidacy_.store();
  BH_LET(store_, Store::open(address, lease_, patience(), candidacy_.witness()));
  const Patience brief{kLookUpPatience, &is_over_,
                       [this](const Error& error) { step_down(error); }};
  BH_LET(look_ups_, History::open(address, brief));
  BH_LET(history_, History::open(address, patience()));
  return {};
}

// If the controller's host has lost its witness with its store, only the nodes can tell.
bool Server::shows_lost_store(const Register& registration) {
  if (SteadyClock::now() > doubt_store_until_) return false;
  JobId highest = 0;
  for (const AttemptId attempt : registration.attempts) highest = std::max(highest, attempt.job);
  if (highest == 0 || look_ups_->highest_job().value_or(highest) >= highest) return false;
  step_down(candidacy_.witness()->note_lost_job(highest));
  return true;
}

bool Server::is_leading() {
  if (lease_ && !lease_->is_held()) step_down({"the lease has run out", ESTALE});
  return !is_over_;
}

void Server::step_down(const Error& cause) {
  const std::lock_guard lock(end_mutex_);
  if (is_over_.exchange(true)) return;
  end_of_term_ = cause;
  loop_.stop();
}

std::optional<Error> Server::end_of_term() {
  const std::lock_guard lock(end_mutex_);
  return end_of_term_;
}

void Server::show_pulse() {
  if (!lease_ || !candidacy_.candidate().has_rivals) return;
  const std::chrono::seconds limit(settings_.cluster->membership.controller_seconds);
  lease_->keep_until(SteadyClock::now() + kPulse + std::max(limit, kLeastStuck));
  pulse_.after(kPulse, [this] { show_pulse(); });
}

void Server::name_controllers(Batch& batch) const {
  if (settings_.cluster->membership.controllers.empty()) return;
  for (Effect& effect : batch.effects) {
    auto* sent = std::get_if<SendReply>(&effect);
    auto* view = sent != nullptr ? std::get_if<ClusterView>(&sent->reply) : nullptr;
    if (view == nullptr) continue;
    view->leader = candidacy_.candidate().name;
    if (lease_) view->standbys = lease_->standbys();
  }
}

Result<> Server::check_same_store(const Settings& next) const {
  if (configured_store(paths_.database(), next.cluster->membership) == candidacy_.store())
    return {};
  return fail(
      "{}: a running controller cannot change its store (PostgresConnection, StateSaveLocation, "
      "or whether there is a backup); restart it",
      source_.path);
}

// The caller loses its connection, and asks again until the one that it wants answers.
void Server::hand_over(ClientId asker, uint32_t index) {
  const std::vector<ControllerHost>& all = settings_.cluster->membership.controllers;
  if (index >= all.size()) {
    return reply(asker, Refusal{.message = format("There is no controller {}", index)});
  }
  const std::string& name = all[index].name;
  if (name == candidacy_.candidate().name) return reply(asker, Changed{});
  const auto standbys = lease_ ? lease_->standbys() : std::vector<std::string>();
  if (!holds(standbys, name)) {
    return reply(asker, Refusal{.message = format("{} is not standing by", name)});
  }
  step_down({format("{} has been asked to take over", name), kHandedOver});
}

}  // namespace bulkhead
