#include "control/accounts/vocabulary.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/text.h"
#include "base/units.h"

namespace bulkhead::control::inline accounts {
namespace {

using enum LimitKind;

// All spellings of one name share this many letters, and need them.
constexpr size_t kLimitStem = 4;

// Where two names begin alike, the shorter comes first.
constexpr LimitName kLimitNames[] = {
    {kGrpJobs, "GrpJ|obs", "GrpJobs", 7},
    {kGrpJobsAccrue, "GrpJobsA|ccrue", "GrpJobsAccrue", 13},
    {kGrpSubmit, "GrpS|ubmitJobs", "GrpSubmit", 9},
    {kGrpTres, "GrpTRES", "GrpTRES", 13},
    {kGrpTresMins, "GrpTRESM|ins", "GrpTRESMins", 13},
    {kGrpTresRunMins, "GrpTRESR|unMins", "GrpTRESRunMins", 13},
    {kGrpWall, "GrpW|all", "GrpWall", 11},
    {kMaxJobs, "MaxJ|obs", "MaxJobs", 7},
    {kMaxJobs, "MaxJobsP|erUser MaxJobsPU", "MaxJobsPU", 9},
    {kMaxJobsPerAccount, "MaxJobsPerA|ccount MaxJobsPerAcct MaxJobsPA", "MaxJobsPA", 9},
    {kMaxJobsAccrue, "MaxJobsA|ccrue", "MaxJobsAccrue", 13},
    {kMaxJobsAccrue, "MaxJobsAccruePerU|ser MaxJobsAccruePU", "MaxJobsAccruePU", 15},
    {kMaxJobsAccruePerAccount, "MaxJobsAccruePerA|ccount MaxJobsAccruePA", "MaxJobsAccruePA", 15},
    {kMaxSubmit, "MaxS|ubmitJobs", "MaxSubmit", 9},
    {kMaxSubmit, "MaxSubmitJobsP|erUser MaxSubmitJobsPU MaxSubmitPU", "MaxSubmitPU", 11},
    {kMaxSubmitPerAccount,
     "MaxSubmitJobsPerA|ccount MaxSubmitJobsPerAcct MaxSubmitJobsPA MaxSubmitPA", "MaxSubmitPA",
     11},
    {kMaxTres, "MaxTRES|PerJob MaxTRESPJ", "MaxTRES", 13},
    {kMaxTresMins, "MaxTRESM|insPerJob MaxTRESMinsPJ", "MaxTRESMins", 13},
    {kMaxTresPerNode, "MaxTRESPerN|ode MaxTRESPN", "MaxTRESPerNode", 14},
    {kMaxTresPerUser, "MaxTRESPerU|ser MaxTRESPU", "MaxTRESPU", 13},
    {kMaxTresPerAccount, "MaxTRESPerA|ccount MaxTRESPerAcct MaxTRESPA", "MaxTRESPA", 13},
    {kMaxTresRunMins, "MaxTRESR|unMins", "MaxTRESRunMinsPU", 15},
    {kMaxTresRunMins, "MaxTRESRunMinsPerU|ser MaxTRESRunMinsPU", "MaxTRESRunMinsPU", 15},
    {kMaxTresRunMinsPerAccount, "MaxTRESRunMinsPerA|ccount MaxTRESRunMinsPA", "MaxTRESRunMinsPA",
     15},
    {kMaxWall, "MaxW|allDurationPerJob", "MaxWall", 11},
    {kMinPriorityThreshold, "MinPrioT|hreshold", "MinPrioThres", 12},
    {kMinTres, "MinT|RESPerJob", "MinTRES", 13},
    {kGrpTres, "GrpCPU|s", "GrpCPUs", 8, "cpu"},
    {kGrpTres, "GrpM|emory", "GrpMem", 7, "mem"},
    {kGrpTres, "GrpN|odes", "GrpNodes", 8, "node"},
    {kGrpTresMins, "GrpCPUM|ins", "GrpCPUMins", 11, "cpu"},
    {kGrpTresRunMins, "GrpCPUR|unMins", "GrpCPURunMins", 13, "cpu"},
    {kMaxTres, "MaxCPU|sPerJob", "MaxCPUs", 8, "cpu"},
    {kMaxTres, "MaxN|odesPerJob", "MaxNodes", 8, "node"},
    {kMaxTresMins, "MaxCPUM|insPerJob", "MaxCPUMins", 11, "cpu"},
    {kMaxTresPerUser, "MaxCPUsPerU|ser MaxCPUsPU", "MaxCPUsPU", 9, "cpu"},
    {kMaxTresPerUser, "MaxNodesPerU|ser MaxNodesPU", "MaxNodesPU", 10, "node"},
    {kMinTres, "MinC|PUsPerJob", "MinCPUs", 8, "cpu"},
};

// By bit.
constexpr std::string_view kFlagNames[] = {
    "Deny|OnLimit",       "Enforce|UsageThreshold", "NoR|eserve",          "PartitionMa|xNodes",
    "PartitionMi|nNodes", "Over|PartQOS",           "PartitionT|imeLimit", "Req|uiresReservation",
    "NoD|ecay",           "Usage|FactorSafe"};

bool is_allocated_tres(std::string_view name) {
  return name == "cpu" || name == "mem" || name == "node" || name == "billing" ||
         name.starts_with("gres/") || name.starts_with("license/");
}

bool is_tres(std::string_view name) {
  if (name.ends_with('/') || name != printable(name)) return false;
  if (name.find_first_of("'\" |") != std::string_view::npos) return false;
  return is_allocated_tres(name) || name == "energy" || name == "vmem" || name == "pages" ||
         name.starts_with("fs/") || name.starts_with("bb/") || name.starts_with("ic/");
}

std::optional<uint64_t> parse_amount(std::string_view text, std::string_view tres) {
  if (tres == "mem" || tres == "vmem") {
    // Megabyte-minutes can be far more than any memory.
    const auto plain = parse_number<uint64_t>(text.substr(0, text.size() - text.ends_with('M')));
    return plain ? plain : parse_megabytes(text);
  }
  return parse_scaled(text, UINT64_MAX);
}

Result<> set_one(std::vector<AccountLimit>& limits, AccountLimit limit, std::string_view text,
                 const AccountTerm& term) {
  const AccountLimit* old = find_limit(limits, limit.kind, limit.tres);
  const uint64_t before = old != nullptr ? old->value : 0;
  if (old != nullptr) limits.erase(limits.begin() + (old - limits.data()));
  if (text == "-1" || spells(text, "unlimited infinite")) return {};
  const std::optional<uint64_t> value = is_duration(limit.kind)
                                            ? std::optional<uint64_t>(parse_minutes(text))
                                            : parse_amount(text, limit.tres);
  if (!value || *value > INT64_MAX) return fail("Invalid value for {} ({})", term.key, term.value);
  limit.value = *value;
  if (term.sign == '+') limit.value = std::min<uint64_t>(before + *value, INT64_MAX);
  if (term.sign == '-') limit.value = before - std::min(before, *value);
  const auto later = std::ranges::find_if(limits, [&](const AccountLimit& other) {
    return std::tie(other.kind, other.tres) > std::tie(limit.kind, limit.tres);
  });
  limits.insert(later, std::move(limit));
  return {};
}

}  // namespace

bool spells(std::string_view typed, std::string_view spellings) {
  while (!spellings.empty()) {
    const std::string_view word = spellings.substr(0, spellings.find(' '));
    spellings.remove_prefix(std::min(spellings.size(), word.size() + 1));
    const std::string_view stem = word.substr(0, word.find('|'));
    const std::string_view rest = word.substr(std::min(word.size(), stem.size() + 1));
    if (equals_ignoring_case(typed.substr(0, stem.size()), stem) &&
        equals_ignoring_case(typed.substr(stem.size()),
                             rest.substr(0, typed.size() - stem.size()))) {
      return true;
    }
  }
  return false;
}

std::string full_spelling(std::string_view spellings) {
  std::string word(spellings.substr(0, spellings.find(' ')));
  std::erase(word, '|');
  return word;
}

std::vector<std::string> list_items(std::string_view text) {
  std::vector<std::string> items;
  for (const std::string_view item : split(text, ',')) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  return items;
}

std::vector<std::string> take_items(std::vector<AccountTerm>& terms, std::string_view spellings) {
  std::vector<std::string> items;
  std::erase_if(terms, [&](const AccountTerm& term) {
    if (term.sign != 0 || !spells(term.key, spellings)) return false;
    for (std::string& item : list_items(term.value)) items.push_back(std::move(item));
    return true;
  });
  return items;
}

std::span<const LimitName> limit_names() { return kLimitNames; }

const LimitName* find_limit_name(std::string_view typed) {
  const std::string_view stem = typed.substr(0, kLimitStem);
  for (const LimitName& name : kLimitNames) {
    if (equals_ignoring_case(stem, name.spellings.substr(0, kLimitStem)) &&
        spells(typed, name.spellings))
      return &name;
  }
  return nullptr;
}

std::string name_of(LimitKind kind, bool of_qos) {
  std::string_view spellings;
  for (const LimitName& name : kLimitNames) {
    if (name.kind == kind && name.tres.empty() && (of_qos || spellings.empty())) {
      spellings = name.spellings;
    }
  }
  return full_spelling(spellings);
}

bool counts_tres(LimitKind kind) {
  return kind == kGrpTresMins || kind == kGrpTres || kind == kGrpTresRunMins ||
         kind == kMaxTresMins || kind == kMaxTres || kind == kMaxTresPerNode || kind == kMinTres ||
         kind == kMaxTresPerAccount || kind == kMaxTresPerUser ||
         kind == kMaxTresRunMinsPerAccount || kind == kMaxTresRunMins;
}

bool is_duration(LimitKind kind) { return kind == kGrpWall || kind == kMaxWall; }

bool is_group_limit(LimitKind kind) {
  return kind == kGrpJobs || kind == kGrpWall || kind == kGrpSubmit || kind == kGrpJobsAccrue ||
         kind == kGrpTresMins || kind == kGrpTres || kind == kGrpTresRunMins;
}

bool is_for_qos_only(LimitKind kind) {
  return kind == kMaxJobsPerAccount || kind == kMaxSubmitPerAccount || kind == kMinTres ||
         kind == kMaxTresPerAccount || kind == kMaxTresPerUser ||
         kind == kMaxTresRunMinsPerAccount || kind == kMaxJobsAccruePerAccount;
}

bool counts_shared_nodes(const AccountLimit& limit) {
  return (limit.kind == kGrpTres || limit.kind == kMaxTresPerAccount ||
          limit.kind == kMaxTresPerUser) &&
         limit.tres == "node";
}

const AccountLimit* find_limit(const std::vector<AccountLimit>& limits, LimitKind kind,
                               std::string_view tres) {
  for (const AccountLimit& limit : limits) {
    if (limit.kind == kind && limit.tres == tres) return &limit;
  }
  return nullptr;
}

std::string format_limit(const std::vector<AccountLimit>& limits, LimitKind kind) {
  std::vector<std::string> parts;
  for (const AccountLimit& limit : limits) {
    if (limit.kind != kind) continue;
    if (is_duration(kind)) return format_long_duration(static_cast<int64_t>(limit.value) * 60);
    if (limit.tres.empty()) return std::to_string(limit.value);
    const bool is_size = limit.tres == "mem" && limit.value != 0;
    parts.push_back(limit.tres + "=" +
                    (is_size ? format_megabytes(limit.value) : std::to_string(limit.value)));
  }
  return join(parts, ",");
}

Result<> set_limit(std::vector<AccountLimit>& limits, const LimitName& name,
                   const AccountTerm& term) {
  if (!counts_tres(name.kind) || !name.tres.empty())
    return set_one(limits, {name.kind, std::string(name.tres)}, term.value, term);
  if (term.value.empty() || term.value == "-1") {
    std::erase_if(limits, [&](const AccountLimit& limit) { return limit.kind == name.kind; });
    return {};
  }
  for (const std::string& item : list_items(term.value)) {
    const size_t equals = item.find('=');
    if (equals == std::string::npos)
      return fail("Invalid value for {} ({}): write it as cpu=4,mem=2G", term.key, term.value);
    const std::string tres = to_lower(item.substr(0, equals));
    if (!is_tres(tres)) return fail("no TRES known by type {}", tres);
    BH_TRY(set_one(limits, {name.kind, tres}, std::string_view(item).substr(equals + 1), term));
  }
  return {};
}

std::string format_qos_flags(uint32_t flags) {
  std::vector<std::string> names;
  for (size_t bit = 0; bit < std::size(kFlagNames); ++bit) {
    if ((flags >> bit & 1) != 0) names.push_back(full_spelling(kFlagNames[bit]));
  }
  return join(names, ",");
}

Result<uint32_t> parse_qos_flags(std::string_view text) {
  uint32_t flags = 0;
  for (const std::string& item : list_items(text == "-1" ? "" : text)) {
    const auto* name =
        std::ranges::find_if(kFlagNames, [&](auto flag) { return spells(item, flag); });
    if (name == std::end(kFlagNames))
      return fail("The QOS flag {} is not supported: use {}", item, format_qos_flags(UINT32_MAX));
    flags |= 1U << (name - std::begin(kFlagNames));
  }
  return flags;
}

std::string_view format_preempt_mode(std::optional<PreemptMode> mode) {
  if (!mode) return "cluster";
  if (mode == PreemptMode::kCancel) return "cancel";
  if (mode == PreemptMode::kRequeue) return "requeue";
  return mode == PreemptMode::kSuspend ? "suspend" : "off";
}

std::string_view format_authority(Authority authority) {
  if (authority == Authority::kAdministrator) return "Administrator";
  return authority == Authority::kOperator ? "Operator" : "None";
}

Result<Authority> parse_authority(std::string_view text) {
  if (spells(text, "N|one")) return Authority::kUser;
  if (spells(text, "O|perator")) return Authority::kOperator;
  if (spells(text, "A|dministrator S|uperUser")) return Authority::kAdministrator;
  return fail("Invalid AdminLevel ({}): use None, Operator or Administrator", text);
}

std::string format_shares(uint32_t shares) {
  return shares == kParentShares ? "parent" : std::to_string(shares);
}

std::vector<std::string> inert_parts_of(const AccountTerm& term) {
  constexpr std::array kInert = {kGrpJobsAccrue, kMaxJobsAccrue, kMaxJobsAccruePerAccount,
                                 kMinPriorityThreshold};
  std::vector<std::string> parts;
  if (const LimitName* name = find_limit_name(term.key)) {
    std::vector<AccountLimit> limits;
    if (!set_limit(limits, *name, term)) return parts;
    for (const AccountLimit& limit : limits) {
      if (holds(kInert, limit.kind)) parts.push_back(full_spelling(name->spellings));
      if (!limit.tres.empty() && !is_allocated_tres(limit.tres)) {
        parts.push_back("a limit on " + limit.tres);
      }
    }
  } else if (spells(term.key, "Fl|ags") && term.sign != '-') {
    const uint32_t flags = parse_qos_flags(term.value).value_or(0);
    parts = list_items(format_qos_flags(flags & (kPartitionMaxNodes | kPartitionMinNodes)));
  }
  return parts;
}

}  // namespace bulkhead::control::inline accounts
