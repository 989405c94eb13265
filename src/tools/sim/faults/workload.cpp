#include "tools/sim/faults/workload.h"

#include <array>

#include "base/format.h"
#include "model/het_job.h"
#include "tools/sim/virtual_cluster.h"

namespace bulkhead::tools::inline sim {
namespace {

constexpr uint32_t kUsers = 3;
constexpr UserId kFirstUser = 1000;
constexpr uint32_t kRecentJobs = 10;

std::string user_name(uint32_t index) { return format("user{}", index); }

JobId recent_job(const ModelStore& store, Dice& dice) {
  const JobId highest = store.jobs.empty() ? 1 : store.jobs.rbegin()->first.job;
  return highest - dice.below(std::min(highest, kRecentJobs));
}

Resources random_resources(Dice& dice) {
  Resources request{.min_nodes = dice.one_in(3) ? dice.between(2, 3) : 1U,
                    .cpus_per_task = dice.between(1, 4),
                    .memory_per_node_mb = 100 * dice.between(1, 6)};
  if (dice.one_in(6)) request.gres = {{"gpu", "", dice.between(1, 2)}};
  if (dice.one_in(6)) request.licenses = {{"solver", "", dice.between(1, 2)}};
  request.exclusive = dice.one_in(12);
  return request;
}

SubmitHetJob with_companions(const Submit& first, Dice& dice) {
  SubmitHetJob job{std::vector(dice.one_in(4) ? 3 : 2, first)};
  for (size_t i = 1; i < job.components.size(); ++i) {
    JobSpec& spec = job.components[i].spec;
    spec.resources = random_resources(dice);
    spec.resources.min_nodes = 1;
    spec.resources.licenses.clear();
    spec.reservation.clear();
    if (dice.one_in(4)) spec.time_limit_minutes = dice.between(1, 8);
  }
  return job;
}

control::Asked random_submission(uint64_t number, const ModelStore& store, UnixTime now,
                                 Dice& dice) {
  static constexpr std::array kPartitions{"low", "low", "low", "high", "high", "low,high"};
  static constexpr std::array kArrays{"0-3", "1-5%2", "0-2%1"};
  static constexpr std::array kDependencies{"after", "afterany", "afterok", "afternotok"};
  const uint32_t user = dice.below(kUsers);
  JobSpec spec{.uid = kFirstUser + user,
               .user = user_name(user),
               .name = format("name{}", dice.below(3)),
               .partition = dice.pick(kPartitions),
               .comment = std::to_string(number),
               .resources = random_resources(dice)};
  if (!dice.one_in(5)) spec.time_limit_minutes = dice.between(1, 8);
  if (dice.one_in(10)) spec.begin_time = now + dice.below(120);
  if (dice.one_in(6)) spec.nice = static_cast<int32_t>(dice.below(20));
  spec.requeue = !dice.one_in(4);
  if (!store.reservations.empty() && dice.one_in(6))
    spec.reservation = dice.pick(store.reservations).first;
  control::Asked asked = simulated_submission(number, std::move(spec));
  auto& submit = std::get<Submit>(asked.request);
  submit.hold = dice.one_in(15);
  if (dice.one_in(5)) submit.array = dice.pick(kArrays);
  if (dice.one_in(4)) {
    const char* kind =
        submit.array.empty() || dice.one_in(2) ? dice.pick(kDependencies) : "aftercorr";
    submit.dependency = format("{}:{}", kind, recent_job(store, dice));
  } else if (dice.one_in(15)) {
    submit.dependency = "singleton";
  }
  if (submit.array.empty() && dice.one_in(6)) asked.request = with_companions(submit, dice);
  return asked;
}

JobSelector random_selector(const ModelStore& store, Dice& dice) {
  JobSelector selector{recent_job(store, dice)};
  const Job* job = store.last_attempt(selector.id);
  if (job != nullptr && job->array && dice.one_in(2))
    selector = {job->array->id, IndexSet::of({dice.below(4)})};
  return selector;
}

ChangeJobs random_change(const ModelStore& store, Dice& dice) {
  static constexpr std::array kActions{
      JobAction::kHold,    JobAction::kRelease, JobAction::kRequeue, JobAction::kRequeueHeld,
      JobAction::kSuspend, JobAction::kSuspend, JobAction::kResume,  JobAction::kUpdate};
  ChangeJobs change{{random_selector(store, dice)}, dice.pick(kActions)};
  if (change.action == JobAction::kUpdate) change.edits.time_limit_minutes = dice.between(1, 8);
  return change;
}

ChangeReservation random_reservation(uint64_t number, const ClusterConfig& site,
                                     const ModelStore& store, UnixTime now, Dice& dice) {
  if (!store.reservations.empty() && dice.one_in(3))
    return {Edit::kDelete, dice.pick(store.reservations).second};
  Reservation reservation{.name = format("r{}", number), .start_time = now + dice.below(200)};
  reservation.end_time = reservation.start_time + dice.between(60, 900);
  reservation.nodes = {dice.pick(site.nodes).name};
  reservation.users = {user_name(dice.below(kUsers))};
  reservation.ignores_jobs = dice.one_in(2);
  return {Edit::kCreate, std::move(reservation)};
}

}  // namespace

ClusterConfig random_site(Dice& dice) {
  ClusterConfig site{.licenses = {{"solver", "", 3}}, .gres_types = {"gpu"}};
  site.nodes = {{.name = "a", .cpus = 4, .memory_mb = 1000, .gres = {{"gpu", "", 2}}},
                {.name = "b", .cpus = 8, .memory_mb = 2000, .gres = {{"gpu", "", 4}}},
                {.name = "c", .cpus = 4, .memory_mb = 1500}};
  for (NodeSpec& node : site.nodes) node.cores_per_socket = node.cpus;
  site.partitions = {{.name = "low", .nodes = {"a", "b", "c"}, .is_default = true},
                     {.name = "high", .nodes = {"a", "b"}, .priority_tier = 2}};
  site.kill_invalid_dependents = true;
  static constexpr std::array kBackfills{BackfillKind::kNone, BackfillKind::kByLimit,
                                         BackfillKind::kPredictive};
  static constexpr std::array kPreemptions{PreemptMode::kOff, PreemptMode::kCancel,
                                           PreemptMode::kRequeue, PreemptMode::kSuspend};
  site.backfill = {dice.pick(kBackfills), dice.one_in(2) ? 1U : 100U};
  site.preemption.mode = dice.pick(kPreemptions);
  if (site.preemption.mode != PreemptMode::kOff) site.preemption.by = PreemptBy::kPartition;
  if (dice.one_in(3)) site.partitions.front().grace_seconds = 30;
  if (dice.one_in(2)) {
    site.priority = {
        .multifactor = true, .age_weight = 1000, .fair_share_weight = 1000, .size_weight = 100};
  }
  if (dice.one_in(2)) site.enforcement = {.associations = true, .limits = true};
  return site;
}

control::Asked site_accounts() {
  AccountsRequest request{.key = "accounts"};
  request.commands.push_back({AccountVerb::kAdd, AccountSubject::kAccount, {}, {{"Name", "lab"}}});
  for (uint32_t i = 0; i < kUsers; ++i) {
    std::vector<AccountTerm> terms{{"Name", user_name(i)}, {"Account", "lab"}};
    if (user_name(i) == kLimitedUser)
      terms.push_back({"MaxJobs", std::to_string(kLimitedUsersJobs)});
    request.commands.push_back({AccountVerb::kAdd, AccountSubject::kUser, {}, std::move(terms)});
  }
  return by_admin(std::move(request));
}

control::Asked random_request(uint64_t number, const ClusterConfig& site, const ModelStore& store,
                              UnixTime now, Dice& dice) {
  const uint32_t kind = dice.below(20);
  if (kind < 11) return random_submission(number, store, now, dice);
  if (kind < 13) return by_admin(SignalJobs{{.jobs = {random_selector(store, dice)}}});
  if (kind < 18) return by_admin(random_change(store, dice));
  if (kind < 19) return by_admin(random_reservation(number, site, store, now, dice));
  ChangeNodes change{{dice.pick(site.nodes).name}, dice.one_in(2), "repair"};
  change.down = change.drain && dice.one_in(2);
  return by_admin(std::move(change));
}

std::optional<control::Asked> tidying_request(const ModelStore& store, Dice& dice) {
  std::vector<Request> requests;
  for (const auto& [name, node] : store.nodes) {
    if (node.drained) requests.emplace_back(ChangeNodes{{name}});
  }
  for (const auto& [attempt, job] : store.jobs) {
    if (is_final(job.state)) continue;
    const JobSelector selector{leader_of(job)};
    if (job.hold != Hold::kNone) requests.emplace_back(ChangeJobs{{selector}, JobAction::kRelease});
    if (job.state == JobState::kSuspended && job.run->suspended_for == 0)
      requests.emplace_back(ChangeJobs{{selector}, JobAction::kResume});
    // It may not fit in its reservation, or that may be gone.
    // Nor may all components fit within their owner's MaxJobs.
    if (!job.run &&
        (!job.spec->reservation.empty() ||
         (job.spec->user == kLimitedUser && job.spec->het.components > kLimitedUsersJobs)))
      requests.emplace_back(SignalJobs{{.jobs = {selector}}});
  }
  if (requests.empty()) return std::nullopt;
  return by_admin(std::move(dice.pick(requests)));
}

}  // namespace bulkhead::tools::inline sim
