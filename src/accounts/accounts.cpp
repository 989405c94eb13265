#include "accounts/accounts.h"

namespace bulkhead {

struct Accounts::Books {
  QosRules rules;
};

Accounts::Accounts(const ClusterConfig&, std::vector<AccountEntry>, UnixTime)
    : books_(std::make_unique<Books>()) {}
Accounts::~Accounts() = default;
Decision<AccountsReply> Accounts::answer(const Person&, const AccountsRequest&, UnixTime) {
  return refuse("Accounts are not supported");
}
std::vector<AccountChange> Accounts::take_changes() { return {}; }
Authority Accounts::authority_of(const Person& who) const {
  return who.is_admin ? Authority::kAdministrator : Authority::kUser;
}
std::vector<std::string> Accounts::coordinated_by(const std::string&) const { return {}; }
std::vector<std::string> Accounts::lineage_of(const std::string& account) const {
  return {account};
}
Decision<> Accounts::identify(JobSpec& spec, const Person&, const Partition&) {
  if (spec.qos.empty()) spec.qos = "normal";
  return {};
}
std::optional<uint32_t> Accounts::most_minutes(const JobSpec&, const Partition&) const {
  return {};
}
Decision<> Accounts::check_submission(const JobSpec&, const Partition&, uint32_t) const {
  return {};
}
std::string_view Accounts::objection(const JobSpec&, const Partition&, const Tres&) const {
  return {};
}
std::string Accounts::explain_objection(const JobSpec&, const Partition&, const Tres&) const {
  return {};
}
bool Accounts::is_orphaned(const JobSpec&) const { return false; }
Standing Accounts::standing_of(const JobSpec&, const Partition&) const { return {}; }
const QosRules& Accounts::rules_of(const std::string&) const { return books_->rules; }
void Accounts::count_live(const JobSpec&, int64_t) {}
void Accounts::note_start(const Job&, const Partition&, const Tres&, UnixTime) {}
void Accounts::note_stop(JobId, UnixTime) {}
void Accounts::advance(UnixTime) {}
std::optional<UnixTime> Accounts::next_period() const { return {}; }
size_t Accounts::memory_bytes() const { return 0; }

}  // namespace bulkhead
