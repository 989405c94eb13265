#include "base/text.h"
#include "base/units.h"
#include "front/cli/accounts/manager.h"

namespace bulkhead::front::inline cli {
namespace {

std::string factor_text(std::optional<double> factor) {
  return factor ? format("{:.6f}", *factor) : "";
}

std::string limit_text(const ManagerRow& row, const control::LimitName& name) {
  if (row.qos == nullptr && row.association == nullptr) return "";
  const auto& limits = row.qos != nullptr ? row.qos->limits : row.association->limits;
  if (name.tres.empty()) return control::format_limit(limits, name.kind);
  const AccountLimit* limit = control::find_limit(limits, name.kind, name.tres);
  return limit != nullptr ? std::to_string(limit->value) : "";
}

std::string priority_text(const ManagerRow& row) {
  if (row.qos != nullptr) return std::to_string(row.qos->priority);
  if (row.association == nullptr || !row.association->priority) return "";
  return std::to_string(*row.association->priority);
}

std::string id_text(const ManagerRow& row) {
  if (row.qos != nullptr) return std::to_string(row.qos->id);
  return row.association != nullptr ? std::to_string(row.association->id) : "";
}

std::string flags_text(const ManagerRow& row) {
  if (row.qos != nullptr) return control::format_qos_flags(row.qos->flags);
  if (row.account == nullptr) return "";
  return row.account->users_coordinate ? "UsersAreCoords" : "None";
}

std::string user_text(const ManagerRow& row) {
  if (row.user != nullptr) return row.user->name;
  return row.association != nullptr ? row.association->user : "";
}

}  // namespace

// The expression is of `it`, a part of the row that may be missing.
#define BH_PART(part, ...)                   \
  [](const ManagerRow& row) -> std::string { \
    if (row.part == nullptr) return {};      \
    const auto& it = *row.part;              \
    return std::string(__VA_ARGS__);         \
  }

std::vector<SheetField<ManagerRow>> manager_fields(bool as_tree) {
  std::vector<SheetField<ManagerRow>> fields = {
      {"Ac|counts Acct", "Account", as_tree ? -20 : 10, BH_TEXT(r.account_name)},
      {"Ad|minLevel", "Admin", 9, BH_PART(user, control::format_authority(it.authority))},
      {"Cl|usters", "Cluster", 10, BH_TEXT(r.cluster)},
      {"Cla|ssification", "Class", 9, BH_PART(association, it.classification)},
      {"Com|ment", "Comment", 20, BH_PART(association, it.comment)},
      {"ControlH|ost", "ControlHost", 15, BH_TEXT(""), "there is no slurmdbd"},
      {"ControlP|ort", "ControlPort", 12, BH_TEXT("0"), "there is no slurmdbd"},
      {"Coo|rdinators", "Coord Accounts", 20, BH_TEXT(r.coordinators)},
      {"DefaultA|ccount DefA|cct", "Def Acct", 10, BH_TEXT(r.default_account)},
      {"DefaultQ|OS DefQ|OS", "Def QOS", 9, BH_PART(association, it.default_qos)},
      {"DefaultW|CKey", "Def WCKey", 10, BH_PART(user, it.default_wckey)},
      {"Des|cription", "Descr", 20,
       BH_TEXT(r.qos != nullptr       ? r.qos->description
               : r.account != nullptr ? r.account->description
                                      : "")},
      {"Fa|irshare Sh|ares", "Share", 9, BH_PART(association, control::format_shares(it.shares))},
      {"Fl|ags", "Flags", 40, flags_text},
      {"Gra|ceTime", "GraceTime", 10, BH_PART(qos, format_long_duration(it.grace_seconds))},
      {"ID", "ID", 6, id_text},
      {"Lim|itFactor", "LimitFactor", 11, BH_PART(qos, factor_text(it.limit_factor))},
      {"Lin|eage", "Lineage", -20, BH_TEXT(r.lineage)},
      {"N|ame", "Name", 10,
       BH_TEXT(r.qos != nullptr    ? r.qos->name
               : r.user != nullptr ? r.user->name
                                   : r.account_name)},
      {"O|rganization", "Org", 20, BH_PART(account, it.organization)},
      {"ParentI|D", "ParentID", 8, BH_TEXT(r.parent_id)},
      {"Parent|Name", "ParentName", 10, BH_TEXT(r.parent)},
      {"Part|ition", "Partition", 10, BH_PART(association, it.partition)},
      {"Pre|empt", "Preempt", 10, BH_PART(qos, join(it.preempts, ","))},
      {"PreemptE|xemptTime", "PreemptExemptTime", 19,
       BH_PART(qos, it.exempt_seconds ? format_long_duration(*it.exempt_seconds) : "")},
      {"PreemptM|ode", "PreemptMode", 11,
       BH_PART(qos, control::format_preempt_mode(it.preempt_mode))},
      {"Pri|ority", "Priority", 10, priority_text},
      {"Q|osLevel", "QOS", 20, BH_TEXT(r.qos_list)},
      {"RPC", "RPC", 5, BH_TEXT(""), "there is no slurmdbd"},
      {"UsageF|actor", "UsageFactor", 11, BH_PART(qos, factor_text(it.usage_factor))},
      {"UsageT|hreshold", "UsageThres", 10, BH_PART(qos, factor_text(it.usage_threshold))},
      {"U|sers", "User", 10, user_text},
      {"W|CKeys", "WCKey", 10, BH_TEXT(r.wckey)},
  };
  for (const control::LimitName& name : control::limit_names()) {
    fields.push_back({name.spellings, name.header, name.width,
                      [&name](const ManagerRow& row) { return limit_text(row, name); }});
  }
  return fields;
}

}  // namespace bulkhead::front::inline cli
