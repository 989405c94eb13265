#include "control/server/term.h"

#include <algorithm>

#include "base/files.h"
#include "control/store/copy.h"
#include "model/lists.h"

namespace bulkhead::control::inline server {
namespace {

// The longest that the loop waits for a server. After that, the term is over.
constexpr std::chrono::seconds kLookUpPatience(3);
constexpr std::chrono::minutes kTimeForNodesToReturn(5);
constexpr std::chrono::seconds kPulse(5);
constexpr std::chrono::seconds kLeastStuck(30);  // a reconfiguration may take the loop for seconds

}  // namespace

Result<bool> Term::win() {
  BH_LET(lease_, candidacy_.win(settings_.membership()));
  if (lease_) lease_->on_loss([this](const Error& error) { step_down(error); });
  return lease_ != nullptr;
}

Result<> Term::open_store(const StatePaths& paths) {
  if (address().is_file()) BH_TRY(make_directories(parent_of(address().text()), 0700));
  if (!lease_ && !has_begun(address()).value_or(false))
    BH_TRY(check_nothing_is_left_behind(address(), paths, settings_.membership()));
  BH_LET(store_, Store::open(address(), lease_, patience(), candidacy_.witness()));
  const Patience brief{kLookUpPatience, &is_over_,
                       [this](const Error& error) { step_down(error); }};
  BH_LET(look_ups_, History::open(address(), brief));
  BH_LET(listings_, History::open(address(), patience()));
  if (store_->is_new()) doubt_store_until_ = SteadyClock::now() + kTimeForNodesToReturn;
  BH_LET(const bool is_blank, store_->is_blank());
  if (!is_blank) return {};
  return check_nothing_is_left_behind(address(), paths, settings_.membership());
}

void Term::show_pulse() {
  if (!lease_ || !candidacy_.candidate().has_rivals) return;
  const std::chrono::seconds limit(settings_.membership().controller_seconds);
  lease_->keep_until(SteadyClock::now() + kPulse + std::max(limit, kLeastStuck));
  pulse_.after(kPulse, [this] { show_pulse(); });
}

bool Term::is_leading() {
  if (lease_ && !lease_->is_held()) step_down({"the lease has run out", ESTALE});
  return !is_over_;
}

void Term::step_down(const Error& cause) {
  const std::lock_guard lock(end_mutex_);
  if (is_over_.exchange(true)) return;
  end_ = cause;
  loop_.stop();
}

// If the controller's host has lost its witness with its store, only the nodes can tell.
bool Term::shows_lost_store(const Register& registration) {
  if (SteadyClock::now() > doubt_store_until_) return false;
  JobId highest = 0;
  for (const AttemptId attempt : registration.attempts) highest = std::max(highest, attempt.job);
  if (highest == 0 || look_ups_->highest_job().value_or(highest) >= highest) return false;
  step_down(candidacy_.witness()->note_lost_job(highest));
  return true;
}

std::optional<Reply> Term::hand_over(uint32_t controller) {
  const std::vector<ControllerHost>& all = settings_.membership().controllers;
  if (controller >= all.size())
    return Refusal{.message = format("There is no controller {}", controller)};
  const std::string& name = all[controller].name;
  if (name == leader()) return Changed{};
  if (!holds(standbys(), name)) return Refusal{.message = format("{} is not standing by", name)};
  step_down({format("{} has been asked to take over", name), kHandedOver});
  return std::nullopt;
}

void Term::give_up() {
  is_over_ = true;
  if (!lease_) return;
  lease_->on_loss(nullptr);
  lease_->give_up();
}

std::optional<Error> Term::end() {
  const std::lock_guard lock(end_mutex_);
  return end_;
}

std::vector<std::string> Term::standbys() const {
  return lease_ ? lease_->standbys() : std::vector<std::string>();
}

}  // namespace bulkhead::control::inline server
