#include "tools/sim/faults/model_server.h"

#include <algorithm>
#include <utility>

#include "base/overloaded.h"
#include "tools/sim/virtual_cluster.h"

namespace bulkhead::tools::inline sim {
namespace {

constexpr uint32_t kBatchesForAListing = 20;

}  // namespace

void ModelServer::start() {
  run_.log("the controller starts");
  Snapshot snapshot = store_.load();
  snapshot.for_each_live_job = [this, each = snapshot.for_each_live_job](const auto& take) {
    each([&](Job job) {
      if (run_.breaks(Sabotage::kStoreLosesWaitingJobs) && !job.run) return;
      if (run_.breaks(Sabotage::kStoreHidesAllocations) && job.run)
        shares_of(job).front().cpus.clear();
      take(std::move(job));
    });
  };
  controller_.emplace(site_, kSimulatedAdmin, std::move(snapshot), time());
  // The model's store never fails to read.
  std::ignore = controller_->recover_backlog([this](JobId id) { return store_.find_ended(id); });
  for (Node& node : network_.nodes()) node.missed_since = run_.now;
  batch_is_due_ = true;
}

void ModelServer::crash() {
  if (!controller_) return;
  run_.log("the controller crashes{}",
           !batch_ ? "" : (is_committed_ ? " after a commit" : " before a commit"));
  ++run_.counts.crashes;
  controller_.reset();
  batch_.reset();
  for (auto& [id, link] : network_.links()) {
    link.is_served = false;
    network_.cut(link);
  }
}

void ModelServer::set_clock(int64_t seconds) {
  run_.log("the controller's clock is set by {}", seconds);
  clock_error_ += seconds;
  if (!controller_ || run_.breaks(Sabotage::kServerMissesClockSteps)) return;
  controller_->shift_clock(seconds);
  apply(control::TimePassed{});
}

void ModelServer::apply(control::Event event) {
  if (run_.options.log) run_.log("event: {}", describe(event));
  note_in_truth(event);
  std::vector<const Changes*> uncommitted;
  if (batch_) uncommitted.push_back(&batch_->changes);
  uncommitted.push_back(&controller_->open_changes());
  auto* reported = std::get_if<control::Reported>(&event);
  if (reported != nullptr && !run_.breaks(Sabotage::kServerForgetsRecords))
    store_.look_up_record(*reported, uncommitted);
  if (auto* asked = std::get_if<control::Asked>(&event)) {
    store_.gather_facts(*asked, uncommitted);
    if (run_.breaks(Sabotage::kStoreForgetsKeys)) asked->facts.earlier_submission.reset();
  }
  controller_->apply(std::move(event), time());
  batch_is_due_ = true;
}

void ModelServer::note_in_truth(const control::Event& event) {
  const auto node_named = [this](const std::string& name) -> Node& {
    const auto name_of = [](const Node& node) { return node.agent.name(); };
    return *std::ranges::find(network_.nodes(), name, name_of);
  };
  if (const auto* reported = std::get_if<control::Reported>(&event)) {
    Node& node = node_named(reported->node);
    if (std::holds_alternative<control::AgentLeft>(reported->report) && !node.missed_since)
      node.missed_since = run_.now;
    const auto* registration = std::get_if<Register>(&reported->report);
    if (registration == nullptr) return;
    node.missed_since.reset();
    // After a crash, the controller may not have stored what it last heard.
    const auto stored = store_.nodes.find(reported->node);
    if (stored == store_.nodes.end() || stored->second.incarnation != registration->incarnation)
      excuse(node, &TrueWork::lost_its_spool);
  }
  const auto* asked = std::get_if<control::Asked>(&event);
  if (asked == nullptr) return;
  const Overloaded note{
      [&](const SignalJobs& cancel) { truth_.note_cancel(cancel.filter.jobs.front().id); },
      [&](const ChangeJobs& change) {
        if (change.action == JobAction::kRequeue || change.action == JobAction::kRequeueHeld)
          truth_.note_requeue(change.jobs.front().id);
      },
      [&](const ChangeNodes& change) {
        const Node& node = node_named(change.nodes.front());
        if (change.down && node.missed_since) excuse(node, &TrueWork::had_silent_node);
      },
      [](const auto&) {},
  };
  std::visit(note, asked->request);
}

void ModelServer::excuse(const Node& node, bool TrueWork::*reason) {
  if (!controller_) return;
  controller_->for_each_live_job([&](const Job& job) {
    if (!job.run) return;
    for (const NodeShare& share : shares_of(job)) {
      if (share.node == node.agent.name() && !share.released)
        truth_[attempt_of(job)].*reason = true;
    }
  });
}

void ModelServer::serve(control::ConnectionId id) {
  Link& link = network_.links().at(id);
  if (!link.is_served) {
    if (network_.nodes()[link.node].link != id) network_.links().erase(id);
    return;
  }
  if (network_.nodes()[link.node].late_until > run_.now && !link.is_cut) return;
  if (link.to_controller.empty()) {
    if (link.is_cut) drop(id);
    return;
  }
  // A node's newer connection replaces its older ones, whatever they still hold.
  for (const auto& [other_id, other] : network_.links()) {
    if (other_id < id && other.node == link.node && other.is_served) drop(other_id);
  }
  control::Event event = std::move(link.to_controller.front());
  link.to_controller.pop_front();
  apply(std::move(event));
}

void ModelServer::drop(control::ConnectionId id) {
  Link& link = network_.links().at(id);
  link.is_served = false;
  apply(control::Reported{network_.nodes()[link.node].agent.name(), id, control::AgentLeft{}});
}

Result<> ModelServer::advance_batch() {
  if (!batch_) {
    if (!std::exchange(batch_is_due_, false)) return {};
    if (run_.dice.one_in(kBatchesForAListing)) controller_->apply(by_admin(ListJobs{}), time());
    batch_ = controller_->close_batch(time(), true);
    is_committed_ = false;
    live_at_close_ = controller_->live_jobs();
    batch_is_due_ = controller_->has_more_to_schedule();
    run_.log("a batch is closed");
    return run_.breaks(Sabotage::kEffectsBeforeCommit) ? release() : Result<>();
  }
  if (std::exchange(is_committed_, true)) {
    BH_TRY(release());
    batch_.reset();
    return {};
  }
  const Changes& changes = batch_->changes;
  for (const Job& job : changes.jobs) {
    if (run_.options.log) run_.log("commit: {}", describe(job));
    const Job* old = store_.find(attempt_of(job));
    const bool was_preempted = old != nullptr && old->run && old->run->preempt_time != 0;
    if (job.run && job.run->preempt_time != 0 && !was_preempted) ++run_.counts.preemptions;
    if (old != nullptr && is_final(old->state) && old->state != job.state)
      ++run_.counts.corrections;
  }
  BH_TRY(checker_.before_commit(changes));
  // As in the server, which writes nothing for a batch that says it is empty.
  if (!changes.empty()) store_.commit(changes);
  return checker_.after_commit(changes, live_at_close_);
}

Result<> ModelServer::release() {
  const auto deliver = [&](control::ConnectionId to, ModelNetwork::ToAgent message) {
    const auto link = network_.links().find(to);
    if (link == network_.links().end() || link->second.is_cut) return;
    link->second.to_agent.push_back(std::move(message));
  };
  const Overloaded carry_out{
      [&](control::SendReply& effect) -> Result<> {
        const auto* page = std::get_if<JobPage>(&effect.reply);
        if (page != nullptr && batch_->changes.jobs.empty())
          BH_TRY(checker_.check_listing(page->jobs));
        if (const auto* submitted = std::get_if<Submitted>(&effect.reply))
          BH_TRY(checker_.acknowledged(std::to_string(effect.to.client), submitted->job));
        deliver(effect.to.connection, effect);
        return {};
      },
      [&](control::SendLaunch& effect) -> Result<> {
        deliver(effect.to, effect);
        return {};
      },
      [&](control::SendOrder& effect) -> Result<> {
        const auto* done = std::get_if<Acknowledge>(&effect.order.body);
        for (const control::ConnectionId to : effect.to) {
          deliver(to, effect);
          if (done == nullptr || done->step || !network_.links().contains(to)) continue;
          const std::string& node = network_.nodes()[network_.links().at(to).node].agent.name();
          BH_TRY(checker_.exit_acknowledged(node, effect.order.attempt));
        }
        return {};
      },
      [](auto&) { return Result<>(); },
  };
  for (control::Effect& effect : std::exchange(batch_->effects, {})) {
    if (run_.options.log) run_.log("effect: {}", describe(effect));
    BH_TRY(std::visit(carry_out, effect));
  }
  return {};
}

}  // namespace bulkhead::tools::inline sim
