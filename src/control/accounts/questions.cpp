// What sacctmgr and sshare list, less what PrivateData hides.
#include <algorithm>
#include <optional>

#include "control/accounts/books.h"
#include "control/accounts/filter.h"
#include "control/accounts/vocabulary.h"
#include "model/paging.h"

namespace bulkhead::control::inline accounts {
namespace {

constexpr size_t kRowsInPage = 10000;
constexpr size_t kBytesInPage = size_t{16} << 20;

std::vector<TresAmount> in_minutes(const ByTres& seconds) {
  std::vector<TresAmount> minutes;
  for (const auto& [name, amount] : seconds) minutes.push_back({name, amount / 60});
  return minutes;
}

LimitUse use_in(const Tally& tally, uint32_t id) {
  LimitUse use{.id = id,
               .live_jobs = static_cast<uint64_t>(tally.live),
               .running_jobs = static_cast<uint64_t>(tally.running),
               .wall_seconds = tally.wall_seconds,
               .used_minutes = in_minutes(tally.used_seconds),
               .running_minutes = in_minutes(tally.promised_seconds)};
  for (const auto& [name, amount] : tally.held) {
    const bool counts_once = name == "node" && !tally.jobs_by_node.empty();
    use.held.push_back(
        {name, counts_once ? static_cast<double>(tally.jobs_by_node.size()) : amount});
  }
  return use;
}

class Listing {
 public:
  // `viewer` is null for an operator, who sees everything.
  Listing(AccountBooks& books, AccountFilter filter, const std::string* viewer, size_t skip)
      : books_(books), filter_(std::move(filter)), skip_(skip) {
    if (viewer == nullptr) return;
    hidden_ = books.config.private_data;
    viewer_ = *viewer;
    if (const AccountUser* user = find_in(registry_.users, viewer_))
      charges_ = books.coordinated_by(*user);
  }

  // In order of their names.
  void include_other_clusters() {
    clusters_ = registry_.clusters();
    std::ranges::sort(clusters_, {}, [&](const std::string& it) -> const std::string& {
      return it.empty() ? books_.config.name : it;
    });
  }

  AccountsReply& reply() { return reply_; }

  void associations() {
    for_each_candidate(clusters_, [&](size_t branch) {
      if (shows(*tree_[branch].own)) add(tree_[branch]);
    });
  }

  void accounts() {
    const bool needs_match = filter_.needs_association_of_account();
    const Names named = filter_.with_sub_accounts ? Names() : filter_.accounts;
    for_each_named(registry_.accounts, named, [&](const Account& account) {
      if (!filter_.passes(account)) return true;
      if (hidden_.accounts && !std::ranges::binary_search(charges_, account.name)) return true;
      AssociationList own;
      for (const std::string& cluster : clusters_) {
        if (needs_match || filter_.with_associations)
          registry_.add_associations_in(account.name, cluster, own);
      }
      keep_shown(own);
      if (needs_match && own.empty()) return true;
      if (is_on_page()) reply_.entries.push_back({account});
      add_associations(own);
      return !reply_.has_more;
    });
  }

  void users(bool coordinators_only) {
    const bool narrows =
        filter_.narrows_associations() || (filter_.with_associations && !filter_.clusters.empty());
    for_each_named(registry_.users, filter_.users, [&](const AccountUser& user) {
      if (!filter_.passes(user)) return true;
      const bool needs_match =
          (hidden_.users && user.name != viewer_) || (!coordinators_only && narrows);
      AssociationList own;
      if (needs_match || filter_.with_associations) own = registry_.associations_of_user(user.name);
      keep_shown(own);
      if (needs_match && own.empty()) return true;
      if (coordinators_only && as_shown(user).coordinates.empty()) return true;
      if (is_on_page()) reply_.entries.push_back({as_shown(user)});
      if (filter_.with_associations) registry_.sort_as_tree(own, books_.config.name);
      add_associations(own);
      return !reply_.has_more;
    });
  }

  void qos(bool with_use) {
    for (const auto& [name, it] : registry_.qos) {
      if (!filter_.passes(it) || !is_on_page()) continue;
      reply_.entries.push_back({it});
      if (with_use) add_uses(it);
    }
  }

  // `with_use` also fills in what each association inherits.
  void shares(bool with_use) {
    const UsageBook& usage = books_.usage;
    const std::vector<FairShare>& fair_shares = books_.fair_shares();
    const double total = amount_of(usage.of_branch(0).used_seconds, "billing");
    for_each_candidate({""}, [&](size_t i) {
      const Association& it = *tree_[i].own;
      if (!filter_.passes(it, registry_)) return;
      if ((hidden_.usage && !is_own_or_charge(it)) || (with_use && !shows(it))) return;
      if (!is_on_page()) return;
      const Tally& tally = usage.of_branch(i);
      const FairShare& share = fair_shares[i];
      const double used = amount_of(tally.used_seconds, "billing");
      reply_.shares.push_back({it, tree_[i].depth, share.shares, used, total > 0 ? used / total : 0,
                               share.usage, share.level, share.factor,
                               in_minutes(tally.used_seconds), in_minutes(tally.promised_seconds)});
      if (!with_use) return;
      reply_.shares.back().association = tree_[i].in_force;
      reply_.uses.push_back(use_in(tally, it.id));
    });
  }

 private:
  bool is_own_or_charge(const Association& it) const {
    return (!it.user.empty() && it.user == viewer_) ||
           std::ranges::binary_search(charges_, it.account);
  }

  bool shows(const Association& it) const {
    const bool is_private = hidden_.users || (hidden_.accounts && it.user.empty());
    return (!is_private || is_own_or_charge(it)) && filter_.passes(it, registry_);
  }

  // In the order of the tree, until the page is full.
  template <class Visit>
  void for_each_candidate(const Names& clusters, Visit visit) const {
    const auto visit_all = [&](const std::vector<size_t>& branches) {
      for (size_t i = 0; i < branches.size() && !reply_.has_more; ++i) visit(branches[i]);
    };
    std::optional<AssociationList> candidates = filter_.candidates(registry_);
    if (!candidates) {
      for (const std::string& cluster : clusters) visit_all(tree_.in_order(registry_, cluster));
      return;
    }
    registry_.sort_as_tree(*candidates, books_.config.name);
    std::vector<size_t> branches;
    for (const Association* it : *candidates) {
      const size_t branch = tree_.find_exactly(view_of(*it));
      if (branch != kNoBranch && holds(clusters, it->cluster)) branches.push_back(branch);
    }
    visit_all(branches);
  }

  void keep_shown(AssociationList& list) const {
    std::erase_if(list, [&](const Association* it) {
      return !holds(clusters_, it->cluster) || !shows(*it) ||
             tree_.find_exactly(view_of(*it)) == kNoBranch;
    });
  }

  AccountUser as_shown(AccountUser user) const {
    Names accounts = user.coordinates;
    for (const std::string& cluster : clusters_) {
      if (filter_.raw) break;
      for (std::string& account : books_.coordinated_by(user, cluster))
        accounts.push_back(std::move(account));
    }
    sort_without_repeats(accounts);
    user.coordinates = std::move(accounts);
    return user;
  }

  void add_uses(const Qos& of) {
    const QosTallies& tallies = books_.usage.of_qos(of.name);
    const bool hides = hidden_.usage || hidden_.users || hidden_.accounts;
    reply_.uses.push_back(use_in(tallies.all, of.id));
    for (const auto& [account, tally] : tallies.by_account) {
      if (!hides || std::ranges::binary_search(charges_, account))
        reply_.uses.emplace_back(use_in(tally, of.id)).account =
            account.empty() ? kRootAccount : account;
    }
    for (const auto& [user, tally] : tallies.by_user) {
      if (!hides || user == viewer_) reply_.uses.emplace_back(use_in(tally, of.id)).user = user;
    }
  }

  bool is_on_page() {
    ++rows_;
    if (rows_ > skip_ + 1 && !reply_.has_more) {
      bytes_ += weight_of(reply_.shares.empty() ? reply_.entries.back()
                                                : AccountEntry{reply_.shares.back().association});
    }
    reply_.has_more = rows_ > skip_ + kRowsInPage || bytes_ > kBytesInPage;
    return rows_ > skip_ && !reply_.has_more;
  }

  void add(const Branch& branch) {
    if (is_on_page()) reply_.entries.push_back({filter_.raw ? *branch.own : branch.in_force});
  }

  void add_associations(const AssociationList& list) {
    if (!filter_.with_associations) return;
    for (const Association* it : list) add(tree_[tree_.find_exactly(view_of(*it))]);
  }

  AccountBooks& books_;
  const Registry& registry_ = books_.registry;
  const AccountTree& tree_ = books_.tree;
  Names clusters_{""};
  AccountFilter filter_;
  size_t skip_;
  PrivateData hidden_;
  std::string viewer_;
  Names charges_;  // the accounts that the viewer coordinates, sorted
  size_t rows_ = 0;
  size_t bytes_ = 0;
  AccountsReply reply_;
};

}  // namespace

Decision<AccountsReply> list_accounts(AccountBooks& books, const Person& who,
                                      const AccountsRequest& request) {
  const AccountCommand& command = request.commands[0];
  Result<AccountFilter> filter = read_filter(command, books.config.name);
  if (!filter) return refuse(filter.error().message);
  if (command.subject == AccountSubject::kCluster) {
    filter->accounts = {kRootAccount};
    filter->users = {""};
  }
  const bool sees_all =
      covers(books.authority_of(who), Authority::kOperator) ||
      (command.verb == AccountVerb::kList && command.subject == AccountSubject::kCluster);
  Listing listing(books, std::move(*filter), sees_all ? nullptr : &who.name, request.skip);
  const bool with_use = command.verb == AccountVerb::kInUse;
  if (request.with_other_clusters) listing.include_other_clusters();
  if (command.verb != AccountVerb::kList && request.skip == 0) books.rank();
  if (command.verb != AccountVerb::kList) books.usage.ensure_counted(books.now);
  if (command.verb == AccountVerb::kShares ||
      (with_use && command.subject != AccountSubject::kQos)) {
    listing.shares(with_use);
  } else if (command.subject == AccountSubject::kAccount) {
    listing.accounts();
  } else if (command.subject == AccountSubject::kQos) {
    listing.qos(with_use);
  } else if (command.subject == AccountSubject::kUser ||
             command.subject == AccountSubject::kCoordinator) {
    listing.users(command.subject == AccountSubject::kCoordinator);
  } else {
    listing.associations();
  }
  listing.reply().cluster = books.config.name;
  return std::move(listing.reply());
}

}  // namespace bulkhead::control::inline accounts
