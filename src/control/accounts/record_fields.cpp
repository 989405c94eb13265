#include "control/accounts/record_fields.h"

#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "control/accounts/registry.h"
#include "control/accounts/vocabulary.h"

namespace bulkhead::control::inline accounts {
namespace {

void add_text_field(RecordFields& fields, const char* key, std::string_view text) {
  if (!text.empty()) fields.push_back({key, format("'{}'", text)});
}

template <class Number>
void add_number_field(RecordFields& fields, const char* key, std::optional<Number> number) {
  if (number) fields.push_back({key, format("{}", *number)});
}

void add_limit_fields(RecordFields& fields, const std::vector<AccountLimit>& limits, bool of_qos) {
  using enum LimitKind;
  constexpr LimitKind kOrder[] = {kGrpTresMins,
                                  kGrpTresRunMins,
                                  kGrpTres,
                                  kGrpJobs,
                                  kGrpJobsAccrue,
                                  kGrpSubmit,
                                  kGrpWall,
                                  kMaxTresMins,
                                  kMaxTresRunMins,
                                  kMaxTresRunMinsPerAccount,
                                  kMaxTres,
                                  kMaxTresPerNode,
                                  kMaxTresPerAccount,
                                  kMaxTresPerUser,
                                  kMaxJobs,
                                  kMaxJobsPerAccount,
                                  kMaxJobsAccrue,
                                  kMaxJobsAccruePerAccount,
                                  kMaxSubmit,
                                  kMaxSubmitPerAccount,
                                  kMaxWall,
                                  kMinPriorityThreshold,
                                  kMinTres};
  for (const LimitKind kind : kOrder) {
    std::string value = format_limit(limits, kind);
    if (value.empty()) continue;
    if (is_duration(kind)) value = std::to_string(find_limit(limits, kind)->value);
    if (value.find_first_of(":#") != std::string::npos) value = format("'{}'", value);
    fields.push_back({name_of(kind, of_qos), std::move(value)});
  }
}

}  // namespace

RecordFields fields_of(const Account& account) {
  RecordFields fields = {{"Description", format("'{}'", account.description)},
                         {"Organization", format("'{}'", account.organization)}};
  if (account.users_coordinate) add_text_field(fields, "Flags", "UsersAreCoords");
  return fields;
}

RecordFields fields_of(const AccountUser& user, const std::string& cluster) {
  RecordFields fields;
  add_text_field(fields, "DefaultAccount", default_account_on(user, cluster));
  add_text_field(fields, "DefaultWCKey", user.default_wckey);
  if (user.authority != Authority::kUser)
    add_text_field(fields, "AdminLevel", format_authority(user.authority));
  add_text_field(fields, "Coordinator", join(user.coordinates, ","));
  add_text_field(fields, "WCKeys", join(user.wckeys, ","));
  return fields;
}

RecordFields fields_of(const Association& it) {
  RecordFields fields;
  add_text_field(fields, "Classification", it.classification);
  add_text_field(fields, "Comment", it.comment);
  add_text_field(fields, "DefaultQOS", it.default_qos);
  fields.push_back({"Fairshare", std::to_string(it.shares)});
  add_limit_fields(fields, it.limits, false);
  add_number_field(fields, "Priority", it.priority);
  add_text_field(fields, "QOS", join(it.qos, ","));
  return fields;
}

RecordFields fields_of(const Qos& qos) {
  RecordFields fields = {{"Description", format("'{}'", qos.description)}};
  add_text_field(fields, "Flags", format_qos_flags(qos.flags));
  if (qos.grace_seconds != 0) fields.push_back({"GraceTime", std::to_string(qos.grace_seconds)});
  add_limit_fields(fields, qos.limits, true);
  add_number_field(fields, "LimitFactor", qos.limit_factor);
  add_text_field(fields, "Preempt", join(qos.preempts, ","));
  if (qos.exempt_seconds)
    add_text_field(fields, "PreemptExemptTime", format_long_duration(*qos.exempt_seconds));
  if (qos.preempt_mode)
    fields.push_back({"PreemptMode", std::string(format_preempt_mode(qos.preempt_mode))});
  if (qos.priority != 0) fields.push_back({"Priority", std::to_string(qos.priority)});
  if (qos.usage_factor != 1) fields.push_back({"UsageFactor", format("{}", qos.usage_factor)});
  add_number_field(fields, "UsageThreshold", qos.usage_threshold);
  return fields;
}

}  // namespace bulkhead::control::inline accounts
