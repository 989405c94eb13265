#include "tools/sim/faults/model_agent.h"

namespace bulkhead::tools::inline sim {

Register ModelAgent::registration() const {
  Register report{"boot " + std::to_string(boots_)};
  for (const auto& [attempt, keeper] : spool_) report.attempts.push_back(attempt);
  return report;
}

NodeHealth ModelAgent::health() const {
  return {.launch_fault = knows_disk_is_full_ ? "No space left on device" : ""};
}

bool ModelAgent::launch(const Job& job, UnixTime now, Dice& dice) {
  const AttemptId attempt = attempt_of(job);
  if (spool_.contains(attempt)) return false;
  if (now >= disk_is_full_until_)
    return spool_.try_emplace(attempt, job, name_, truth_[attempt], dice).second;
  health_is_due_ = knows_disk_is_full_ = true;
  spool_.try_emplace(attempt, attempt, name_,
                     Outcome{JobState::kNodeFail, 1, 0, Cause::kLaunchFailure}, truth_[attempt],
                     now + clock_error_);
  return false;
}

void ModelAgent::obey(const Order& order, UnixTime now) {
  const AttemptId attempt = order.attempt;
  const auto found = spool_.find(attempt);
  if (found == spool_.end()) {
    if (const auto* end = std::get_if<EndAttempt>(&order.body))
      spool_.try_emplace(attempt, attempt, name_, end->outcome, truth_[attempt],
                         now + clock_error_);
    return;
  }
  found->second.obey(order, now + clock_error_);
  const auto* done = std::get_if<Acknowledge>(&order.body);
  if (done == nullptr || done->step || !found->second.exit_record()) return;
  spool_.erase(found);
  sent_.erase({attempt, std::nullopt});
}

void ModelAgent::run_for(int64_t seconds, UnixTime now, Dice& dice) {
  if (now >= disk_is_full_until_) health_is_due_ |= std::exchange(knows_disk_is_full_, false);
  for (auto& [attempt, keeper] : spool_) keeper.run_for(seconds, now + clock_error_, dice);
}

std::vector<ModelAgent::Report> ModelAgent::take_reports() {
  std::vector<Report> reports;
  if (std::exchange(health_is_due_, false)) reports.emplace_back(health());
  for (const auto& [attempt, keeper] : spool_) {
    for (const StepEnded& step : keeper.ended_steps()) {
      if (sent_.emplace(attempt, step.step).second) reports.emplace_back(step);
    }
    if (keeper.exit_record() && sent_.emplace(attempt, std::nullopt).second)
      reports.emplace_back(*keeper.exit_record());
  }
  return reports;
}

void ModelAgent::reboot(bool admits_it) {
  for (auto& [attempt, keeper] : spool_) {
    keeper.be_killed(0);
    truth_[attempt].lost_its_spool = true;
  }
  spool_.clear();
  sent_.clear();
  if (admits_it) ++boots_;
}

void ModelAgent::lose_keeper(UnixTime now, Dice& dice) {
  if (!spool_.empty()) dice.pick(spool_).second.be_killed(now + clock_error_);
}

}  // namespace bulkhead::tools::inline sim
