#include "control/controller/shrinking.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/format.h"
#include "base/hostlist.h"
#include "control/controller/judgement.h"
#include "control/controller/lifecycle.h"
#include "control/controller/steps.h"
#include "control/controller/waiters.h"

namespace bulkhead::control::inline controller {

Decision<std::vector<bool>> choose_kept_shares(const Job& job, const JobEdits& edits) {
  if (!job.run) return refuse(kJobIsPending);
  if (job.state != JobState::kRunning || job.run->awaits_launch)
    return refuse(kOperationDisabled, "only a job that is running can give nodes back");
  if (job.spec->het.leader != 0)
    return refuse(kOperationUnsupported, "a heterogeneous job cannot change its size");
  const std::vector<NodeShare>& shares = shares_of(job);
  std::vector<bool> kept(shares.size(), edits.kept_nodes.empty());
  std::set<std::string_view> named(edits.kept_nodes.begin(), edits.kept_nodes.end());
  for (size_t i = 0; i < shares.size(); ++i) {
    if (named.erase(shares[i].node) > 0) kept[i] = true;
  }
  if (!named.empty())
    return refuse(kInvalidNodeName, format("the job has no node '{:.200}'", *named.begin()));
  // The node that it is to keep above all.
  const auto first = static_cast<size_t>(&batch_share_of(job) - shares.data());
  if (job.spec->kind == JobKind::kBatch && !kept[first]) {
    return refuse(kInvalidNodeName,
                  format("the job must keep {}, where its script runs", shares[first].node));
  }
  if (!edits.kept_node_count) return kept;
  if (edits.kept_node_count == 0U) return refuse(kInvalidNodeCount);
  uint32_t left = *edits.kept_node_count - (kept[first] ? 1 : 0);
  for (size_t i = 0; i < kept.size(); ++i) {
    if (i == first) continue;
    kept[i] = kept[i] && left > 0;
    left -= kept[i] ? 1 : 0;
  }
  if (left > 0) return refuse(kOperationUnsupported, "a job that has started cannot grow");
  return kept;
}

void shrink_job(State& state, Job& job, const std::vector<bool>& kept) {
  const auto leaving = static_cast<uint32_t>(std::count(kept.begin(), kept.end(), false));
  if (leaving == 0) return;
  Run& run = *job.run;
  Allocation& allocation = run.allocation;
  run.resizes.push_back({state.now, leaving, allocation.billing, run.suspended_seconds});
  state.inventory.recount(job.id, [&] {
    std::vector<NodeShare> before = std::exchange(allocation.shares, {});
    for (size_t i = 0; i < before.size(); ++i) {
      if (!kept[i]) order_return(state, job, before[i].node);
      (kept[i] ? allocation.shares : run.returned).push_back(std::move(before[i]));
    }
  });
  allocation.node_list = fold_hostlist(node_names(allocation.shares));
  const PartitionStock* partition = state.inventory.find_partition(allocation.partition);
  allocation.billing =
      billing_of(allocated_tres(job.spec->resources, allocation.shares),
                 partition != nullptr ? *partition->spec : Partition(), state.config.priority);
  revise_allocation(state, job);
  // A step that waits may no longer fit.
  answer_waiters(state, job.id);
}

NodeShare* returned_share(State& state, AttemptId attempt, const std::string& node) {
  Job* job = state.find_job(attempt.job);
  if (job == nullptr || job->attempt != attempt.number || !job->run) return nullptr;
  const auto share = std::ranges::find(job->run->returned, node, &NodeShare::node);
  return share != job->run->returned.end() && !share->released ? &*share : nullptr;
}

// As after a script that has ended well: the tasks there are stopped, and that fails no job.
void order_return(State& state, const Job& job, const std::string& node) {
  state.order(node, {attempt_of(job), EndAttempt{{.explanation = "The job gave this node back."}}});
}

void end_returned_share(State& state, Job& job, NodeShare& share) {
  const JobId id = job.id;
  StepEnded stopped{.attempt = attempt_of(job),
                    .end_time = state.now,
                    .outcome = {.state = JobState::kCancelled, .cause = Cause::kCancelled}};
  for (const Step* step : running_steps_of(state, id)) {
    if (!awaits_node(*step, share.node)) continue;
    stopped.step = step->id;
    record_step_end(state, job, share.node, stopped);
  }
  end_share(state, job, share);
  answer_waiters(state, id);
}

}  // namespace bulkhead::control::inline controller
