#include "model/accounts.h"

namespace bulkhead::inline model {
namespace {

std::string key(const Account& account) { return "account " + account.name; }
std::string key(const AccountUser& user) { return "user " + user.name; }
std::string key(const Association& it) { return "association " + std::to_string(it.id); }
std::string key(const Qos& qos) { return "qos " + qos.name; }
std::string key(const AccountsHeader&) { return "header"; }
std::string key(const RecordedUsage& usage) {
  return (usage.of_qos ? "qos-usage " : "usage ") + std::to_string(usage.id);
}

}  // namespace

std::string key_of(const AccountEntry& entry) {
  return std::visit([](const auto& body) { return key(body); }, entry.body);
}

}  // namespace bulkhead::inline model
