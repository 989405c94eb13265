#include "control/accounts/load.h"

#include <algorithm>

#include "base/text.h"
#include "control/accounts/settings.h"
#include "control/accounts/vocabulary.h"

namespace bulkhead::control::inline accounts {

Result<> AccountLoader::begin_clean_load() {
  is_clean_ = true;
  return editor_.require(Authority::kAdministrator, "load a file");
}

// The QOS stay, since a dump of an older Slurm has none.
void AccountLoader::clear_cluster() {
  const bool has_place =
      cluster_.empty() && draft_.associations.contains({kRootAccount, editor_.person()});
  for (const AssociationKey& key : editor_.keys_on(cluster_)) {
    cleared_.emplace_back(key, draft_.associations.at(key).id);
    draft_.associations.erase(key);
  }
  editor_.clear_default_accounts(cluster_);
  draft_.open_cluster(cluster_);
  // Whoever loads the file keeps a place, and with it any running jobs.
  if (has_place) draft_.enrol(editor_.person());
}

Result<> AccountLoader::load_cluster(const std::string& name, const Terms& terms) {
  cluster_ = cluster_key(name, editor_.cluster());
  if (draft_.association_of(kRootAccount, cluster_) == nullptr) {
    BH_TRY(editor_.create_cluster(cluster_));
  } else if (is_clean_) {
    clear_cluster();
  }
  Association& top = draft_.associations.edit({kRootAccount, "", "", cluster_});
  const std::string before = top.classification;
  BH_TRY(editor_.configure(terms, &top));
  if (!cluster_.empty()) {
    editor_.remark(format(
        "For cluster {}, which is not this one. To have its accounts apply here, add Cluster={}.",
        cluster_, editor_.cluster()));
  }
  if (top.classification != before) {
    editor_.remark(
        format("Classification: {}{}", before.empty() ? "" : before + " -> ", top.classification));
  }
  return {};
}

Result<> AccountLoader::load_account(const std::string& name, const std::string& parent,
                                     Terms terms) {
  if (!take_items(terms, "Ad|minLevel").empty())
    editor_.remark(format("The account {} cannot have an AdminLevel, so that is left out.", name));
  if (draft_.association_of(name, cluster_) == nullptr)
    BH_TRY(editor_.create_account(name, parent, cluster_));
  Association& own = draft_.associations.edit({name, "", "", cluster_});
  if (name != kRootAccount) BH_TRY(editor_.place_under(own, parent));
  return editor_.configure(terms, &own, &draft_.accounts.edit(name));
}

Result<> AccountLoader::load_user(const std::string& name, Terms terms) {
  if (!draft_.users.contains(name)) return fail("You specified a non-existent user '{}'.", name);
  AccountUser* user = &draft_.users.edit(name);
  Names accounts = take_items(terms, "Coord|inator");
  for (std::string& account : accounts) account = to_lower(account);
  BH_LET(const std::optional<std::string> account, take_default_account(terms));
  BH_TRY(editor_.configure(terms, nullptr, nullptr, user));
  if (account && !draft_.has_association(name, *account, cluster_))
    return fail("The user '{}' has no association with the default account '{}'", name, *account);
  if (account) set_default_account(*user, cluster_, *account);
  // The report of a load has counts, and not a line for each change.
  const size_t reported = editor_.outcome().report.size();
  BH_TRY(editor_.change_coordinators({name}, accounts, true));
  editor_.outcome().report.resize(reported);
  return {};
}

Result<> AccountLoader::load(const AccountCommand& command) {
  BH_TRY(editor_.require(Authority::kAdministrator, "load a file"));
  Terms where = command.where;
  const auto one = [&](std::string_view key) { return join(take_items(where, key), ","); };
  const std::string written = one("Name");
  const std::string name = to_lower(written);
  const std::string parent = to_lower(one("Parent"));
  switch (command.subject) {
    case AccountSubject::kCluster:
      BH_TRY(check_name("cluster", name));
      return load_cluster(name, command.set);
    case AccountSubject::kQos:
      if (!draft_.qos.contains(name)) BH_TRY(editor_.create_qos(name));
      return editor_.configure(command.set, draft_.qos.edit(name));
    case AccountSubject::kAccount:
      return load_account(name, parent, command.set);
    case AccountSubject::kAssociation: {
      const AssociationKey key{parent, written, one("Partition"), cluster_};
      BH_TRY(check_name("user", written));
      if (!draft_.associations.contains(key)) BH_TRY(editor_.create_association(key));
      return editor_.configure(command.set, &draft_.associations.edit(key));
    }
    default:
      return load_user(written, command.set);
  }
}

void AccountLoader::finish() {
  if (cleared_.empty()) return;
  Names accounts;
  // Backwards, so that a cluster that was cleared twice gets its first ids.
  std::ranges::reverse(cleared_);
  for (const auto& [key, id] : cleared_) {
    // Usage is kept by the id.
    if (draft_.associations.contains(key)) draft_.associations.edit(key).id = id;
    if (!key.user.empty() && draft_.associations_of_user(key.user).empty())
      draft_.users.erase(key.user);
    accounts.push_back(key.account);
  }
  editor_.delete_unused_accounts(std::move(accounts));
}

}  // namespace bulkhead::control::inline accounts
