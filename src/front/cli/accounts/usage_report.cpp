#include "front/cli/accounts/usage_report.h"

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>
#include <unordered_map>

#include "control/accounts/registry.h"
#include "control/accounts/vocabulary.h"
#include "front/cli/accounts/trail_pages.h"
#include "front/cli/listing/queries.h"
#include "model/lists.h"
#include "model/resizes.h"
#include "model/tres.h"

namespace bulkhead::front::inline cli {
namespace {

UsedSeconds scaled(const Tres& tres, const ReportScope& scope, double seconds) {
  UsedSeconds used;
  for (const std::string& name : scope.tres) {
    const uint64_t* amount = find_in(tres, name);
    used.push_back(amount != nullptr ? static_cast<double>(*amount) * seconds : 0);
  }
  return used;
}

// Only how long a job was suspended is recorded, so that time is spread over its whole run.
double seconds_within(const Job& job, const ReportScope& scope, UnixTime now) {
  const UnixTime start = job.run->start_time;
  const UnixTime end = job.end_time != 0 ? job.end_time : now;
  const int64_t overlap = std::min(end, scope.end) - std::max(start, scope.start);
  if (overlap <= 0) return 0;
  return static_cast<double>(overlap) * static_cast<double>(elapsed_seconds(job, now)) /
         static_cast<double>(end - start);
}

// Calls `visit` with the part of each of the node's outages that lies in the scope and has passed.
template <class Visit>
void for_each_outage(const NodeRecord& node, const ReportScope& scope, UnixTime now, Visit visit) {
  for (const Outage& outage : node.outages) {
    const ReportScope span{std::max(outage.start, scope.start),
                           std::min(outage.end != 0 ? outage.end : now, scope.end)};
    if (span.start < span.end) visit(span);
  }
}

Tres tres_of_share(const NodeShare& share, uint64_t cpus) {
  Tres tres = allocated_tres({}, {share});
  tres["cpu"] = tres["billing"] = cpus;
  return tres;
}

// What the nodes could not give, by node.
class Downtime {
 public:
  Downtime(const ClusterView& cluster, const ReportScope& scope)
      : scope_(scope), now_(cluster.now) {
    for (const NodeView& node : cluster.nodes) {
      const Tres tres =
          tres_of_share({.memory_mb = node.spec.memory_mb, .gres = node.spec.gres}, node.spec.cpus);
      for_each_outage(node.record, scope, now_, [&](const ReportScope& span) {
        auto& [record, lost] = nodes_[node.spec.name];
        record = &node.record;
        add_seconds(lost, scaled(tres, scope, static_cast<double>(span.end - span.start)));
      });
    }
  }

  // A draining node's jobs run on.
  void subtract(const Job& job) {
    for (const NodeShare& share : shares_of(job)) {
      const auto node = nodes_.find(share.node);
      if (node == nodes_.end()) continue;
      double seconds = 0;
      for_each_outage(*node->second.first, scope_, now_,
                      [&](const ReportScope& span) { seconds += seconds_within(job, span, now_); });
      add_seconds(node->second.second,
                  scaled(tres_of_share(share, share.cpus.size()), scope_, -seconds));
    }
  }

  UsedSeconds total() const {
    UsedSeconds sum(scope_.tres.size());
    for (const auto& [name, node] : nodes_) {
      for (size_t i = 0; i < sum.size(); ++i) sum[i] += std::max(0.0, node.second[i]);
    }
    return sum;
  }

 private:
  const ReportScope& scope_;
  UnixTime now_;
  control::ByName<std::pair<const NodeRecord*, UsedSeconds>> nodes_;
};

struct AccountTotal {
  UsedSeconds used;
  std::vector<const UsageLine*> users;
  std::set<std::string> children;
};

void list_below(const control::ByName<AccountTotal>& totals, const std::string& account,
                size_t depth, bool is_wanted, const ReportScope& scope,
                std::vector<UsageLine>& lines) {
  const AccountTotal& total = totals.at(account);
  is_wanted |= admits(scope.accounts, account);
  if (is_wanted && scope.users.empty()) lines.push_back({account, "", total.used, depth++});
  for (const UsageLine* line : total.users) {
    if (is_wanted && admits(scope.users, line->user))
      lines.push_back({account, line->user, line->used, depth});
  }
  for (const std::string& child : total.children)
    list_below(totals, child, depth, is_wanted, scope, lines);
}

}  // namespace

void add_seconds(UsedSeconds& sum, const UsedSeconds& more) {
  sum.resize(more.size());
  for (size_t i = 0; i < more.size(); ++i) sum[i] += more[i];
}

Result<> add_earlier_outages(api::Session& session, ClusterView& cluster,
                             const ReportScope& scope) {
  control::ByName<std::pair<NodeRecord*, UnixTime>> nodes;  // and the start of the first outage
  for (NodeView& node : cluster.nodes) {
    const std::vector<Outage>& known = node.record.outages;
    if (!known.empty() && known.front().start > scope.start)
      nodes[node.spec.name] = {&node.record, known.front().start};
  }
  if (nodes.empty()) return {};
  const api::Answer<void> listed = for_each_in_trail<NodeEpisode>(
      session, {TrailKind::kNodeEpisodes, {scope.start}, scope.end},
      [&](uint64_t /*id*/, const NodeEpisode& episode) {
        const auto* node = find_in(nodes, episode.node);
        if (node != nullptr && episode.end <= node->second)
          node->first->outages.push_back({episode.start, episode.end});
      });
  // Under PrivateData=events, the nodes' records have to do.
  return listed || listed.error().kind == RefusalKind::kDenied ? Result<>() : reported(listed);
}

std::vector<std::string> accounts_to_fetch(const ReportScope& scope,
                                           const std::map<std::string, std::string>& parents) {
  // The controller holds each job against the whole list.
  constexpr size_t kMostFetched = 100;
  if (holds(scope.accounts, control::kRootAccount)) return {};
  std::vector<std::string> accounts = scope.accounts;
  for (size_t i = 0; i < accounts.size() && accounts.size() <= kMostFetched; ++i) {
    for (const auto& [account, parent] : parents) {
      if (parent == accounts[i]) accounts.push_back(account);
    }
  }
  return accounts.size() <= kMostFetched ? accounts : std::vector<std::string>();
}

Result<ClusterUsage> fetch_usage(api::Session& session, const ClusterView& cluster,
                                 const ReportScope& scope, std::vector<std::string> accounts) {
  Downtime downtime(cluster, scope);
  std::unordered_map<std::string, std::unordered_map<std::string, UsedSeconds>>
      sums;  // by account and user
  const ListHistory listing{.filter = {.accounts = std::move(accounts)},
                            .since = scope.start,
                            .until = scope.end,
                            .with_earlier_attempts = true};
  const auto count = [&](const Job& job, UnixTime now) {
    const double seconds = job.run ? seconds_within(job, scope, now) : 0;
    if (seconds <= 0) return;
    downtime.subtract(job);
    Tres tres = allocated_tres(job.spec->resources, shares_of(job));
    tres["billing"] = job.run->allocation.billing != 0 ? job.run->allocation.billing : tres["cpu"];
    const std::string& account = job.spec->account;
    add_seconds(sums[account.empty() ? control::kRootAccount : account][job.spec->user],
                scaled(tres, scope, seconds));
  };
  BH_TRY(reported(session.for_each_page(listing, [&](JobPage& page) {
    for (const JobView& view : page.jobs) {
      if (!was_resized(view.job)) {
        count(view.job, page.now);
        continue;
      }
      for (const Job& sized : split_at_resizes(view.job)) count(sized, page.now);
    }
  })));
  ClusterUsage usage{.down = downtime.total()};
  for (auto& [account, by_user] : sums) {
    for (auto& [user, used] : by_user) usage.lines.push_back({account, user, std::move(used)});
  }
  std::ranges::sort(usage.lines, {},
                    [](const UsageLine& it) { return std::tie(it.account, it.user); });
  return usage;
}

UsedSeconds capacity_of(const ClusterView& cluster, const ReportScope& scope) {
  std::vector<NodeShare> whole_nodes;
  for (const NodeView& node : cluster.nodes)
    whole_nodes.push_back({.memory_mb = node.spec.memory_mb, .gres = node.spec.gres});
  Tres tres = allocated_tres({}, whole_nodes);
  for (const NodeView& node : cluster.nodes) tres["cpu"] += node.spec.cpus;
  for (const LicenseView& license : cluster.licenses)
    tres["license/" + license.name] = license.total;
  tres["billing"] = tres["cpu"];
  const int64_t seconds = std::max<int64_t>(0, std::min(scope.end, cluster.now) - scope.start);
  return scaled(tres, scope, static_cast<double>(seconds));
}

std::vector<UsageLine> arrange_in_tree(const std::vector<UsageLine>& usage,
                                       const std::map<std::string, std::string>& parents,
                                       const ReportScope& scope) {
  control::ByName<AccountTotal> totals;
  for (const UsageLine& line : usage) {
    totals[line.account].users.push_back(&line);
    std::string account = line.account;
    while (account != control::kRootAccount) {
      add_seconds(totals[account].used, line.used);
      const std::string* known = find_in(parents, account);
      std::string parent = known != nullptr ? *known : control::kRootAccount;
      totals[parent].children.insert(account);
      account = std::move(parent);
    }
    add_seconds(totals[control::kRootAccount].used, line.used);
  }
  std::vector<UsageLine> lines;
  if (!usage.empty()) list_below(totals, control::kRootAccount, 0, false, scope, lines);
  return lines;
}

std::vector<UsageLine> arrange_by_size(std::vector<UsageLine> usage, bool merges,
                                       const ReportScope& scope) {
  std::vector<UsageLine> lines;
  control::ByName<size_t> places;
  for (UsageLine& line : usage) {
    if (!admits(scope.accounts, line.account) || !admits(scope.users, line.user)) continue;
    const auto [place, is_first] = places.try_emplace(line.user, lines.size());
    if (is_first || !merges) {
      lines.push_back(std::move(line));
    } else {
      lines[place->second].account += ", " + line.account;
      add_seconds(lines[place->second].used, line.used);
    }
  }
  std::ranges::stable_sort(lines, std::greater(), [](const UsageLine& it) { return it.used[0]; });
  return lines;
}

}  // namespace bulkhead::front::inline cli
