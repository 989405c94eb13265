// sacctmgr add and load.
#include "base/text.h"
#include "control/accounts/editor.h"
#include "control/accounts/settings.h"
#include "control/accounts/vocabulary.h"

namespace bulkhead::control::inline accounts {
namespace {

Names in_lower_case(Names names) {
  for (std::string& name : names) name = to_lower(name);
  return names;
}

Result<> check_default_account(const Registry& draft, const AccountUser& user) {
  if (draft.has_association(user.name, user.default_account)) return {};
  return fail("The user '{}' has no association with the default account '{}'", user.name,
              user.default_account);
}

std::string setting_line(std::string_view label, std::string_view value, size_t width) {
  return format("{:<{}} = {}", label, width, value);
}

void list_limits(Names& lines, const std::vector<AccountLimit>& limits, bool of_qos) {
  for (const LimitName& name : limit_names()) {
    const std::string value = format_limit(limits, name.kind);
    std::string label = name_of(name.kind, of_qos);
    if (value.empty() || label != full_spelling(name.spellings)) continue;
    if (name.kind == LimitKind::kMaxWall || (!of_qos && label.ends_with("PerJob"))) {
      label = name.header;
    }
    lines.push_back(setting_line(label, value, of_qos ? 24 : 13));
  }
}

Names settings_of(const Association& it) {
  constexpr size_t kWidth = 13;
  Names lines;
  if (it.shares != 1) lines.push_back(setting_line("Fairshare", format_shares(it.shares), kWidth));
  list_limits(lines, it.limits, false);
  if (!it.parent.empty() && (!lines.empty() || it.parent != kRootAccount)) {
    lines.push_back(setting_line("Parent", it.parent, kWidth));
  }
  if (it.priority) lines.push_back(setting_line("Priority", std::to_string(*it.priority), kWidth));
  if (!it.qos.empty()) lines.push_back(setting_line("QOS", join(it.qos, ","), kWidth));
  if (!it.default_qos.empty()) lines.push_back(setting_line("DefQOS", it.default_qos, kWidth));
  return lines;
}

Names settings_of(const Qos& qos) {
  Names lines = {setting_line("Description", qos.description, 14)};
  const auto add = [&](bool is_set, std::string_view label, std::string_view value) {
    if (is_set) lines.push_back(setting_line(label, value, 24));
  };
  add(qos.flags != 0, "Flags", format_qos_flags(qos.flags));
  add(qos.grace_seconds != 0, "GraceTime", std::to_string(qos.grace_seconds));
  list_limits(lines, qos.limits, true);
  add(!qos.preempts.empty(), "Preempt", join(qos.preempts, ","));
  add(qos.preempt_mode.has_value(), "PreemptMode", to_upper(format_preempt_mode(qos.preempt_mode)));
  add(qos.priority != 0, "Priority", std::to_string(qos.priority));
  add(qos.usage_factor != 1, "UsageFactor", format("{:.4f}", qos.usage_factor));
  return lines;
}

Result<> add_accounts(AccountEditor& editor, const Names& names, Terms terms) {
  const Names parents = in_lower_case(take_items(terms, "Par|ent"));
  if (parents.size() > 1) return fail("An account has one parent");
  Names added;
  Names places;
  Names settings;
  for (const std::string& name : names) {
    if (editor.draft().accounts.contains(name)) continue;
    BH_LET(Association* const own,
           editor.create_account(name, parents.empty() ? kRootAccount : parents[0]));
    BH_TRY(editor.configure(terms, own, &editor.draft().accounts[name]));
    added.push_back(name);
    places.push_back(format("A = {:<10} C = {:<10}", name, editor.cluster()));
    settings = settings_of(*own);
  }
  if (added.empty()) return {};
  Account given{"", "Account Name", "Parent/Account Name"};
  for (const AccountTerm& term : terms) BH_TRY(apply_setting(given, term));
  editor.report("Adding Account(s)", added);
  editor.report("Settings", {setting_line("Description", given.description, 15),
                             setting_line("Organization", given.organization, 15)});
  editor.report("Associations", places);
  editor.report("Settings", settings);
  return {};
}

Result<> add_users(AccountEditor& editor, const Names& names, Terms terms) {
  Registry& draft = editor.draft();
  Names accounts = in_lower_case(take_items(terms, "Ac|counts Acct|s"));
  Names partitions = take_items(terms, "Par|titions");
  if (partitions.empty()) partitions.emplace_back();
  AccountUser given;
  for (const AccountTerm& term : terms) BH_TRY(apply_setting(given, term));
  if (accounts.empty() && !given.default_account.empty()) accounts = {given.default_account};
  if (accounts.empty()) return fail("Need name of account to add user to.");
  Names added;
  Names places;
  Names settings;
  for (const std::string& name : names) {
    std::optional<AccountUser> before;
    if (const AccountUser* known = find_in(draft.users, name)) before = *known;
    for (const std::string& account : accounts) {
      for (const std::string& partition : partitions) {
        if (draft.associations.contains({account, name, partition})) continue;
        BH_LET(Association* const own, editor.create_association(name, account, partition));
        BH_TRY(editor.configure(terms, own, nullptr, &draft.users[name]));
        places.push_back(format("U = {:<9} A = {:<10} C = {:<10}{}", name, account,
                                editor.cluster(),
                                partition.empty() ? "" : format(" P = {:<10}", partition)));
        settings = settings_of(*own);
      }
    }
    const AccountUser& user = draft.users.at(name);
    BH_TRY(check_default_account(draft, user));
    if (!before) {
      added.push_back(name);
      before = user;
      before->authority = Authority::kUser;
    }
    BH_TRY(editor.check_user_change(*before, user));
  }
  editor.report("Adding User(s)", added);
  editor.report("Associations =", places);
  editor.report("Non Default Settings", settings);
  return {};
}

Result<> add_qos(AccountEditor& editor, const Names& names, const Terms& terms) {
  Names added;
  for (const std::string& name : names) {
    if (editor.draft().qos.contains(name)) continue;
    BH_LET(Qos* const qos, editor.create_qos(name));
    BH_TRY(editor.configure(terms, *qos));
    added.push_back(name);
  }
  editor.report("Adding QOS(s)", added);
  if (!added.empty()) editor.report("Settings", settings_of(editor.draft().qos[added.back()]));
  return {};
}

}  // namespace

Result<> carry_out_add(AccountEditor& editor, const AccountCommand& command) {
  Terms terms = command.set;
  Names names = take_items(terms, "N|ames");
  const auto take_names = [&](std::string_view spellings) {
    for (std::string& name : take_items(terms, spellings)) names.push_back(std::move(name));
  };
  if (command.subject == AccountSubject::kCluster) {
    if (names.size() == 1 && equals_ignoring_case(names[0], editor.cluster()))
      return fail("This cluster {} already exists.  Not adding.", editor.cluster());
    return fail("A controller keeps the accounts of one cluster, and this is '{}'",
                editor.cluster());
  }
  for (const std::string& cluster : take_items(terms, "Cl|usters")) {
    if (!equals_ignoring_case(cluster, editor.cluster()))
      return fail("This cluster '{}' doesn't exist.", cluster);
  }
  switch (command.subject) {
    case AccountSubject::kAccount:
      take_names("A|ccounts Acct");
      if (names.empty()) return fail("Need name of account to add.");
      return add_accounts(editor, in_lower_case(names), std::move(terms));
    case AccountSubject::kUser:
      take_names("U|sers");
      if (names.empty()) return fail("Need name of user to add.");
      return add_users(editor, names, std::move(terms));
    case AccountSubject::kQos:
      if (names.empty()) return fail("Need name of qos to add.");
      return add_qos(editor, in_lower_case(names), terms);
    case AccountSubject::kCoordinator: {
      take_names("U|sers");
      const Names accounts = in_lower_case(take_items(terms, "A|ccounts Acct"));
      BH_TRY(editor.configure(terms, nullptr));
      if (names.empty() || accounts.empty()) return fail("You need to specify users and accounts.");
      return editor.change_coordinators(names, accounts, true);
    }
    default:
      return fail("An association is added with its account or its user");
  }
}

// Makes the record if it is missing, and sets what the line mentions. See flat_file.h.
Result<> carry_out_load(AccountEditor& editor, const AccountCommand& command) {
  Registry& draft = editor.draft();
  BH_TRY(editor.require(Authority::kAdministrator, "load a file"));
  Terms where = command.where;
  const auto one = [&](std::string_view key) { return join(take_items(where, key), ","); };
  const std::string written = one("Name");
  const std::string name = to_lower(written);
  const std::string parent = to_lower(one("Parent"));
  switch (command.subject) {
    case AccountSubject::kCluster:
      if (!equals_ignoring_case(name, editor.cluster())) {
        return fail("The file is for the cluster '{}': add Cluster={} to load it into this one",
                    name, editor.cluster());
      }
      return editor.configure(command.set, &draft.associations.at({kRootAccount, "", ""}));
    case AccountSubject::kQos:
      if (!draft.qos.contains(name)) BH_TRY(editor.create_qos(name));
      return editor.configure(command.set, draft.qos[name]);
    case AccountSubject::kAccount: {
      if (!draft.accounts.contains(name)) BH_TRY(editor.create_account(name, parent));
      Association& own = draft.associations.at({name, "", ""});
      if (name != kRootAccount) BH_TRY(editor.place_under(own, parent));
      return editor.configure(command.set, &own, &draft.accounts[name]);
    }
    case AccountSubject::kAssociation: {
      const AssociationKey key{parent, written, one("Partition")};
      BH_TRY(check_name("user", written));
      if (!draft.associations.contains(key)) {
        BH_TRY(editor.create_association(written, parent, std::get<2>(key)));
      }
      return editor.configure(command.set, &draft.associations.at(key));
    }
    default: {
      AccountUser* user = find_in(draft.users, written);
      if (user == nullptr) return fail("You specified a non-existent user '{}'.", written);
      Terms terms = command.set;
      const Names accounts = in_lower_case(take_items(terms, "Coord|inator"));
      BH_TRY(editor.configure(terms, nullptr, nullptr, user));
      BH_TRY(check_default_account(draft, *user));
      return editor.change_coordinators({written}, accounts, true);
    }
  }
}

}  // namespace bulkhead::control::inline accounts
