#include "control/accounts/filter.h"

#include <algorithm>

#include "base/text.h"
#include "control/accounts/vocabulary.h"
#include "model/lists.h"

namespace bulkhead::control::inline accounts {
namespace {

constexpr unsigned bit(AccountSubject subject) { return 1U << static_cast<unsigned>(subject); }
constexpr unsigned kOfUsers = bit(AccountSubject::kUser);
constexpr unsigned kOfAccounts = bit(AccountSubject::kAccount);
constexpr unsigned kOfQos = bit(AccountSubject::kQos);
constexpr unsigned kOfCoordinators = bit(AccountSubject::kCoordinator);
constexpr unsigned kOfTree = kOfUsers | kOfAccounts | bit(AccountSubject::kAssociation);

struct Condition {
  std::string_view spellings;
  unsigned subjects = 0;
  Names AccountFilter::*list = nullptr;
};

constexpr Condition kConditions[] = {
    {"N|ames", kOfUsers | kOfCoordinators, &AccountFilter::users},
    {"N|ames", kOfAccounts, &AccountFilter::accounts},
    {"N|ames", kOfQos, &AccountFilter::qos},
    {"N|ames", bit(AccountSubject::kAssociation), &AccountFilter::ids},
    {"A|ccounts Acct|s", kOfTree | kOfCoordinators, &AccountFilter::accounts},
    {"U|sers", kOfTree | kOfCoordinators, &AccountFilter::users},
    {"Part|itions", kOfTree, &AccountFilter::partitions},
    {"Pare|nts", kOfTree, &AccountFilter::parents},
    {"I|ds Assoc|iations", kOfTree | kOfQos, &AccountFilter::ids},
    {"Q|osLevel", kOfTree | kOfQos, &AccountFilter::qos},
    {"DefaultQ|OS DefQ|OS", kOfTree, &AccountFilter::default_qos},
    {"DefaultA|ccount DefA|cct", kOfUsers, &AccountFilter::default_accounts},
    {"DefaultW|CKey", kOfUsers, &AccountFilter::default_wckeys},
    {"WC|Keys", kOfUsers, &AccountFilter::wckeys},
    {"Des|criptions", kOfAccounts | kOfQos, &AccountFilter::descriptions},
    {"O|rganizations", kOfAccounts, &AccountFilter::organizations},
    {"PreemptM|ode", kOfQos, &AccountFilter::preempt_modes},
};

Result<> read_condition(AccountFilter& filter, AccountSubject subject, const AccountTerm& term) {
  const auto* condition = std::ranges::find_if(kConditions, [&](const Condition& it) {
    return (it.subjects & bit(subject)) != 0 && spells(term.key, it.spellings);
  });
  if (condition == std::end(kConditions) || term.sign != 0)
    return fail("Unknown condition: {}={}", term.key, term.value);
  const auto list = condition->list;
  const bool keeps_case = list == &AccountFilter::users || list == &AccountFilter::partitions;
  Names items = list_items(keeps_case ? term.value : to_lower(term.value));
  // An empty value must not select everything.
  if (items.empty()) items.emplace_back();
  for (std::string& item : items) {
    if (list == &AccountFilter::ids && !parse_number<uint32_t>(item))
      return fail("Invalid value for Id ({})", item);
    (filter.*list).push_back(std::move(item));
  }
  return {};
}

bool admits_sorted(const Names& wanted, const std::string& name) {
  return wanted.empty() || std::ranges::binary_search(wanted, name);
}

}  // namespace

bool AccountFilter::passes(const Account& account) const {
  return (with_sub_accounts || admits_sorted(accounts, account.name)) &&
         admits(descriptions, account.description) && admits(organizations, account.organization);
}

bool AccountFilter::passes(const AccountUser& user) const {
  return admits_sorted(users, user.name) && (wckeys.empty() || holds_any(wckeys, user.wckeys)) &&
         admits(default_accounts, user.default_account) &&
         admits(default_wckeys, user.default_wckey) &&
         authority.value_or(user.authority) == user.authority;
}

bool AccountFilter::passes(const Qos& it) const {
  return admits(qos, it.name) && admits(ids, std::to_string(it.id)) &&
         admits(descriptions, it.description) &&
         admits(preempt_modes, format_preempt_mode(it.preempt_mode));
}

bool AccountFilter::passes(const Association& association, const Registry& registry) const {
  if (!admits(clusters, association.cluster) || !admits_sorted(users, association.user) ||
      !(with_sub_accounts || admits_sorted(accounts, association.account)) ||
      !admits(partitions, association.partition) || !admits(parents, association.parent) ||
      !(ids.empty() || holds(ids, std::to_string(association.id)))) {
    return false;
  }
  const bool reads_account = !descriptions.empty() || !organizations.empty();
  if (reads_account && !passes(registry.accounts.at(association.account))) return false;
  const bool reads_user =
      !wckeys.empty() || !default_accounts.empty() || !default_wckeys.empty() || authority;
  if (reads_user && !association.user.empty() && !passes(registry.users.at(association.user)))
    return false;
  if (with_sub_accounts && !accounts.empty() &&
      !holds_any(accounts, registry.lineage_of(association.account, association.cluster))) {
    return false;
  }
  if (qos.empty() && default_qos.empty()) return true;
  const Association in_force = registry.in_force(association);
  return (qos.empty() || holds_any(qos, in_force.qos)) && admits(default_qos, in_force.default_qos);
}

std::optional<AssociationList> AccountFilter::candidates(const Registry& registry) const {
  AssociationList list;
  if (!users.empty() && !users.front().empty()) {
    for (const std::string& user : users) {
      for (const Association* it : registry.associations_of_user(user)) list.push_back(it);
    }
    std::sort(list.begin(), list.end(),
              [](const Association* a, const Association* b) { return view_of(*a) < view_of(*b); });
    return list;
  }
  if (accounts.empty()) return std::nullopt;
  for (const std::string& cluster : registry.clusters()) {
    for (const std::string& account :
         with_sub_accounts ? registry.with_sub_accounts(accounts, cluster) : accounts) {
      registry.add_associations_in(account, cluster, list);
    }
  }
  return list;
}

bool AccountFilter::narrows_associations() const {
  return !accounts.empty() || !partitions.empty() || !parents.empty() || !ids.empty() ||
         !qos.empty() || !default_qos.empty();
}

bool AccountFilter::needs_association_of_account() const {
  return with_sub_accounts || !users.empty() || !parents.empty() || !partitions.empty() ||
         !ids.empty() || !qos.empty() || !default_qos.empty() || !clusters.empty();
}

std::string cluster_key(std::string_view name, const std::string& own) {
  return equals_ignoring_case(name, own) ? "" : to_lower(name);
}

Result<AccountFilter> read_filter(const AccountCommand& command, const std::string& cluster) {
  AccountFilter filter;
  for (const AccountTerm& term : command.where) {
    if (term.key == "WithAssoc") {
      filter.with_associations = true;
    } else if (term.key == "WithSubAccounts") {
      filter.with_sub_accounts = true;
    } else if (term.key == "Raw") {
      filter.raw = true;
    } else if (spells(term.key, "C|lusters") ||
               (command.subject == AccountSubject::kCluster && spells(term.key, "N|ames"))) {
      for (const std::string& name : list_items(term.value))
        filter.clusters.push_back(cluster_key(name, cluster));
      // An unset shell variable must not have a change reach every cluster.
      if (filter.clusters.empty() && command.verb != AccountVerb::kList)
        filter.clusters.emplace_back();
    } else if (command.subject == AccountSubject::kUser && spells(term.key, "Ad|minLevel")) {
      BH_LET(filter.authority, parse_authority(term.value));
    } else {
      BH_TRY(read_condition(filter, command.subject, term));
    }
  }
  filter.users_as_typed = filter.users;
  sort_without_repeats(filter.users);
  sort_without_repeats(filter.accounts);
  return filter;
}

}  // namespace bulkhead::control::inline accounts
