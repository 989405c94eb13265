#include "control/accounts/accounts.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "control/accounts/books.h"
#include "control/accounts/vocabulary.h"

namespace bulkhead::control::inline accounts {
namespace {

double normalised(uint32_t priority, uint32_t top, bool normalises) {
  return normalises && top != 0 ? static_cast<double>(priority) / top : priority;
}

std::string default_qos_of(const Association* association) {
  if (association == nullptr) return kNormalQos;
  if (!association->default_qos.empty()) return association->default_qos;
  return association->qos.size() == 1 ? association->qos[0] : kNormalQos;
}

}  // namespace

Accounts::Accounts(const ClusterConfig& config, const std::vector<AccountEntry>& stored,
                   UnixTime now)
    : books_(std::make_unique<AccountBooks>(config, stored, now)) {}

Accounts::~Accounts() = default;

Decision<AccountsReply> Accounts::answer(const Person& who, const AccountsRequest& request,
                                         UnixTime now) {
  if (request.commands.empty()) return refuse("The request has no command");
  books_->now = now;
  books_->welcome(who);
  const AccountVerb verb = request.commands[0].verb;
  const bool asks =
      verb == AccountVerb::kList || verb == AccountVerb::kShares || verb == AccountVerb::kInUse;
  return asks && request.commands.size() == 1 ? list_accounts(*books_, who, request)
                                              : change_accounts(*books_, who, request);
}

std::vector<AccountChange> Accounts::take_changes() {
  std::vector<AccountChange> changes = std::exchange(books_->unstored, {});
  for (AccountChange& it : books_->usage.take_changes()) changes.push_back(std::move(it));
  return changes;
}

std::vector<Transaction> Accounts::take_transactions() {
  return std::exchange(books_->unrecorded, {});
}

Authority Accounts::authority_of(const Person& who) const { return books_->authority_of(who); }

std::vector<std::string> Accounts::coordinated_by(const std::string& user) const {
  const AccountUser* record = find_in(books_->registry.users, user);
  return record != nullptr ? books_->coordinated_by(*record) : Names();
}

std::vector<std::string> Accounts::lineage_of(const std::string& account) const {
  const AccountTree& tree = books_->tree;
  std::string name = to_lower(account);
  const size_t branch = tree.find(name);
  if (branch == kNoBranch) return {std::move(name)};
  Names lineage;
  lineage.reserve(tree[branch].depth + 1);
  for (size_t i = branch; i != kNoBranch; i = tree[i].parent)
    lineage.push_back(tree[i].in_force.account);
  return lineage;
}

Decision<> Accounts::identify(JobSpec& spec, const Person& owner, const Partition& partition) {
  AccountBooks& books = *books_;
  const Enforcement& enforced = books.config.enforcement;
  if (books.usage.keeps_usage()) books.welcome(owner);
  const AccountUser* user = find_in(books.registry.users, spec.user);
  std::string account = spec.account = to_lower(spec.account);
  if (account.empty() && user != nullptr) account = user->default_account;
  const size_t branch =
      user != nullptr ? books.tree.find(account, spec.user, partition.name) : kNoBranch;
  const Association* association = branch != kNoBranch ? &books.tree[branch].in_force : nullptr;
  if (association == nullptr && enforced.associations) return refuse(kInvalidAccount);

  std::string qos = spec.qos.empty() ? default_qos_of(association) : to_lower(spec.qos);
  if (enforced.qos && !books.offers_qos(branch, qos)) return refuse(kInvalidQos);
  // A cluster that has set nothing up has no use for the name of the root account.
  if (association != nullptr && books.usage.keeps_usage()) spec.account = std::move(account);
  if (books.registry.qos.contains(qos) || spec.qos.empty()) spec.qos = std::move(qos);
  return {};
}

std::optional<uint32_t> Accounts::most_minutes(const JobSpec& spec,
                                               const Partition& partition) const {
  if (!books_->has_limits) return std::nullopt;
  return books_->check(spec, partition).most_minutes();
}

std::optional<uint32_t> Accounts::most_nodes(const JobSpec& spec,
                                             const Partition& partition) const {
  if (!books_->has_limits) return std::nullopt;
  return books_->check(spec, partition).most_nodes();
}

Decision<> Accounts::check_submission(const JobSpec& spec, const Partition& partition,
                                      uint32_t new_jobs) const {
  if (!books_->has_limits) return {};
  const Qos* qos = find_in(books_->registry.qos, spec.qos);
  if (qos != nullptr && (qos->flags & kEnforceUsageThreshold) != 0 &&
      books_->is_under_usage_threshold(spec, partition)) {
    return refuse("Requested QOS has breached its usage threshold");
  }
  const std::optional<Breach> breach = books_->check(spec, partition).at_submission(new_jobs);
  if (!breach) return {};
  return refuse(kPolicyViolated, std::string(breach->reason()));
}

WaitReason Accounts::objection(const JobSpec& spec, const Partition& partition, const Tres& tres,
                               uint32_t alongside, std::span<const NodeShare> shares) const {
  const Enforcement& enforced = books_->config.enforcement;
  if (enforced.associations || enforced.qos) {
    const size_t branch = books_->branch_of(spec, partition.name);
    if (enforced.associations && branch == kNoBranch) return WaitKind::kAccountGone;
    if (enforced.qos && !books_->offers_qos(branch, spec.qos)) return WaitKind::kQosGone;
  }
  if (!books_->has_limits) return {};
  if (books_->is_under_usage_threshold(spec, partition)) return WaitKind::kUsageThreshold;
  const std::optional<Breach> breach =
      books_->check(spec, partition).at_start(tres, alongside, shares);
  if (!breach) return {};
  const LimitKind kind = breach->bound.limit->kind;
  return {WaitKind::kLimit, breach->reason(),
          kind == LimitKind::kMinTres || kind == LimitKind::kMaxTresPerNode};
}

WaitReason Accounts::objection(const std::vector<Starter>& jobs) const {
  LimitCheck::Wanted wanted;
  for (const auto& [spec, partition, tres, shares] : jobs) {
    if (const WaitReason own = objection(*spec, *partition, tres, 0, shares); !own.is_none())
      return own;
    if (!books_->has_limits) continue;
    if (const auto breach = books_->check(*spec, *partition).at_start(tres, 0, shares, &wanted))
      return {WaitKind::kLimit, breach->reason()};
  }
  return {};
}

std::string Accounts::explain_objection(const JobSpec& spec, const Partition& partition,
                                        const Tres& tres) const {
  const WaitKind kind = objection(spec, partition, tres).kind;
  if (kind == WaitKind::kAccountGone) {
    return format("The user {} is not in the account {}. 'scontrol update' can set another.",
                  spec.user, spec.account);
  }
  if (kind == WaitKind::kQosGone) {
    return format(
        "The user {} no longer has the QOS {} in the account {}. 'scontrol update' can set "
        "another.",
        spec.user, spec.qos, spec.account);
  }
  if (kind == WaitKind::kUsageThreshold) {
    return format("The fair share of {} is below the UsageThreshold of the QOS {}.", spec.user,
                  spec.qos);
  }
  return kind == WaitKind::kLimit ? books_->check(spec, partition).at_start(tres)->sentence() : "";
}

bool Accounts::is_orphaned(const JobSpec& spec) const {
  const AccountBooks& books = *books_;
  if (books.config.enforcement.qos && !books.registry.qos.contains(spec.qos)) return true;
  if (!books.config.enforcement.associations) return false;
  const auto has_none = [&](std::string_view it) { return books.branch_of(spec, it) == kNoBranch; };
  return has_none("") && std::ranges::all_of(split(spec.partition, ','), has_none);
}

Standing Accounts::standing_of(const JobSpec& spec, const Partition& partition) const {
  AccountBooks& books = *books_;
  const PriorityPolicy& policy = books.config.priority;
  Standing standing;
  if (!policy.multifactor) return standing;
  if (const size_t branch = books.branch_of(spec, partition.name); branch != kNoBranch) {
    standing.fair_share = books.fair_shares()[branch].factor;
    standing.association =
        normalised(books.tree[branch].in_force.priority.value_or(0), books.top_association_priority,
                   policy.normalises_association);
  }
  if (const Qos* qos = find_in(books.registry.qos, spec.qos)) {
    standing.qos = normalised(qos->priority, books.top_qos_priority, policy.normalises_qos);
  }
  return standing;
}

const QosRules& Accounts::rules_of(const std::string& qos) const {
  const QosRules* rules = find_in(books_->rules, qos);
  return rules != nullptr ? *rules : books_->default_rules;
}

void Accounts::count_live(const JobSpec& spec, int64_t jobs) {
  books_->usage.count_live(spec, jobs);
}

void Accounts::note_start(const Job& job, const Partition& partition, const Tres& tres,
                          UnixTime now) {
  books_->now = now;
  books_->usage.start(job, partition, tres, now);
  // It was charged up to its suspension or its new size, so a restart must not charge from the
  // period before.
  if (job.run && (job.run->suspended_seconds != 0 || !job.run->resizes.empty()) &&
      books_->usage.is_past_opening(now) && books_->usage.keeps_usage()) {
    books_->charge_running();
  }
}

void Accounts::note_stop(JobId job, UnixTime now) {
  books_->now = std::max(books_->now, now);
  books_->usage.stop(job, now);
  books_->rank_is_stale = true;
}

void Accounts::correct_charge(const Job& job, const Partition& partition, Tres tres,
                              int64_t seconds) {
  books_->usage.correct(job, partition, std::move(tres), seconds, books_->now);
  books_->rank_is_stale = true;
}

void Accounts::charge_past(const Job& job, const Partition& partition, Tres tres) {
  books_->usage.charge_past(job, partition, std::move(tres), books_->now);
  books_->rank_is_stale = true;
}

void Accounts::shift_clock(int64_t seconds) {
  AccountBooks& books = *books_;
  books.now += seconds;
  books.last_period += seconds;
  books.usage.shift_clock(seconds);
  if (books.usage.keeps_usage()) books.charge_running();
}

void Accounts::advance(UnixTime now) {
  AccountBooks& books = *books_;
  books.now = now;
  if (const std::optional<UnixTime> due = next_period(); !due || now < *due) return;
  books.last_period = now;
  books.rank_is_stale = false;
  books.charge_running();
  books.rank();
}

std::optional<UnixTime> Accounts::next_period() const {
  const AccountBooks& books = *books_;
  const PriorityPolicy& policy = books.config.priority;
  if (!books.usage.keeps_usage()) return std::nullopt;
  // Decay changes no rank, since it shrinks all usage alike. It can free a job from a budget.
  const bool time_matters = policy.usage_reset != UsageReset::kNever ||
                            (books.has_limits && policy.half_life_seconds != 0);
  const bool matters_to_waiting = books.rank_is_stale || (time_matters && books.usage.has_usage());
  if (!books.usage.has_running_jobs() && !(books.usage.has_live_jobs() && matters_to_waiting))
    return std::nullopt;
  return books.last_period + std::max(1U, policy.period_seconds);
}

size_t Accounts::memory_bytes() const {
  constexpr size_t kMapNodes = 256;
  const Registry& registry = books_->registry;
  return books_->usage.memory_bytes() +
         registry.associations.size() * (sizeof(Association) + sizeof(Branch) + kMapNodes) +
         registry.users.size() * sizeof(AccountUser) + registry.accounts.size() * sizeof(Account) +
         registry.qos.size() * (sizeof(Qos) + sizeof(QosRules));
}

}  // namespace bulkhead::control::inline accounts
