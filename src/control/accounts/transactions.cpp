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
  template <class Table>
  void compare(const Table& table) {
    table.for_each_change([&](const auto* old, const auto* now) {
      if (now == nullptr) note("Remove", *old, differences({}, audited_fields(*old)));
    });
    table.for_each_change([&](const auto* old, const auto* now) {
      if (old == nullptr) {
        note("Add", *now, differences({}, audited_fields(*now)));
      } else if (now != nullptr) {
        Names parts = differences(audited_fields(*old), audited_fields(*now));
        if (!parts.empty()) note("Modify", *now, std::move(parts));
      }
    });
  }

  template <class Record>
  void note(std::string_view verb, const Record& record, Names parts) {
    Transaction it = subject_of(record);
    it.action = format("{} {}", verb, it.action);
    if (!it.info.empty()) parts.insert(parts.begin(), it.info);
    it.info = join(parts, ", ");
    transactions.push_back(std::move(it));
  }

  void note_clusters(const char* action, const Registry& draft, bool were_added) {
    draft.associations.for_each_change([&](const Association* old, const Association* now) {
      if ((were_added ? old : now) != nullptr) return;
      const Association& it = were_added ? *now : *old;
      if (is_top(it))
        transactions.push_back({.action = action, .where = it.cluster, .cluster = it.cluster});
    });
  }

  void note_coordinators(const char* action, const Registry& draft, bool were_added) {
    draft.users.for_each_change([&](const AccountUser* old, const AccountUser* now) {
      const AccountUser* user = were_added ? now : old;
      const AccountUser* other = were_added ? old : now;
      if (user == nullptr) return;
      for (const std::string& account : user->coordinates) {
        if (other != nullptr && holds(other->coordinates, account)) continue;
        transactions.push_back({.action = action,
                                .where = user->name,
                                .info = account,
                                .account = account,
                                .user = user->name});
      }
    });
  }

  template <class Table>
  void note_resets(const Table& table, bool of_qos,
                   const std::set<std::pair<bool, uint32_t>>& resets) {
    if (resets.empty()) return;
    table.for_each_touched([&](const auto*, const auto* now) {
      if (now != nullptr && resets.contains({of_qos, now->id}))
        note("Modify", *now, {"RawUsage=0"});
    });
  }

  std::vector<Transaction> transactions;
};

}  // namespace

std::vector<Transaction> transactions_of(const Registry& draft,
                                         const std::vector<std::pair<bool, uint32_t>>& resets) {
  Auditor auditor;
  auditor.note_clusters("Add Clusters", draft, true);
  auditor.compare(draft.qos);
  auditor.compare(draft.accounts);
  auditor.compare(draft.users);
  auditor.compare(draft.associations);
  auditor.note_coordinators("Add Account Coord", draft, true);
  auditor.note_coordinators("Remove Account Coord", draft, false);
  auditor.note_clusters("Remove Clusters", draft, false);
  const std::set<std::pair<bool, uint32_t>> cleared(resets.begin(), resets.end());
  auditor.note_resets(draft.qos, true, cleared);
  auditor.note_resets(draft.associations, false, cleared);
  return std::move(auditor.transactions);
}

}  // namespace bulkhead::control::inline accounts
