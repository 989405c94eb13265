#include "sim/faults/model_agent.h"

#include "base/overloaded.h"

namespace bulkhead {
namespace {

constexpr uint32_t kLongestRun = 400;  // seconds

std::optional<Outcome> ending_of(const ModelAgent::Entry& entry, UnixTime now, Dice& dice) {
  // Clearing up takes a while.
  if (entry.ordered_end) return dice.one_in(3) ? std::nullopt : entry.ordered_end;
  if (entry.is_suspended) return std::nullopt;
  if (entry.seconds_left <= 0) {
    if (dice.one_in(30)) return Outcome{.state = JobState::kNodeFail, .cause = kCauseNodeLost};
    return dice.one_in(5) ? Outcome{JobState::kFailed, 1} : Outcome{JobState::kCompleted};
  }
  if (entry.deadline != 0 && entry.deadline <= now) return Outcome{JobState::kTimeout};
  return std::nullopt;
}

}  // namespace

Register ModelAgent::registration() const {
  Register report{"boot " + std::to_string(boots_)};
  for (const auto& [attempt, entry] : spool_) report.attempts.push_back(attempt);
  return report;
}

bool ModelAgent::launch(const Job& job, Dice& dice) {
  const auto [entry, is_new] = spool_.try_emplace(attempt_of(job));
  if (!is_new) return false;
  for (const NodeShare& share : job.run->shares) {
    if (share.node == name_) entry->second.share = share;
  }
  // Only the first node runs the script. The others wait to be told of the end.
  const bool runs_script = job.run->shares.front().node == name_;
  entry->second.seconds_left = runs_script ? dice.below(kLongestRun) : INT32_MAX;
  entry->second.deadline = deadline_of(job);
  return true;
}

std::optional<AttemptEnded> ModelAgent::obey(const Order& order, UnixTime now) {
  const auto found = spool_.find(order.attempt);
  if (found == spool_.end()) {
    const auto* end = std::get_if<EndAttempt>(&order.body);
    if (end == nullptr) return std::nullopt;
    return spool_[order.attempt].exit_record = AttemptEnded{order.attempt, now, end->outcome};
  }
  Entry& entry = found->second;
  std::visit(Overloaded{
                 [&](const EndAttempt& end) {
                   if (!entry.ordered_end) entry.ordered_end = end.outcome;
                 },
                 [&](const SetDeadline& set) { entry.deadline = set.deadline; },
                 [&](const SuspendAttempt& change) { entry.is_suspended = change.suspended; },
                 [&](const Acknowledge& done) {
                   if (!done.step && entry.exit_record) spool_.erase(found);
                 },
                 [](const auto&) {},
             },
             order.body);
  return std::nullopt;
}

std::vector<AttemptEnded> ModelAgent::run_for(int64_t seconds, UnixTime now, Dice& dice) {
  std::vector<AttemptEnded> records;
  for (auto& [attempt, entry] : spool_) {
    if (entry.exit_record) continue;
    if (!entry.is_suspended) entry.seconds_left -= seconds;
    if (const auto outcome = ending_of(entry, now, dice)) {
      records.push_back(entry.exit_record.emplace(AttemptEnded{attempt, now, *outcome}));
    }
  }
  return records;
}

void ModelAgent::reboot(bool admits_it) {
  spool_.clear();
  if (admits_it) ++boots_;
}

}  // namespace bulkhead
