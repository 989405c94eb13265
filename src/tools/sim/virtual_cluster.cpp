#include "tools/sim/virtual_cluster.h"

#include <algorithm>

#include "base/clock.h"
#include "base/overloaded.h"

namespace bulkhead::tools::inline sim {
namespace {

constexpr uint64_t kOwnRequest = UINT64_MAX;
constexpr size_t kDigestBytes = 32;

}  // namespace

control::Asked by_admin(Request request, uint64_t number) {
  return {.caller = {.id = {.client = number}, .uid = kSimulatedAdmin, .gid = kSimulatedAdmin},
          .request = std::move(request),
          .facts = {.user_name = "root"}};
}

control::Asked simulated_submission(uint64_t number, JobSpec spec) {
  if (spec.work_dir.empty()) spec.work_dir = std::string("/");
  control::Asked asked{.caller = {.id = {.client = number}, .uid = spec.uid, .gid = spec.uid},
                       .facts = {.user_name = spec.user}};
  asked.request = Submit{std::to_string(number), std::move(spec)};
  asked.facts.blobs = {{std::string(kDigestBytes, 's'), "#!/bin/sh\n"},
                       {std::string(kDigestBytes, 'e'), "PATH=/bin"}};
  return asked;
}

// Node i is on connection i + 1, with every controller.
void VirtualCluster::report(control::ConnectionId from, decltype(control::Reported::report) body) {
  controller_->apply(control::Reported{config_.nodes[from - 1].name, from, std::move(body)}, now_);
}

VirtualCluster::VirtualCluster(const ClusterConfig& config, Hooks hooks)
    : config_(config), hooks_(std::move(hooks)) {
  start_controller({});
}

void VirtualCluster::start_controller(Snapshot snapshot) {
  ClusterConfig config = config_;
  config.upkeep = {};  // no program of the site is run
  controller_.emplace(config, kSimulatedAdmin, std::move(snapshot), now_);
  std::vector<Register> registrations(config_.nodes.size(), Register{"first boot"});
  for (const auto& [id, attempt] : running_) {
    for (const control::ConnectionId node : attempt.nodes)
      registrations[node - 1].attempts.push_back(id);
  }
  for (size_t i = 0; i < registrations.size(); ++i) report(i + 1, std::move(registrations[i]));
}

void VirtualCluster::settle() {
  const Overloaded carry_out{
      [&](control::SendReply& effect) {
        if (effect.to.client != kOwnRequest) return hooks_.reply(effect.to.client, effect.reply);
        own_reply_ = std::move(effect.reply);
      },
      [&](control::SendLaunch& effect) { launch(effect); },
      [&](control::SendOrder& effect) { obey(effect.order); },
      [](auto&) {},
  };
  do {
    const Instant began = SteadyClock::now();
    control::Batch batch = controller_->close_batch(now_, true);
    longest_slice_ = std::max<std::chrono::nanoseconds>(longest_slice_, SteadyClock::now() - began);
    if (!batch.changes.empty()) hooks_.commit(batch.changes);
    for (control::Effect& effect : batch.effects) std::visit(carry_out, effect);
  } while (controller_->has_more_to_schedule());
}

Reply VirtualCluster::ask(Request request) {
  own_reply_ = Refusal{.message = "the controller gave no reply"};
  apply(by_admin(std::move(request), kOwnRequest));
  settle();
  return std::move(own_reply_);
}

void VirtualCluster::launch(const control::SendLaunch& order) {
  const auto [entry, is_new] = running_.try_emplace(attempt_of(*order.job));
  Attempt& attempt = entry->second;
  attempt.nodes.push_back(order.to);
  if (!is_new) return;
  attempt.finish_time = now_ + hooks_.run_seconds(*order.job);
  attempt.over_seconds = UnixTime{order.job->run->allocation.over_minutes} * 60;
  attempt.deadline = deadline_of(*order.job);
  plan_end(entry->first, attempt);
}

void VirtualCluster::obey(const Order& order) {
  const auto found = running_.find(order.attempt);
  if (found == running_.end()) return;
  Attempt& attempt = found->second;
  const Overloaded follow{
      [&](const EndAttempt& end) { attempt.ordered_end = end.outcome; },
      [&](const SetAllocation& set) { attempt.deadline = set.deadline; },
      [&](const SuspendAttempt& change) {
        if (change.suspended == (attempt.suspend_time != 0)) return;
        if (!change.suspended) attempt.finish_time += now_ - attempt.suspend_time;
        attempt.suspend_time = change.suspended ? now_ : 0;
      },
      [](const auto&) {},
  };
  std::visit(follow, order.body);
  plan_end(order.attempt, attempt);
}

void VirtualCluster::plan_end(AttemptId id, Attempt& attempt) {
  ends_.erase({attempt.end_time, id});
  if (attempt.suspend_time != 0 && !attempt.ordered_end) return;
  attempt.end_time = attempt.ordered_end ? now_ : attempt.finish_time;
  if (attempt.deadline != 0)
    attempt.end_time = std::min(attempt.end_time, attempt.deadline + attempt.over_seconds);
  ends_.emplace(attempt.end_time, id);
}

std::optional<UnixTime> VirtualCluster::next_event() const {
  std::optional<UnixTime> next = controller_->next_wakeup();
  if (!ends_.empty()) next = std::min(next.value_or(INT64_MAX), ends_.begin()->first);
  if (next) next = std::max(*next, now_);
  return next;
}

void VirtualCluster::advance_to(UnixTime time) {
  now_ = time;
  while (!ends_.empty() && ends_.begin()->first <= now_) {
    const AttemptId id = ends_.extract(ends_.begin()).value().second;
    const Attempt attempt = std::move(running_.extract(id).mapped());
    const Outcome own{attempt.finish_time <= now_ ? JobState::kCompleted : JobState::kTimeout};
    const Outcome outcome = attempt.ordered_end.value_or(own);
    const AttemptEnded record{id, now_, outcome, {{id, kBatchStep, now_, outcome}}};
    for (const control::ConnectionId node : attempt.nodes) report(node, record);
  }
  if (controller_->next_wakeup().value_or(INT64_MAX) <= now_)
    controller_->apply(control::TimePassed{}, now_);
}

}  // namespace bulkhead::tools::inline sim
