#include "control/accounts/editor.h"

#include <algorithm>

#include "base/text.h"
#include "control/accounts/settings.h"
#include "control/accounts/vocabulary.h"
#include "model/lists.h"

namespace bulkhead {
namespace {

Failure forbidden(const std::string& why) {
  return Failure(Error{"Access/permission denied: " + why, EACCES});
}

Failure unknown_option(const AccountTerm& term) {
  return fail("Unknown option: {}={}\nUse keyword 'where' to modify condition", term.key,
              term.value);
}

bool has_tres(const ClusterConfig& config, const std::string& tres) {
  const auto has = [&](const std::vector<Counted>& list, const std::string& prefix) {
    return std::any_of(list.begin(), list.end(), [&](const Counted& it) {
      return equals_ignoring_case(tres, prefix + it.name) ||
             equals_ignoring_case(tres, prefix + it.name + ":" + it.type);
    });
  };
  if (tres.starts_with("license/")) return has(config.licenses, "license/");
  if (!tres.starts_with("gres/") || holds(config.gres_types, tres.substr(5))) return true;
  return std::any_of(config.nodes.begin(), config.nodes.end(),
                     [&](const NodeSpec& node) { return has(node.gres, "gres/"); });
}

}  // namespace

Result<> AccountEditor::carry_out(const AccountCommand& command) {
  switch (command.verb) {
    case AccountVerb::kAdd:
      BH_TRY(check_tres_exist(command.set));
      return add(command);
    case AccountVerb::kModify:
      BH_TRY(check_tres_exist(command.set));
      return modify(command);
    case AccountVerb::kDelete:
      return remove(command);
    case AccountVerb::kLoad:
      return load(command);
    case AccountVerb::kClean:
      return clean();
    default:
      return fail("A question cannot be asked together with changes");
  }
}

Result<> AccountEditor::require(Authority least, std::string_view action) const {
  if (covers(authority_, least)) return {};
  return forbidden(format("only an {} may {}", to_lower(format_authority(least)), action));
}

Result<> AccountEditor::require_charge_of(const std::string& account) const {
  if (covers(authority_, Authority::kOperator) || draft_.coordinates(person_, account)) return {};
  return forbidden(
      format("you are not an operator, or a coordinator of the account '{}'", account));
}

Result<> AccountEditor::check_user_change(const AccountUser& before,
                                          const AccountUser& after) const {
  if (before == after) return {};
  if (before.authority != after.authority) {
    BH_TRY(require(std::max({before.authority, after.authority, Authority::kOperator}),
                   "give or take that AdminLevel"));
  }
  if (before.name == person_ && before.wckeys == after.wckeys) return {};
  return require(Authority::kOperator, "change that about a user");
}

// A coordinator shares out what the account has, and cannot grant more.
Result<> AccountEditor::check_within_parent(const Association& before,
                                            const Association& after) const {
  if (covers(authority_, Authority::kOperator)) return {};
  const Association& parent = *draft_.parent_of(after);
  for (const AccountLimit& limit : after.limits) {
    if (holds(before.limits, limit)) {
      continue;
    }
    for (const Association* above = &parent; above != nullptr; above = draft_.parent_of(*above)) {
      const AccountLimit* ceiling = find_limit(above->limits, limit.kind, limit.tres);
      if (ceiling == nullptr) continue;
      if (limit.value <= ceiling->value) break;
      return forbidden(format("a coordinator cannot raise {} above the {} of the account '{}'",
                              name_of(limit.kind, false), format_limit({*ceiling}, limit.kind),
                              above->account));
    }
  }
  const Association offered = draft_.in_force(parent);
  if (after.priority != before.priority && after.priority > offered.priority.value_or(0)) {
    return forbidden("a coordinator cannot raise Priority above the account's");
  }
  const Names held = draft_.in_force(before).qos;
  for (const std::string& name : draft_.in_force(after).qos) {
    if (!holds(offered.qos, name) && !holds(held, name)) {
      return forbidden(
          format("the account '{}' does not have the QOS '{}' to give", parent.account, name));
    }
  }
  return {};
}

// A load is not held to this, so that a site can try its accounts on a smaller cluster.
Result<> AccountEditor::check_tres_exist(const Terms& terms) const {
  for (const AccountTerm& term : terms) {
    const LimitName* name = find_limit_name(term.key);
    if (name == nullptr) continue;
    std::vector<AccountLimit> limits;
    BH_TRY(set_limit(limits, *name, term));
    for (const AccountLimit& limit : limits) {
      if (!has_tres(config_, limit.tres)) return fail("no TRES known by type {}", limit.tres);
    }
  }
  return {};
}

Result<> AccountEditor::configure(const Terms& terms, Association* association, Account* account,
                                  AccountUser* user) {
  const Association before = association != nullptr ? *association : Association{};
  for (const AccountTerm& term : terms) {
    Result<bool> known = false;
    if (account != nullptr) known = apply_setting(*account, term);
    if (user != nullptr) known = apply_setting(*user, term);
    if (known && !*known && association != nullptr) {
      known = apply_setting(*association, term, draft_);
    }
    if (!known) return Failure(known.error());
    if (!*known) return unknown_option(term);
  }
  if (association == nullptr || *association == before) return {};
  return check_within_parent(before, *association);
}

Result<> AccountEditor::configure(const Terms& terms, Qos& qos) {
  for (const AccountTerm& term : terms) {
    BH_LET(const bool known, apply_setting(qos, term, draft_));
    if (!known) return unknown_option(term);
  }
  return {};
}

Result<> AccountEditor::place_under(Association& association, const std::string& parent) {
  if (!draft_.accounts.contains(parent)) {
    return fail("Parent account '{}' doesn't exist on cluster {}", parent, config_.name);
  }
  BH_TRY(require_charge_of(parent));
  const Names lineage = draft_.lineage_of(parent);
  if (holds(lineage, association.account)) {
    return fail("The account '{}' cannot go under '{}', which is itself or below it",
                association.account, parent);
  }
  if (lineage.size() >= kDeepestAccount) {
    return fail("Accounts may be nested at most {} deep", kDeepestAccount);
  }
  association.parent = parent;
  return {};
}

std::vector<Association*> AccountEditor::select(const AccountFilter& filter, bool of_users) {
  std::vector<Association*> chosen;
  for (auto& [key, association] : draft_.associations) {
    if (association.user.empty() != of_users && filter.passes(association, draft_)) {
      chosen.push_back(&association);
    }
  }
  return chosen;
}

void AccountEditor::report(std::string_view heading, const Names& lines) {
  if (lines.empty()) return;
  outcome_.changed = true;
  outcome_.report += format(" {}\n  {}\n", heading, join(lines, "\n  "));
}

std::string AccountEditor::describe(const Association& it) const {
  const std::string cluster = format("C = {:<10} A = ", config_.name);
  if (it.user.empty()) return cluster + it.account + (it.parent.empty() ? "" : " of " + it.parent);
  return format("{}{:<20} U = {:<9}{}", cluster, it.account, it.user,
                it.partition.empty() ? "" : " P = " + it.partition);
}

}  // namespace bulkhead
