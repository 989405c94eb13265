#include "control/accounts/transactions.h"

#include <algorithm>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "control/accounts/record_fields.h"

namespace bulkhead::control::inline accounts {
namespace {

// Coordinators have transactions of their own.
RecordFields audited_fields(AccountUser user) {
  user.coordinates.clear();
  RecordFields fields = fields_of(user, "");
  for (const auto& [cluster, account] : user.other_defaults)
    fields.push_back({format("DefaultAccount[{}]", cluster), format("'{}'", account)});
  return fields;
}

RecordFields audited_fields(const Association& it) {
  RecordFields fields = fields_of(it);
  if (!it.parent.empty()) fields.push_back({"Parent", format("'{}'", it.parent)});
  return fields;
}

RecordFields audited_fields(const Account& account) { return fields_of(account); }
RecordFields audited_fields(const Qos& qos) { return fields_of(qos); }

// With the kind of record as its action, and the record's name as its `where`.
Transaction subject_of(const Account& it) {
  return {.action = "Accounts", .where = it.name, .account = it.name};
}
Transaction subject_of(const AccountUser& it) {
  return {.action = "Users", .where = it.name, .user = it.name};
}
Transaction subject_of(const Qos& it) { return {.action = "QOS", .where = it.name}; }
Transaction subject_of(const Association& it) {
  return {.action = "Associations",
          .where = format("id_assoc={}", it.id),
          .info = format("acct='{}', user='{}'{}", it.account, it.user,
                         it.partition.empty() ? "" : format(", partition='{}'", it.partition)),
          .cluster = it.cluster,
          .account = it.account,
          .user = it.user};
}

// "MaxJobs=5 (was 3)"
Names differences(const RecordFields& before, const RecordFields& after) {
  Names parts;
  for (const auto& [key, value] : after) {
    const auto old = std::ranges::find(before, key, &RecordField::key);
    if (old == before.end()) {
      parts.push_back(format("{}={}", key, value));
    } else if (old->value != value) {
      parts.push_back(format("{}={} (was {})", key, value, old->value));
    }
  }
  for (const auto& [key, value] : before) {
    if (std::ranges::count(after, key, &RecordField::key) == 0)
      parts.push_back(format("{}= (was {})", key, value));
  }
  return parts;
}

class Auditor {
 public:
  template <class Map>
  void compare(const Map& before, const Map& after) {
    for (const auto& [key, old] : before) {
      if (!after.contains(key)) note("Remove", old, differences({}, audited_fields(old)));
    }
    for (const auto& [key, now] : after) {
      const auto* old = find_in(before, key);
      if (old == nullptr) {
        note("Add", now, differences({}, audited_fields(now)));
      } else if (!(*old == now)) {
        Names parts = differences(audited_fields(*old), audited_fields(now));
        if (!parts.empty()) note("Modify", now, std::move(parts));
      }
    }
  }

  template <class Record>
  void note(std::string_view verb, const Record& record, Names parts) {
    Transaction it = subject_of(record);
    it.action = format("{} {}", verb, it.action);
    if (!it.info.empty()) parts.insert(parts.begin(), it.info);
    it.info = join(parts, ", ");
    transactions.push_back(std::move(it));
  }

  // For the names in `these` that `those` lacks.
  void note_clusters(const char* action, const Names& these, const Names& those) {
    for (const std::string& name : these) {
      if (!holds(those, name))
        transactions.push_back({.action = action, .where = name, .cluster = name});
    }
  }

  // Likewise, for the accounts that users coordinate.
  void note_coordinators(const char* action, const Registry& these, const Registry& those) {
    for (const auto& [name, user] : these.users) {
      const AccountUser* other = find_in(those.users, name);
      for (const std::string& account : user.coordinates) {
        if (other != nullptr && holds(other->coordinates, account)) continue;
        transactions.push_back(
            {.action = action, .where = name, .info = account, .account = account, .user = name});
      }
    }
  }

  std::vector<Transaction> transactions;
};

}  // namespace

std::vector<Transaction> transactions_between(
    const Registry& before, const Registry& after,
    const std::vector<std::pair<bool, uint32_t>>& resets) {
  Auditor auditor;
  auditor.note_clusters("Add Clusters", after.clusters(), before.clusters());
  auditor.compare(before.qos, after.qos);
  auditor.compare(before.accounts, after.accounts);
  auditor.compare(before.users, after.users);
  auditor.compare(before.associations, after.associations);
  auditor.note_coordinators("Add Account Coord", after, before);
  auditor.note_coordinators("Remove Account Coord", before, after);
  auditor.note_clusters("Remove Clusters", before.clusters(), after.clusters());
  const std::set<std::pair<bool, uint32_t>> cleared(resets.begin(), resets.end());
  for (const auto& [name, qos] : after.qos) {
    if (cleared.contains({true, qos.id})) auditor.note("Modify", qos, {"RawUsage=0"});
  }
  for (const auto& [key, it] : after.associations) {
    if (cleared.contains({false, it.id})) auditor.note("Modify", it, {"RawUsage=0"});
  }
  return std::move(auditor.transactions);
}

}  // namespace bulkhead::control::inline accounts
