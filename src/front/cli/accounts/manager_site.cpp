// sacctmgr ping, and show tres, config and problem.
#include <algorithm>
#include <set>

#include "api/views/tres_text.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/users.h"
#include "control/accounts/registry.h"
#include "front/cli/accounts/manager.h"
#include "front/cli/listing/queries.h"
#include "front/cli/print_document.h"
#include "front/console/console.h"

namespace bulkhead::front::inline cli {
namespace {

struct TresRow : api::TresParts {
  size_t id = 0;
};

struct Problem {
  std::string cluster;
  std::string account;
  std::string user;
  std::string text;
};

std::string setting_of(const ClusterView& site, std::string_view key) {
  const auto found = std::ranges::find(site.settings, key, &Setting::key);
  return found != site.settings.end() ? found->value : "(null)";
}

void print_setting(std::string_view key, const std::string& value) {
  print(format("{:<22} = {}\n", key, printable(value)));
}

void find_problems_of_accounts(const AccountsReply& accounts, const AccountsReply& associations,
                               std::vector<Problem>& problems) {
  std::set<std::string> placed;
  std::set<std::pair<std::string, std::string>> in_use;  // by cluster and account
  for (const AccountEntry& entry : associations.entries) {
    const auto& it = std::get<Association>(entry.body);
    placed.insert(it.account);
    in_use.emplace(it.cluster, it.user.empty() ? it.parent : it.account);
  }
  for (const AccountEntry& entry : accounts.entries) {
    const std::string& name = std::get<Account>(entry.body).name;
    if (!placed.contains(name)) problems.push_back({"", name, "", "Account has no Associations"});
  }
  for (const AccountEntry& entry : associations.entries) {
    const auto& it = std::get<Association>(entry.body);
    if (!it.user.empty() || in_use.contains({it.cluster, it.account})) continue;
    problems.push_back({it.cluster.empty() ? associations.cluster : it.cluster, it.account, "",
                        "Account has no users"});
  }
}

void find_problems_of_users(const AccountsReply& users, const AccountsReply& associations,
                            std::vector<Problem>& problems) {
  std::set<std::string> placed;
  for (const AccountEntry& entry : associations.entries)
    placed.insert(std::get<Association>(entry.body).user);
  for (const AccountEntry& entry : users.entries) {
    const std::string& name = std::get<AccountUser>(entry.body).name;
    if (!find_user(name)) {
      problems.push_back({"", "", name, "User does not have a uid"});
    } else if (!placed.contains(name)) {
      problems.push_back({"", "", name, "User has no Associations"});
    }
  }
}

}  // namespace

Result<> show_tres(const ManagerCall& call) {
  constexpr size_t kBuiltIn = 8;
  constexpr size_t kFirstOwnId = 1001;
  std::vector<AccountTerm> terms = read_conditions(call);
  const std::string fields = take_format(terms, "Type,Name,ID");
  const std::vector<std::string> types = control::take_items(terms, "T|ypes");
  const std::vector<std::string> names = control::take_items(terms, "N|ames");
  BH_TRY(require_no_condition(terms));
  BH_LET(const ClusterView cluster, fetch_cluster(call.session));
  std::vector<TresRow> rows;
  size_t index = 0;
  for (const std::string& tres : tres_names(cluster)) {
    TresRow row{api::split_tres(tres),
                index < kBuiltIn ? index + 1 : index - kBuiltIn + kFirstOwnId};
    ++index;
    if (admits(types, row.type) && admits(names, row.name)) rows.push_back(std::move(row));
  }
  if (wants_document(call.line)) {
    return print_list(call.line, cluster, "TRES", rows, [](api::Document& out, const TresRow& row) {
      out.text("type", row.type);
      out.text("name", row.name);
      out.number("id", static_cast<int64_t>(row.id));
    });
  }
  return print_sheet<TresRow>(call.line,
                              {{"T|ype", "Type", 8, BH_TEXT(r.type)},
                               {"N|ame", "Name", 15, BH_TEXT(r.name)},
                               {"ID", "ID", 6, BH_TEXT(std::to_string(r.id))}},
                              fields, rows);
}

// The controller does slurmdbd's work, so those settings are its own.
Result<> show_configuration(const ManagerCall& call) {
  BH_LET(const ClusterView site, fetch_site(call.session));
  print(format("Configuration data as of {}\n", format_timestamp(site.now)));
  const std::vector<std::string_view> keys = split_words(
      "AuthType ClusterName MessageTimeout PrivateData SLURM_CONF SLURM_VERSION TrackWCKey");
  for (const Setting& it : site.settings) {
    if (it.key.starts_with("AccountingStorage") || holds(keys, it.key))
      print_setting(it.key, it.value);
  }
  print("\nSlurmDBD configuration:\n");
  print_setting("AllowNoDefAcct", "no");
  constexpr std::pair<const char*, const char*> kSources[] = {{"DbdHost", "AccountingStorageHost"},
                                                              {"PurgeEventAfter", "PurgeJobAfter"},
                                                              {"PurgeJobAfter", "PurgeJobAfter"},
                                                              {"PurgeResvAfter", "PurgeJobAfter"},
                                                              {"PurgeStepAfter", "PurgeJobAfter"},
                                                              {"PurgeTXNAfter", "PurgeJobAfter"},
                                                              {"SLURMDBD_CONF", "SLURM_CONF"},
                                                              {"SLURMDBD_VERSION", "SLURM_VERSION"},
                                                              {"SlurmUser", "SlurmUser"}};
  for (const auto& [key, source] : kSources) print_setting(key, setting_of(site, source));
  return {};
}

Result<> ping_accounts(const ManagerCall& call) {
  constexpr std::chrono::seconds kPatience(2);
  const std::chrono::seconds usual = call.session.patience();
  call.session.set_patience(std::min(usual, kPatience));
  const auto site = call.session.ask<ClusterView>(ShowCluster{.without_nodes = true});
  call.session.set_patience(usual);
  if (!site) {
    print("slurmdbd(primary) is DOWN\n");
    return report_refusal("", site.error());
  }
  return finish_with(format("slurmdbd(primary) at {} is UP\n",
                            printable(setting_of(*site, "AccountingStorageHost"))));
}

Result<> show_problems(const ManagerCall& call) {
  std::vector<AccountTerm> terms = read_conditions(call);
  const std::string fields = take_format(terms, "Cluster,Account,User,Problem");
  const std::vector<std::string> clusters = control::take_items(terms, "C|lusters");
  const std::vector<std::string> accounts = control::take_items(terms, "A|ccounts Acct|s");
  const std::vector<std::string> users = control::take_items(terms, "U|sers");
  BH_TRY(require_no_condition(terms));
  const auto list = [&](AccountSubject subject) {
    return ask_accounts(call.session, {.subject = subject}, true);
  };
  BH_LET(const AccountsReply all_associations, list(AccountSubject::kAssociation));
  BH_LET(const AccountsReply all_accounts, list(AccountSubject::kAccount));
  BH_LET(const AccountsReply all_users, list(AccountSubject::kUser));
  std::vector<Problem> problems;
  find_problems_of_accounts(all_accounts, all_associations, problems);
  find_problems_of_users(all_users, all_associations, problems);
  std::erase_if(problems, [&](const Problem& it) {
    return (!it.cluster.empty() && !admits(clusters, it.cluster)) ||
           !admits(accounts, it.account) || !admits(users, it.user);
  });
  return print_sheet<Problem>(call.line,
                              {{"A|ccount", "Account", 10, BH_TEXT(r.account)},
                               {"C|luster", "Cluster", 10, BH_TEXT(r.cluster)},
                               {"P|roblem", "Problem", 40, BH_TEXT(r.text)},
                               {"U|ser", "User", 10, BH_TEXT(r.user)}},
                              fields, problems);
}

}  // namespace bulkhead::front::inline cli
