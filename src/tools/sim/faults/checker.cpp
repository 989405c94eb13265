#include "tools/sim/faults/checker.h"

#include <algorithm>
#include <vector>

#include "model/het_job.h"
#include "model/lists.h"
#include "tools/sim/faults/workload.h"
#include "wire/codec.h"

namespace bulkhead::tools::inline sim {
namespace {

// What is held of one node. A suspended job keeps all but its CPUs.
class NodeTally {
 public:
  explicit NodeTally(const NodeSpec& node) : node_(node) {}

  Result<> add(AttemptId attempt, const NodeShare& share, bool is_suspended) {
    const auto twice = [&](const std::string& what) {
      return fail("allocated twice: {} of node {}, by {}", what, node_.name, attempt_text(attempt));
    };
    for (const uint32_t cpu : share.cpus) {
      if (is_suspended) break;
      if (cpu >= node_.cpus || !cpus_.insert(cpu).second) return twice(format("CPU {}", cpu));
    }
    const uint64_t devices = node_.gres.empty() ? 0 : node_.gres.front().count;
    for (const uint32_t gpu : share.gpus) {
      if (gpu >= devices || !gpus_.insert(gpu).second) return twice(format("GPU {}", gpu));
    }
    memory_mb_ += share.memory_mb;
    return memory_mb_ > node_.memory_mb ? twice("memory") : Result<>();
  }

 private:
  const NodeSpec& node_;
  std::set<uint32_t> cpus_;
  std::set<uint32_t> gpus_;
  uint64_t memory_mb_ = 0;
};

const NodeShare* held_share(const Job* job, const std::string& node) {
  if (job == nullptr || !job->run || is_final(job->state)) return nullptr;
  for (const NodeShare& share : shares_of(*job)) {
    if (share.node == node && !share.released) return &share;
  }
  return nullptr;
}

template <class Record>
Result<> check_loads(const Record& record, AttemptId of) {
  const std::string bytes = encode(record);
  const std::optional<Record> loaded = decode<Record>(bytes);
  if (loaded && encode(*loaded) == bytes) return {};
  return fail("not listed: a record of {} cannot be loaded again", attempt_text(of));
}

// Tasks that were cancelled together share a record, and get their own only after a requeue.
bool follows_a_final_record(const ModelStore& store, const Job& job) {
  return std::ranges::any_of(store.jobs, [&](const auto& entry) {
    const Job& other = entry.second;
    return order_of(other) == order_of(job) && other.attempt + 1 == job.attempt &&
           is_final(other.state) &&
           (!job.array || job.array->tasks.difference(other.array->tasks).empty());
  });
}

}  // namespace

Result<> Checker::before_commit(const Changes& changes) const {
  for (const Job& job : changes.jobs) {
    BH_TRY(check_loads(job, attempt_of(job)));
    const Job* old = store_.find(attempt_of(job));
    if (old == nullptr) continue;
    const bool is_corrected = is_final(job.state) && truth_.may_be_corrected(attempt_of(job));
    if (is_final(old->state) && !is_corrected &&
        (job.state != old->state || job.end_time != old->end_time)) {
      return fail("ended twice: {} was {} and is now {}", attempt_text(attempt_of(job)),
                  state_name(old->state), state_name(job.state));
    }
    if (old->run && (!job.run || job.run->allocation.node_list != old->run->allocation.node_list))
      return fail("started twice: the record of {}", attempt_text(attempt_of(job)));
  }
  for (const Step& step : changes.steps) BH_TRY(check_loads(step, step.attempt));
  for (const Job& job : changes.withdrawn) {
    if (placed_.contains(attempt_of(job)))
      return fail("lost or leaked: {} was withdrawn after its start",
                  attempt_text(attempt_of(job)));
  }
  return {};
}

Result<> Checker::after_commit(const Changes& changes, size_t live_jobs) {
  const size_t stored = std::ranges::count_if(
      store_.jobs, [](const auto& each) { return !is_final(each.second.state); });
  if (stored != live_jobs) {
    return fail("lost or leaked: the store has {} live jobs and the controller {}", stored,
                live_jobs);
  }
  for (const Job& job : changes.jobs) BH_TRY(check_record(store_.jobs.at(attempt_of(job))));
  return changes.jobs.empty() ? Result<>() : check_allocations();
}

Result<> Checker::check_record(const Job& job) {
  const std::string name = attempt_text(attempt_of(job));
  const std::string& key = job.spec->comment;
  if (!submissions_.contains(key)) return fail("made up: nobody submitted {}", name);
  const JobId own = is_het(job) ? leader_of(job) : order_of(job);
  const JobId first = job_of_key_.try_emplace(key, own).first->second;
  if (first != own) return fail("submitted twice: one key made jobs {} and {}", first, own);
  if (is_final(job.state) != (job.end_time != 0))
    return fail("bad record: {} is {} with end time {}", name, state_name(job.state), job.end_time);
  if (job.attempt > 0 && !follows_a_final_record(store_, job))
    return fail("bad record: the attempt before {} has no final record", name);
  if (is_final(job.state)) BH_TRY(truth_.check_final_record(job, false));
  if (job.array) BH_TRY(check_array(job.array->id, key));
  if (is_het(job)) BH_TRY(check_components(job));
  return job.run && placed_.insert(attempt_of(job)).second ? check_start(job) : Result<>();
}

Result<> Checker::check_array(JobId array, const std::string& key) const {
  std::vector<uint32_t> tasks;
  for (const auto& [attempt, job] : store_.jobs) {
    if (order_of(job) != array || store_.last_attempt(job.id) != &job) continue;
    for (const uint32_t task : job.array->tasks.values()) tasks.push_back(task);
  }
  std::sort(tasks.begin(), tasks.end());
  const std::string& text = submissions_.at(key).array;
  if (tasks == IndexSet::parse(text.substr(0, text.find('%'))).value_or(IndexSet()).values())
    return {};
  return fail("lost or leaked: array {} of {} has records of {} tasks", array, text, tasks.size());
}

Result<> Checker::check_components(const Job& job) const {
  const Job* leader = store_.last_attempt(leader_of(job));
  if (leader == nullptr) return fail("lost or leaked: {} has no leader", display_id(job));
  std::set<std::string> nodes;
  for (JobId id = leader->id; id < leader->id + job.spec->het.components; ++id) {
    const Job* part = store_.last_attempt(id);
    if (part == nullptr || part->attempt != leader->attempt ||
        (is_final(leader->state) && !is_final(part->state)) ||
        (leader->outcome && !part->outcome) ||
        (!leader->run && is_final(leader->state) != is_final(part->state))) {
      return fail("lost or leaked: job {} is not where its leader is", id);
    }
    if (static_cast<bool>(part->run) != static_cast<bool>(leader->run))
      return fail("not together: job {} and its leader", id);
    if (!part->run) continue;
    for (const NodeShare& share : shares_of(*part)) {
      if (!nodes.insert(share.node).second)
        return fail("allocated twice: node {} to the components of {}", share.node, leader->id);
    }
  }
  return {};
}

// The rules that hold at the moment of a start.
Result<> Checker::check_start(const Job& job) const {
  const std::string name = attempt_text(attempt_of(job));
  BH_TRY(truth_.check_new_start(job, store_));
  uint32_t of_array = 0;
  uint32_t of_user = 0;
  for (const auto& [attempt, other] : store_.jobs) {
    if (other.state != JobState::kRunning) continue;
    of_array += order_of(other) == order_of(job) ? 1 : 0;
    of_user += other.spec->user == job.spec->user ? 1 : 0;
  }
  if (job.array && job.array->throttle != 0 && of_array > job.array->throttle)
    return fail("past a limit: {} started beyond its array's throttle", name);
  if (site_.enforcement.limits && job.spec->user == kLimitedUser && of_user > kLimitedUsersJobs)
    return fail("past a limit: {} started beyond its user's MaxJobs", name);
  if (job.run->start_time < job.spec->begin_time) return fail("too early: {}", name);
  for (const NodeShare& share : shares_of(job)) {
    const auto node = store_.nodes.find(share.node);
    if (node != store_.nodes.end() && node->second.drained)
      return fail("out of place: {} started on drained node {}", name, share.node);
    for (const auto& [reserved, reservation] : store_.reservations) {
      if (is_active(reservation, job.run->start_time) && holds(reservation.nodes, share.node) &&
          !holds(reservation.users, job.spec->user)) {
        return fail("out of place: {} started in reservation {}", name, reserved);
      }
    }
  }
  return job.attempt == 0 && !is_companion(job) ? check_dependency(job) : Result<>();
}

// An ended job can be requeued, so any attempt of the other job may have met the dependency.
Result<> Checker::check_dependency(const Job& job) const {
  const std::string& text = submissions_.at(job.spec->comment).dependency;
  const Dependencies wanted = Dependencies::parse(text).value_or(Dependencies());
  for (const Dependency& item : wanted.items) {
    if (item.kind == DependencyKind::kSingleton || item.kind == DependencyKind::kAfterCorr)
      continue;
    if (item.job >= order_of(job)) continue;  // no job had that id yet
    std::map<JobId, bool> met;
    for (const auto& [attempt, other] : store_.jobs) {
      if (other.id != item.job && order_of(other) != item.job) continue;
      bool meets = is_final(other.state);
      if (item.kind == DependencyKind::kAfter) meets = meets || other.run;
      if (item.kind == DependencyKind::kAfterOk) meets = other.state == JobState::kCompleted;
      met[other.id] |= meets;
    }
    for (const auto& [other, is_met] : met) {
      if (!is_met)
        return fail("too early: job {} has {}, and {} has not met it", job.id, text, other);
    }
  }
  return {};
}

Result<> Checker::check_allocations() const {
  std::vector<NodeTally> tallies(site_.nodes.begin(), site_.nodes.end());
  uint64_t licenses = 0;
  for (const auto& [attempt, job] : store_.jobs) {
    if (!job.run || is_final(job.state)) continue;
    for (const Counted& license : job.spec->resources.licenses) licenses += license.count;
    for (size_t i = 0; i < site_.nodes.size(); ++i) {
      const NodeShare* share = held_share(&job, site_.nodes[i].name);
      if (share != nullptr) BH_TRY(tallies[i].add(attempt, *share, job.run->suspend_time != 0));
    }
  }
  if (licenses <= site_.licenses.front().count) return {};
  return fail("allocated twice: {} licenses are held", licenses);
}

Result<> Checker::acknowledged(const std::string& key, JobId job) const {
  const Job* stored = store_.last_attempt(job);
  if (stored != nullptr && stored->spec->comment == key) return {};
  return fail("not committed: job {} was acknowledged, and the store lacks it", job);
}

Result<> Checker::started(const std::string& node, const Job& job) {
  const AttemptId attempt = attempt_of(job);
  if (!placed_.contains(attempt))
    return fail("not committed: {} was launched, and the store lacks it", attempt_text(attempt));
  if (started_.emplace(node, attempt).second) return {};
  return fail("started twice: {} on node {}", attempt_text(attempt), node);
}

Result<> Checker::exit_acknowledged(const std::string& node, AttemptId attempt) const {
  if (held_share(store_.find(attempt), node) == nullptr) return {};
  return fail("not committed: the exit of {} on node {} was acknowledged", attempt_text(attempt),
              node);
}

Result<> Checker::check_node(const ModelAgent& agent) const {
  NodeTally tally(*std::ranges::find(site_.nodes, agent.name(), &NodeSpec::name));
  for (const auto& [attempt, keeper] : agent.spool()) {
    if (keeper.exit_record()) continue;
    // A suspended job is continued in order to end, so a node that missed the first order loses
    // nothing.
    const Job* job = store_.find(attempt);
    const bool ends_suspended =
        keeper.is_ending() && job != nullptr && job->run && job->run->suspend_time != 0;
    BH_TRY(tally.add(attempt, keeper.share(), keeper.is_suspended() || ends_suspended));
  }
  return {};
}

Result<> Checker::check_running_jobs(const ModelAgent& agent) const {
  for (const auto& [attempt, job] : store_.jobs) {
    if (job.state != JobState::kRunning || held_share(&job, agent.name()) == nullptr) continue;
    const auto keeper = agent.spool().find(attempt);
    if (keeper != agent.spool().end() && !keeper->second.exit_record()) continue;
    return fail("not running: {} is RUNNING, and node {} has nothing of it", attempt_text(attempt),
                agent.name());
  }
  return {};
}

Result<> Checker::check_listing(const std::vector<JobView>& listed) const {
  std::map<AttemptId, JobState> shown;
  for (const JobView& view : listed) shown[attempt_of(view.job)] = view.job.state;
  for (const auto& [attempt, job] : store_.jobs) {
    const auto found = shown.find(attempt);
    if (is_final(job.state) ? found == shown.end()
                            : found != shown.end() && found->second == job.state)
      continue;
    return fail("not listed: {} is stored as {}", attempt_text(attempt), state_name(job.state));
  }
  return {};
}

Result<> Checker::check_history() const {
  for (const auto& [attempt, job] : store_.jobs) BH_TRY(truth_.check_final_record(job, true));
  for (const auto& [id, step] : store_.steps) {
    if (step.end_time < step.start_time || !step.outcome)
      return fail("bad record: step {} of {} has no end", step_name(step.id),
                  attempt_text(step.attempt));
  }
  return {};
}

}  // namespace bulkhead::tools::inline sim
