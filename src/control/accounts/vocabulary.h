// sacctmgr's words: the names of limits, flags and settings, and how their values are written.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/account_limits.h"
#include "model/lists.h"

namespace bulkhead::control::inline accounts {

inline constexpr const char* kRootAccount = "root";
inline constexpr const char* kNormalQos = "normal";

// `spellings` is such as "Acc|ounts Acct": any of the words in any case, which may be cut short
// down to its bar.
bool spells(std::string_view typed, std::string_view spellings);
// The first of the spellings, whole.
std::string full_spelling(std::string_view spellings);
// The items between commas, trimmed, less the empty ones.
std::vector<std::string> list_items(std::string_view text);
// Takes the terms with such a key out, and gives the items of their values.
std::vector<std::string> take_items(std::vector<AccountTerm>& terms, std::string_view spellings);

struct LimitName {
  LimitKind kind{};
  std::string_view spellings;  // the first is the one that a dump has
  std::string_view header;
  int width = 0;
  std::string_view tres;  // of an older name, which stands for one TRES
};

// Each kind's own name comes before its others.
std::span<const LimitName> limit_names();
const LimitName* find_limit_name(std::string_view typed);
// With `of_qos`, "MaxJobsPerUser" for kMaxJobs.
std::string name_of(LimitKind kind, bool of_qos);

bool counts_tres(LimitKind kind);
bool is_duration(LimitKind kind);
// It bounds everything below an association together. The other kinds are inherited.
bool is_group_limit(LimitKind kind);
bool is_for_qos_only(LimitKind kind);
// It bounds the nodes of several jobs together, of which one that they share counts once.
bool counts_shared_nodes(const AccountLimit& limit);

const AccountLimit* find_limit(const std::vector<AccountLimit>& limits, LimitKind kind,
                               std::string_view tres = "");
// "5", "1-00:00:00" or "cpu=4,mem=2G". Empty if there is no such limit.
std::string format_limit(const std::vector<AccountLimit>& limits, LimitKind kind);
// Applies "MaxTRES=cpu=4,node=-1", in which -1 clears. `limits` stays in order of kind and TRES.
Result<> set_limit(std::vector<AccountLimit>& limits, const LimitName& name,
                   const AccountTerm& term);

// "DenyOnLimit,NoDecay"
std::string format_qos_flags(uint32_t flags);
Result<uint32_t> parse_qos_flags(std::string_view text);
// In lower case.
std::string_view format_preempt_mode(std::optional<PreemptMode> mode);
std::string_view format_authority(Authority authority);
Result<Authority> parse_authority(std::string_view text);
// A number, or "parent".
std::string format_shares(uint32_t shares);

// The names of what a setting asks for that is stored, but changes nothing in Bulkhead.
std::vector<std::string> inert_parts_of(const AccountTerm& term);

}  // namespace bulkhead::control::inline accounts
