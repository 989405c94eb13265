#include "control/accounts/usage_book.h"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <iterator>
#include <numbers>
#include <utility>

#include "control/accounts/vocabulary.h"

namespace bulkhead::control::inline accounts {
namespace {

// The midnight at which PriorityUsageResetPeriod last cleared usage.
UnixTime last_reset(UsageReset period, UnixTime now) {
  if (period == UsageReset::kNever) return 0;
  std::tm date{};
  const std::time_t time = now;
  localtime_r(&time, &date);
  date.tm_hour = date.tm_min = date.tm_sec = 0;
  date.tm_isdst = -1;
  if (period == UsageReset::kWeekly) date.tm_mday -= date.tm_wday;
  if (period != UsageReset::kDaily && period != UsageReset::kWeekly) date.tm_mday = 1;
  if (period == UsageReset::kQuarterly) date.tm_mon -= date.tm_mon % 3;
  if (period == UsageReset::kYearly) date.tm_mon = 0;
  return std::mktime(&date);
}

// What decay and the last reset have left, by `now`, of even use from `start` to `end`.
double part_kept(const PriorityPolicy& policy, UnixTime start, UnixTime end, UnixTime now) {
  const UnixTime from = std::max(start, last_reset(policy.usage_reset, now));
  if (from >= end) return 0;
  const auto length = static_cast<double>(end - start);
  const double half_life = policy.half_life_seconds;
  if (policy.half_life_seconds == 0) return static_cast<double>(end - from) / length;
  const auto left_of = [&](UnixTime time) {
    return std::exp2(static_cast<double>(time - std::max(now, end)) / half_life);
  };
  return (left_of(end) - left_of(from)) * half_life / std::numbers::ln2 / length;
}

void add_qos(Names& names, const std::string& name) {
  if (!name.empty() && !holds(names, name)) names.push_back(name);
}

Names qos_of(const Job& job, const Partition& partition) {
  Names names;
  add_qos(names, job.spec->qos);
  add_qos(names, partition.qos);
  return names;
}

}  // namespace

size_t branch_of(const Registry& registry, const AccountTree& tree, const JobSpec& spec,
                 std::string_view partition) {
  if (spec.user.empty()) return kNoBranch;
  if (!spec.account.empty()) return tree.find(spec.account, spec.user, partition);
  const AccountUser* user = find_in(registry.users, spec.user);
  return user != nullptr ? tree.find(user->default_account, spec.user, partition) : kNoBranch;
}

void UsageBook::restore(const RecordedUsage& usage) {
  Record& record = records_[{usage.of_qos, usage.id}] = {usage.time, usage.wall_seconds};
  for (const TresAmount& item : usage.tres_seconds)
    amount_in(record.tres_seconds, item.name) = item.amount;
}

bool UsageBook::keeps_usage() const {
  return config_.enforcement.associations || config_.enforcement.limits ||
         config_.priority.multifactor || registry_.accounts.size() > 1;
}

template <class Visit>
void UsageBook::for_each_tally(const JobSpec& spec, std::string_view partition, const Names& qos,
                               Visit visit) {
  if (!is_counted_ || !counts_jobs_) return;
  for (size_t i = branch_of(registry_, tree_, spec, partition); i != kNoBranch; i = tree_[i].parent)
    visit(&branches_[i]);
  for (const std::string& name : qos) {
    QosTallies* of = find_in(qos_, name);
    if (of == nullptr) continue;
    for (Tally* tally : {&of->all, &of->by_user[spec.user], &of->by_account[spec.account]})
      visit(tally);
  }
}

void UsageBook::count(const LiveGroup& group, int64_t jobs) {
  const std::string_view partitions = group.identity.partition;
  const std::string_view first = partitions.substr(0, partitions.find(','));
  for_each_tally(group.identity, first, group.qos, [&](Tally* tally) { tally->live += jobs; });
}

void UsageBook::count(const RunningJob& job, int sign) {
  const double seconds = std::max(0.0, job.deadline - static_cast<double>(job.charged_until));
  const double factor = usage_factor(*job.spec);
  for_each_tally(*job.spec, job.partition, job.qos, [&](Tally* tally) {
    tally->running += sign;
    add_scaled(tally->held, job.tres, sign);
    add_scaled(tally->promised_seconds, job.tres, sign * seconds * factor);
    if (tally->running == 0) tally->promised_seconds.clear();  // with its rounding errors
    if (!counts_nodes_) return;
    for (const std::string& node : job.nodes) {
      if ((tally->jobs_by_node[node] += sign) == 0) tally->jobs_by_node.erase(node);
    }
  });
}

void UsageBook::count_live(const JobSpec& spec, int64_t jobs) {
  const auto identity = std::tie(spec.user, spec.account, spec.qos, spec.partition);
  auto found = live_.find(identity);
  if (found == live_.end()) {
    LiveGroup group{
        {.user = spec.user, .partition = spec.partition, .account = spec.account, .qos = spec.qos}};
    add_qos(group.qos, spec.qos);
    const Names names = list_items(spec.partition);
    for (const Partition& partition : config_.partitions) {
      if (holds(names, partition.name)) add_qos(group.qos, partition.qos);
    }
    found = live_.emplace(identity, std::move(group)).first;
  }
  LiveGroup& group = found->second;
  jobs = std::max(jobs, -group.jobs);
  count(group, jobs);
  if ((group.jobs += jobs) == 0) live_.erase(found);
}

void UsageBook::start(const Job& job, const Partition& partition, Tres tres, UnixTime now) {
  stop(job.id, now);
  if (!tres.contains("billing")) tres["billing"] = billing_of(tres, partition, config_.priority);
  const int64_t elapsed = job.run ? elapsed_seconds(job, now) : 0;
  RunningJob running{job.spec, partition.name, qos_of(job, partition), std::move(tres), now};
  running.deadline = static_cast<double>(now - elapsed) + 60.0 * time_limit_of(job);
  running.is_suspended = job.run && job.run->suspend_time != 0;
  if (job.run && config_.enforcement.limits) {
    for (const NodeShare& share : shares_of(job)) running.nodes.push_back(share.node);
  }
  // It ran through a restart, and owes what the last stored period did not charge.
  if (!is_past_opening(now)) {
    running.charged_until = std::min(now, std::max(now - elapsed, registry_.header.charged_until));
  }
  ++running_of_[job.spec->user];
  count(running_[job.id] = std::move(running), 1);
}

void UsageBook::stop(JobId job, UnixTime now) {
  const auto found = running_.find(job);
  if (found == running_.end()) return;
  count(found->second, -1);
  charge(found->second, now);
  if (const std::string& user = found->second.spec->user; --running_of_[user] == 0)
    running_of_.erase(user);
  running_.erase(found);
}

double UsageBook::usage_factor(const JobSpec& spec) const {
  const Qos* qos = find_in(registry_.qos, spec.qos);
  return qos != nullptr ? qos->usage_factor : 1;
}

void UsageBook::charge(RunningJob& job, UnixTime now) {
  if (now <= job.charged_until || job.is_suspended) return;
  book(job, now - std::exchange(job.charged_until, now), now);
}

void UsageBook::correct(const Job& job, const Partition& partition, Tres tres, int64_t seconds,
                        UnixTime now) {
  book({job.spec, partition.name, qos_of(job, partition), std::move(tres)}, seconds, now);
}

void UsageBook::charge_past(const Job& job, const Partition& partition, Tres tres, UnixTime now) {
  const RunningJob ended{job.spec, partition.name, qos_of(job, partition), std::move(tres)};
  const double kept = part_kept(config_.priority, job.run->start_time, job.end_time, now);
  book(ended, elapsed_seconds(job, job.end_time), now, kept);
}

void UsageBook::shift_clock(int64_t seconds) {
  opened_at_ += seconds;
  for (auto& [id, job] : running_) {
    job.charged_until += seconds;
    job.deadline += static_cast<double>(seconds);
  }
  for (auto& [key, record] : records_) {
    record.time += seconds;
    unstored_.insert(key);
  }
}

void UsageBook::book(const RunningJob& job, int64_t wall_seconds, UnixTime now, double kept) {
  if (!keeps_usage()) return;
  const double seconds = static_cast<double>(wall_seconds) * usage_factor(*job.spec);
  // What is given back may have decayed or been reset since it was charged.
  const auto add = [&](double& wall, ByTres& amounts, double part) {
    wall = std::max(0.0, wall + seconds * part);
    for (const auto& [name, amount] : job.tres) {
      double& sum = amount_in(amounts, name);
      sum = std::max(0.0, sum + static_cast<double>(amount) * seconds * part);
    }
  };
  const auto add_to = [&](RecordKey key, bool decays) {
    Record& record = records_[key];
    age(record, now, decays);
    add(record.wall_seconds, record.tres_seconds, decays ? kept : 1);
    unstored_.insert(key);
  };
  const size_t branch = branch_of(registry_, tree_, *job.spec, job.partition);
  if (branch != kNoBranch) add_to({false, tree_[branch].own->id}, true);
  for (const std::string& name : job.qos) {
    if (const Qos* qos = find_in(registry_.qos, name)) {
      add_to({true, qos->id}, (qos->flags & kNoDecay) == 0);
    }
  }
  for_each_tally(*job.spec, job.partition, job.qos,
                 [&](Tally* tally) { add(tally->wall_seconds, tally->used_seconds, kept); });
}

void UsageBook::charge_running(UnixTime now) {
  lose_count();
  for (auto& [id, job] : running_) charge(job, now);
}

void UsageBook::age(Record& record, UnixTime now, bool decays) {
  if (now <= record.time) return;
  const UnixTime then = std::exchange(record.time, now);
  if (!decays) return;
  if (known_reset_.first != now)
    known_reset_ = {now, last_reset(config_.priority.usage_reset, now)};
  const uint32_t half_life = config_.priority.half_life_seconds;
  double kept = half_life == 0 ? 1 : std::exp2(static_cast<double>(then - now) / half_life);
  if (then < known_reset_.second) kept = 0;
  record.wall_seconds *= kept;
  for (auto& [name, seconds] : record.tres_seconds) seconds *= kept;
}

void UsageBook::recount(UnixTime now) {
  const auto carry_over = [&](RecordKey key, bool decays, Tally& tally) {
    Record* record = find_in(records_, key);
    if (record == nullptr) return;
    age(*record, now, decays);
    record->has_owner = true;
    tally.wall_seconds = record->wall_seconds;
    tally.used_seconds = record->tres_seconds;
  };
  std::vector<std::vector<size_t>> by_depth;
  for (size_t i = 0; i < branches_.size(); ++i) {
    clear_tally(branches_[i]);
    if (i == 0 || !tree_[i].is_here) continue;
    carry_over({false, tree_[i].in_force.id}, true, branches_[i]);
    if (by_depth.size() < tree_[i].depth) by_depth.resize(tree_[i].depth);
    by_depth[tree_[i].depth - 1].push_back(i);
  }
  for (; !by_depth.empty(); by_depth.pop_back()) {
    for (const size_t i : by_depth.back()) {
      Tally& parent = branches_[tree_[i].parent];
      parent.wall_seconds += branches_[i].wall_seconds;
      add_scaled(parent.used_seconds, branches_[i].used_seconds, 1);
    }
  }
  qos_.clear();
  for (const auto& [name, qos] : registry_.qos)
    carry_over({true, qos.id}, (qos.flags & kNoDecay) == 0, qos_[name].all);
  for (auto at = records_.begin(); at != records_.end();) {
    const bool stays = std::exchange(at->second.has_owner, false);
    if (!stays) unstored_.insert(at->first);
    at = stays ? std::next(at) : records_.erase(at);
  }
  is_counted_ = true;
  for (const auto& [identity, group] : live_) count(group, group.jobs);
  for (const auto& [id, job] : running_) count(job, 1);
}

void UsageBook::follow_tree(bool counts_nodes) {
  branches_.resize(tree_.branches().size());
  if (counts_nodes_ != counts_nodes || counts_jobs_ != keeps_usage()) lose_count();
  counts_nodes_ = counts_nodes;
  counts_jobs_ = keeps_usage();
}

void UsageBook::vacate(size_t branch, uint32_t id) {
  if (branch != kNoBranch) branches_[branch] = {};
  if (records_.contains({false, id})) lose_count();
}

void UsageBook::reset(bool of_qos, uint32_t id) {
  if (records_.erase({of_qos, id}) == 0) return;
  unstored_.emplace(of_qos, id);
  lose_count();
}

void UsageBook::bring_up_to_date(const Qos& qos, UnixTime now) {
  Record* record = find_in(records_, RecordKey(true, qos.id));
  if (record == nullptr) return;
  age(*record, now, (qos.flags & kNoDecay) == 0);
  unstored_.emplace(true, qos.id);
}

bool UsageBook::has_jobs_of(const std::string& user) const {
  const auto first = live_.lower_bound(Identity(user, "", "", ""));
  return has_running_jobs_of(user) || (first != live_.end() && std::get<0>(first->first) == user);
}

std::vector<AccountChange> UsageBook::take_changes() {
  std::vector<AccountChange> changes;
  for (const RecordKey& key : std::exchange(unstored_, {})) {
    RecordedUsage usage{key.first, key.second};
    const Record* record = find_in(records_, key);
    if (record != nullptr) {
      usage.time = record->time;
      usage.wall_seconds = record->wall_seconds;
      for (const auto& [name, seconds] : record->tres_seconds) {
        usage.tres_seconds.push_back({name, seconds});
      }
    }
    changes.push_back({{std::move(usage)}, record == nullptr});
  }
  return changes;
}

std::vector<std::pair<JobId, size_t>> UsageBook::running_jobs() const {
  std::vector<std::pair<JobId, size_t>> jobs;
  for (const auto& [id, job] : running_) {
    const size_t branch = branch_of(registry_, tree_, *job.spec, job.partition);
    if (branch != kNoBranch) jobs.emplace_back(id, branch);
  }
  return jobs;
}

size_t UsageBook::memory_bytes() const {
  constexpr size_t kAmounts = 320;  // four entries of a map
  return live_.size() * (sizeof(LiveGroup) + sizeof(Identity)) +
         running_.size() * (sizeof(RunningJob) + kAmounts) +
         records_.size() * (sizeof(Record) + kAmounts) + branches_.size() * sizeof(Tally);
}

}  // namespace bulkhead::control::inline accounts
