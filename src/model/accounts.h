// Accounts, users, associations and QOS, as they are stored and sent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/ids.h"
#include "model/policy.h"

namespace bulkhead::inline model {

enum class Authority : uint8_t { kUser, kOperator, kAdministrator };
inline bool covers(Authority held, Authority needed) {
  return held == needed || held == Authority::kAdministrator || needed == Authority::kUser;
}

enum class LimitKind : uint8_t;  // see model/account_limits.h

struct AccountLimit {
  LimitKind kind{};
  std::string tres;  // empty for a count of jobs or a time
  uint64_t value = 0;
  bool operator==(const AccountLimit&) const = default;
};

struct Account {
  std::string name;
  std::string description;
  std::string organization;
  bool users_coordinate = false;  // Flags=UsersAreCoords
  bool operator==(const Account&) const = default;
};

struct DefaultElsewhere {
  std::string cluster;
  std::string account;
  bool operator==(const DefaultElsewhere&) const = default;
};

struct AccountUser {
  std::string name;
  std::string default_account;
  Authority authority = Authority::kUser;
  std::vector<std::string> coordinates;  // accounts
  std::string default_wckey;
  std::vector<std::string> wckeys;
  std::vector<DefaultElsewhere> other_defaults;  // on other clusters, in order of their names
  bool operator==(const AccountUser&) const = default;
};

inline constexpr uint32_t kParentShares = 0x7FFFFFFF;  // Fairshare=parent

// A place in the tree: an account's own, or a user's in an account. What is unset is inherited.
struct Association {
  uint32_t id = 0;
  std::string account;
  std::string user;
  std::string partition;
  std::string parent;  // of an account's own
  uint32_t shares = 1;
  std::optional<uint32_t> priority;
  std::string default_qos;
  std::vector<std::string> qos;  // a list of its own, or "+name" and "-name" upon the parent's
  std::vector<AccountLimit> limits;
  std::string comment;
  std::string cluster;         // empty: this one. Those of others are kept, and not enforced.
  std::string classification;  // the cluster's, in its root association
  bool operator==(const Association&) const = default;
};

struct Qos {
  uint32_t id = 0;
  std::string name;
  std::string description;
  uint32_t priority = 0;
  uint32_t flags = 0;  // of QosFlag
  std::vector<std::string> preempts;
  std::optional<PreemptMode> preempt_mode;
  uint32_t grace_seconds = 0;
  std::optional<uint32_t> exempt_seconds;
  double usage_factor = 1;
  std::optional<double> usage_threshold;
  std::optional<double> limit_factor;
  std::vector<AccountLimit> limits;
  bool operator==(const Qos&) const = default;
};

struct TresAmount {
  std::string name;
  double amount = 0;
};

// What a user's association, or a QOS, had used at a time. Decay since is applied on reading.
struct RecordedUsage {
  bool of_qos = false;
  uint32_t id = 0;
  UnixTime time = 0;
  double wall_seconds = 0;
  std::vector<TresAmount> tres_seconds;
};

// There is one.
struct AccountsHeader {
  uint32_t next_association = 1;
  uint32_t next_qos = 1;
  UnixTime charged_until = 0;  // for the jobs that were running then
};

// One stored record.
struct AccountEntry {
  std::variant<Account, AccountUser, Association, Qos, RecordedUsage, AccountsHeader> body;
};

// The same for every version of one record, and for no other.
std::string key_of(const AccountEntry& entry);

struct AccountChange {
  AccountEntry entry;
  bool removed = false;
};

// "MaxJobs=5" or "qos+=high", as typed.
struct AccountTerm {
  std::string key;
  std::string value;
  uint8_t sign = 0;  // '+', '-' or 0
};

enum class AccountVerb : uint8_t {
  kList,
  kShares,
  kAdd,
  kModify,
  kDelete,
  kLoad,
  kClean,
  kInUse,  // what counts against the limits of associations or QOS
};
enum class AccountSubject : uint8_t { kAccount, kUser, kAssociation, kQos, kCoordinator, kCluster };

struct AccountCommand {
  AccountVerb verb = AccountVerb::kList;
  AccountSubject subject = AccountSubject::kAssociation;
  std::vector<AccountTerm> where;
  std::vector<AccountTerm> set;
  uint32_t line = 0;  // in the file that is being loaded
};

// What sacctmgr and sshare ask: one question, or changes that are made together or not at all.
struct AccountsRequest {
  std::string key;  // the same in every retry
  std::vector<AccountCommand> commands;
  bool rehearsal = false;            // reports what would change
  uint32_t skip = 0;                 // the rows of a listing that earlier pages had
  bool with_other_clusters = false;  // a listing has their associations too
};

// An association's standing.
struct ShareRow {
  Association association;
  uint32_t depth = 0;
  double shares = 0;  // as a part of its own and its siblings'
  double raw_usage = 0;
  double cluster_usage = 0;  // as a part of the cluster's
  double level_usage = 0;    // as a part of its own and its siblings'
  double level_fair_share = 0;
  double fair_share = 0;
  std::vector<TresAmount> used_minutes;
  std::vector<TresAmount> running_minutes;
};

// What counts against the limits of an association or a QOS, or of one user or account in a QOS.
struct LimitUse {
  uint32_t id = 0;  // of the association or the QOS
  std::string account;
  std::string user;
  uint64_t live_jobs = 0;
  uint64_t running_jobs = 0;
  double wall_seconds = 0;
  std::vector<TresAmount> held;
  std::vector<TresAmount> used_minutes;
  std::vector<TresAmount> running_minutes;
};

struct AccountsReply {
  std::string cluster;
  std::vector<AccountEntry> entries;
  std::vector<ShareRow> shares;
  bool has_more = false;
  std::string report;  // of changes, for people
  bool changed = false;
  std::vector<LimitUse> uses;
};

}  // namespace bulkhead::inline model
