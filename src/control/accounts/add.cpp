// sacctmgr add.
#include <algorithm>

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

Result<> add_clusters(AccountEditor& editor, const Names& names, const Terms& terms) {
  Names added;
  Names settings;
  for (const std::string& name : names) {
    const std::string cluster = cluster_key(name, editor.cluster());
    if (editor.draft().association_of(kRootAccount, cluster) != nullptr) {
      editor.remark(format(" This cluster {} already exists.  Not adding.", name));
      continue;
    }
    BH_LET(Association* const top, editor.create_cluster(cluster));
    BH_TRY(editor.configure(terms, top));
    settings = settings_of(*top);
    if (!top->default_qos.empty()) top->qos.push_back(top->default_qos);
    sort_without_repeats(top->qos);
    added.push_back(setting_line("Name", cluster, 14));
  }
  editor.report("Adding Cluster(s)", added);
  if (!terms.empty()) editor.report("Setting", settings);
  return {};
}

// Those of the clusters that have the account. The report names the others.
Names clusters_with(AccountEditor& editor, const Names& clusters, const std::string& account) {
  Names having;
  for (const std::string& cluster : clusters) {
    if (editor.draft().association_of(account, cluster) != nullptr) {
      having.push_back(cluster);
      continue;
    }
    editor.remark(
        format("No account {} on cluster {}, skipping.", account, editor.name_of_cluster(cluster)));
  }
  return having;
}

Result<> add_accounts(AccountEditor& editor, const Names& names, const Names& clusters,
                      Terms terms) {
  Registry& draft = editor.draft();
  const Names parents = in_lower_case(take_items(terms, "Par|ent"));
  if (parents.size() > 1) return fail("An account has one parent");
  const std::string parent = parents.empty() ? kRootAccount : parents[0];
  Names added;
  Names places;
  Names settings;
  const Names having = clusters_with(editor, clusters, parent);
  if (having.empty()) {
    return fail("Parent account '{}' doesn't exist on cluster {}", parent,
                editor.name_of_cluster(clusters.front()));
  }
  for (const std::string& cluster : having) {
    const std::string& shown = editor.name_of_cluster(cluster);
    for (const std::string& name : names) {
      if (draft.association_of(name, cluster) != nullptr) {
        editor.remark(format(" Already existing account {} on cluster {}", name, shown));
        continue;
      }
      if (!draft.accounts.contains(name)) added.push_back(name);
      BH_LET(Association* const own, editor.create_account(name, parent, cluster));
      BH_TRY(editor.configure(terms, own, &draft.accounts.edit(name)));
      places.push_back(format("C = {:<10} A = {:<20}", shown, name));
      settings = settings_of(*own);
    }
  }
  Account given{"", "Account Name", "Parent/Account Name"};
  for (const AccountTerm& term : terms) BH_TRY(apply_setting(given, term));
  editor.report("Adding Account(s)", added);
  if (!added.empty()) {
    editor.report("Settings", {setting_line("Description", given.description, 15),
                               setting_line("Organization", given.organization, 15)});
  }
  editor.report("Associations =", places);
  editor.report("Settings", settings);
  return {};
}

class UserAdder {
 public:
  explicit UserAdder(AccountEditor& editor) : editor_(editor), draft_(editor.draft()) {}

  Result<> read(const Names& clusters, Terms terms) {
    Names accounts = in_lower_case(take_items(terms, "Ac|counts Acct|s"));
    Names partitions = take_items(terms, "Par|titions");
    if (partitions.empty()) partitions.emplace_back();
    BH_LET(const std::optional<std::string> chosen, take_default_account(terms));
    default_account_ = chosen.value_or("");
    if (!default_account_.empty() && !holds(accounts, default_account_))
      accounts.push_back(default_account_);
    AccountUser given;
    for (AccountTerm& term : terms) {
      BH_LET(const bool is_of_user, apply_setting(given, term));
      (is_of_user ? of_user_ : of_association_).push_back(std::move(term));
    }
    if (accounts.empty() && (given.wckeys.empty() || !of_association_.empty()))
      return fail("Need name of account to add user to.");
    for (const std::string& account : accounts) {
      for (const std::string& cluster : clusters_with(editor_, clusters, account)) {
        for (const std::string& partition : partitions)
          places_.push_back({account, "", partition, cluster});
      }
    }
    lacks_accounts_ = !accounts.empty() && places_.empty();
    return {};
  }

  bool lacks_accounts() const { return lacks_accounts_; }

  Result<> add(const std::string& name) {
    const bool is_new = !draft_.users.contains(name);
    if (is_new) added_.push_back(name);
    if (places_.empty()) {
      BH_TRY(editor_.require(Authority::kOperator, "give a WCKey"));
      BH_TRY(check_name("user", name));
      draft_.users.edit(name).name = name;
    }
    for (AssociationKey key : places_) {
      key.user = name;
      if (draft_.associations.contains(key)) continue;
      BH_LET(Association* const own, editor_.create_association(key));
      BH_TRY(editor_.configure(of_association_, own));
      associations_.push_back(editor_.describe(*own));
      settings_ = settings_of(*own);
    }
    AccountUser& user = draft_.users.edit(name);
    AccountUser before = user;
    BH_TRY(editor_.configure(of_user_, nullptr, nullptr, &user));
    for (const AssociationKey& place : places_) {
      if (place.account == default_account_)
        set_default_account(user, place.cluster, place.account);
    }
    for (const std::string& key : user.wckeys) {
      if (holds(before.wckeys, key)) continue;
      wckeys_.push_back(format("C = {:<10} W = {:<10} U = {:<9}", editor_.cluster(), key, name));
    }
    if (is_new) {
      before = user;
      before.authority = Authority::kUser;
    }
    return editor_.check_user_change(before, user);
  }

  void report() {
    editor_.report("Adding User(s)", added_);
    editor_.report("Associations =", associations_);
    editor_.report("Wckey(s)", wckeys_);
    editor_.report("Non Default Settings", settings_);
  }

 private:
  AccountEditor& editor_;
  Registry& draft_;
  std::vector<AssociationKey> places_;  // less the user
  bool lacks_accounts_ = false;
  std::string default_account_;
  Terms of_user_;
  Terms of_association_;
  // For the report.
  Names added_;
  Names associations_;
  Names wckeys_;
  Names settings_;
};

Result<> add_users(AccountEditor& editor, const Names& names, const Names& clusters, Terms terms) {
  UserAdder adder(editor);
  BH_TRY(adder.read(clusters, std::move(terms)));
  if (adder.lacks_accounts()) {
    editor.remark(
        "Nothing added.\nMake sure the accounts requested here have been added to the "
        "system/cluster. (sacctmgr add account...)");
    return {};
  }
  for (const std::string& name : names) BH_TRY(adder.add(name));
  adder.report();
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
  if (!added.empty()) editor.report("Settings", settings_of(editor.draft().qos.at(added.back())));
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
    take_names("Cl|usters");
    if (names.empty()) return fail("Need a cluster name to add.");
    return add_clusters(editor, names, terms);
  }
  Names clusters;
  for (const std::string& name : take_items(terms, "Cl|usters")) {
    clusters.push_back(cluster_key(name, editor.cluster()));
    if (editor.draft().association_of(kRootAccount, clusters.back()) == nullptr)
      return fail("This cluster '{}' doesn't exist.", name);
  }
  if (clusters.empty()) clusters = editor.draft().clusters();
  std::ranges::sort(clusters, {}, [&](const auto& it) { return editor.name_of_cluster(it); });
  switch (command.subject) {
    case AccountSubject::kAccount:
      take_names("A|ccounts Acct");
      if (names.empty()) return fail("Need name of account to add.");
      return add_accounts(editor, in_lower_case(names), clusters, std::move(terms));
    case AccountSubject::kUser:
      take_names("U|sers");
      if (names.empty()) return fail("Need name of user to add.");
      return add_users(editor, names, clusters, std::move(terms));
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

}  // namespace bulkhead::control::inline accounts
