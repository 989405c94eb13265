// The figures of sreport, added up from the history of jobs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/session/session.h"
#include "base/result.h"

namespace bulkhead::front::inline cli {

// In TRES-seconds, one for each TRES of the report.
using UsedSeconds = std::vector<double>;

struct ReportScope {
  UnixTime start = 0;
  UnixTime end = 0;
  std::vector<std::string> tres;
  std::vector<std::string> accounts;  // empty: all
  std::vector<std::string> users;     // likewise
};

struct UsageLine {
  std::string account;
  std::string user;
  UsedSeconds used;
  size_t depth = 0;  // in the tree of accounts
};

struct ClusterUsage {
  std::vector<UsageLine> lines;  // for each account and user, in that order
  UsedSeconds down;              // of nodes that were down or drained, less what jobs still held
};

// A node's record has only its latest outages, and the audit trail the rest.
Result<> add_earlier_outages(api::Session& session, ClusterView& cluster, const ReportScope& scope);
// The scope's accounts and those below them, if no others can be shown and they are few. Else none.
std::vector<std::string> accounts_to_fetch(const ReportScope& scope,
                                           const std::map<std::string, std::string>& parents);
// It holds one page of jobs at a time. The cluster's nodes must have their outages. With `accounts`
// it reads only their jobs, so the time that nodes were down may come out too high.
Result<ClusterUsage> fetch_usage(api::Session& session, const ClusterView& cluster,
                                 const ReportScope& scope, std::vector<std::string> accounts);

// What the nodes and licenses of today could have given over the part of the span that has passed.
UsedSeconds capacity_of(const ClusterView& cluster, const ReportScope& scope);

// Each account, with all that is below it, and then its users. `parents` is by account, and one
// that is not in it counts as a child of root.
std::vector<UsageLine> arrange_in_tree(const std::vector<UsageLine>& usage,
                                       const std::map<std::string, std::string>& parents,
                                       const ReportScope& scope);
// The largest first. With `merges`, a user has one line for all accounts.
std::vector<UsageLine> arrange_by_size(std::vector<UsageLine> usage, bool merges,
                                       const ReportScope& scope);
void add_seconds(UsedSeconds& sum, const UsedSeconds& more);

}  // namespace bulkhead::front::inline cli
