#include "control/accounts/settings.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "control/accounts/vocabulary.h"
#include "model/lists.h"

namespace bulkhead::control::inline accounts {
namespace {

constexpr size_t kLongestAccountName = 255;
constexpr size_t kLongestAccountText = 4096;

bool clears(const AccountTerm& term) { return term.value == "-1" || term.value.empty(); }

Failure invalid_value(const AccountTerm& term) {
  return fail("Invalid value for {} ({})", term.key, term.value);
}

Result<> require_plain(const AccountTerm& term) {
  if (term.sign == 0) return {};
  return fail("{} takes =, and not {}=", term.key, static_cast<char>(term.sign));
}

// A dump puts text between apostrophes, and has no way to write one.
Result<std::string> read_text(const AccountTerm& term) {
  BH_TRY(require_plain(term));
  if (term.value.size() > kLongestAccountText || term.value != printable(term.value))
    return fail("{} must be one line of at most {} bytes", term.key, kLongestAccountText);
  std::string text = term.value;
  std::ranges::replace(text, '\'', '`');
  return text;
}

Result<std::string> read_lower_text(const AccountTerm& term) {
  return read_text(term).map(to_lower);
}

Result<std::optional<uint32_t>> read_count(const AccountTerm& term) {
  BH_TRY(require_plain(term));
  if (clears(term)) return std::nullopt;
  const auto count = parse_number<uint32_t>(term.value);
  if (!count) return invalid_value(term);
  return count;
}

Result<std::optional<double>> read_factor(const AccountTerm& term) {
  BH_TRY(require_plain(term));
  const auto factor = parse_number<double>(term.value);
  if (clears(term) || factor == -1) return std::nullopt;
  if (!factor || std::isnan(*factor) || *factor < 0 || *factor > 1e9) return invalid_value(term);
  return factor;
}

// As a time limit is written, but kept to the second.
Result<std::optional<uint32_t>> read_seconds(const AccountTerm& term) {
  BH_TRY(require_plain(term));
  if (clears(term) || parse_minutes(term.value) == kInfiniteMinutes) return std::nullopt;
  const auto seconds = parse_seconds(term.value);
  if (!seconds) return invalid_value(term);
  return seconds;
}

Result<> require_qos(const std::string& name, const Registry& registry) {
  if (registry.qos.contains(name)) return {};
  Names known;
  for (const auto& [other, qos] : registry.qos) known.push_back(other);
  return fail("You gave a bad qos '{}'. Valid QOS's are {}", name, join(known, ","));
}

// Each with its sign, which may be written before the name or before the "=".
Result<std::vector<std::pair<char, std::string>>> read_qos_list(const AccountTerm& term,
                                                                const Registry& registry) {
  std::vector<std::pair<char, std::string>> items;
  for (const std::string& item : list_items(clears(term) ? "" : to_lower(term.value))) {
    const bool is_signed = item.find_first_of("+-") == 0;
    items.emplace_back(is_signed ? item[0] : static_cast<char>(term.sign), item.substr(is_signed));
    BH_TRY(require_qos(items.back().second, registry));
  }
  return items;
}

Result<> set_qos_list(Association& association, const AccountTerm& term, const Registry& registry) {
  BH_LET(const auto items, read_qos_list(term, registry));
  Names& list = association.qos;
  const bool replaces =
      std::ranges::any_of(items, [](const auto& item) { return item.first == 0; });
  if (replaces || (items.empty() && term.sign == 0)) list.clear();
  const Association* parent = registry.parent_of(association);
  const bool is_plain =
      replaces || is_top(association) || (!list.empty() && list[0].find_first_of("+-") != 0);
  for (const auto& [sign, name] : items) {
    for (const char* prefix : {"", "+", "-"}) std::erase(list, prefix + name);
    if (!is_plain) list.push_back(sign + name);
    if (is_plain && sign != '-') list.push_back(name);
  }
  // An empty list would inherit, and so give back what has just been taken away.
  if (is_plain && list.empty() && !items.empty() && parent != nullptr) {
    for (const std::string& name : registry.in_force(*parent).qos) list.push_back("-" + name);
  }
  sort_without_repeats(list);
  return {};
}

Result<> set_preempts(Qos& qos, const AccountTerm& term, const Registry& registry) {
  BH_LET(const auto items, read_qos_list(term, registry));
  if (term.sign == 0 && (items.empty() || items[0].first == 0)) qos.preempts.clear();
  for (const auto& [sign, name] : items) {
    std::erase(qos.preempts, name);
    if (sign != '-') qos.preempts.push_back(name);
  }
  sort_without_repeats(qos.preempts);
  Names reached = qos.preempts;
  for (size_t i = 0; i < reached.size(); ++i) {
    if (reached[i] == qos.name)
      return fail("QOS Preemption loop detected: {} would come to preempt itself", qos.name);
    for (const std::string& name : registry.qos.at(reached[i]).preempts) {
      if (!holds(reached, name)) reached.push_back(name);
    }
  }
  return {};
}

Result<std::optional<PreemptMode>> read_preempt_mode(const AccountTerm& term) {
  BH_TRY(require_plain(term));
  Names modes = list_items(to_lower(term.value));
  // Slurm needs gang scheduling in order to suspend, so a dump has the two together.
  if (holds(modes, "suspend")) std::erase(modes, "gang");
  if (clears(term) || modes == Names{"cluster"} || modes == Names{"off"}) return std::nullopt;
  for (const auto mode : {PreemptMode::kCancel, PreemptMode::kRequeue, PreemptMode::kSuspend}) {
    if (modes.size() == 1 && modes[0] == format_preempt_mode(mode)) return mode;
  }
  return fail("PreemptMode={} is not supported: use cluster, cancel, requeue or suspend",
              term.value);
}

Result<std::string> read_classification(const AccountTerm& term) {
  BH_TRY(require_plain(term));
  if (clears(term) || spells(term.value, "None")) return "";
  for (const char* spellings : {"Capab|ility", "Capac|ity", "Capap|acity"}) {
    if (spells(term.value, spellings)) return full_spelling(spellings);
  }
  return invalid_value(term);
}

}  // namespace

Result<> check_name(std::string_view kind, const std::string& name) {
  if (!name.empty() && name.size() <= kLongestAccountName && name == printable(name) &&
      name == trim(name) && name.find_first_of(",|'\"=") == std::string::npos &&
      name.find_first_of("+-") != 0) {
    return {};
  }
  return fail(
      "Invalid {} name '{}': it must have 1 to {} characters, none of , | ' \" = and no "
      "sign first",
      kind, name.substr(0, kLongestAccountName), kLongestAccountName);
}

Result<std::optional<std::string>> take_default_account(Terms& terms) {
  std::optional<std::string> account;
  for (AccountTerm& term : std::exchange(terms, {})) {
    if (spells(term.key, "DefaultA|ccount DefA|cct")) {
      BH_LET(account, read_lower_text(term));
    } else {
      terms.push_back(std::move(term));
    }
  }
  return account;
}

Result<bool> apply_setting(Account& account, const AccountTerm& term) {
  if (spells(term.key, "Des|cription")) {
    BH_LET(account.description, read_lower_text(term));
  } else if (spells(term.key, "O|rganization")) {
    BH_LET(account.organization, read_lower_text(term));
  } else if (spells(term.key, "Fl|ags")) {
    BH_TRY(require_plain(term));
    account.users_coordinate = spells(term.value, "UsersAreCoords");
    if (!account.users_coordinate && !spells(term.value, "NoUsersAreCoords"))
      return invalid_value(term);
  } else {
    return false;
  }
  return true;
}

Result<bool> apply_setting(AccountUser& user, const AccountTerm& term) {
  if (spells(term.key, "Ad|minLevel")) {
    BH_TRY(require_plain(term));
    BH_LET(user.authority, parse_authority(term.value));
  } else if (spells(term.key, "DefaultW|CKey")) {
    BH_LET(user.default_wckey, read_lower_text(term));
    if (user.default_wckey.empty()) return true;
    BH_TRY(check_name("wckey", user.default_wckey));
    user.wckeys.push_back(user.default_wckey);
  } else if (spells(term.key, "WC|Keys")) {
    for (const std::string& key : list_items(to_lower(term.value))) {
      BH_TRY(check_name("wckey", key));
      std::erase(user.wckeys, key);
      if (term.sign != '-') user.wckeys.push_back(key);
    }
    if (!holds(user.wckeys, user.default_wckey)) {
      user.default_wckey = user.wckeys.empty() ? "" : user.wckeys[0];
    }
  } else {
    return false;
  }
  sort_without_repeats(user.wckeys);
  return true;
}

Result<bool> apply_setting(Association& association, const AccountTerm& term,
                           const Registry& registry) {
  if (const LimitName* name = find_limit_name(term.key)) {
    if (is_for_qos_only(name->kind)) return false;
    BH_TRY(set_limit(association.limits, *name, term));
  } else if (spells(term.key, "F|airshare Sh|ares")) {
    const bool defers = spells(term.value, "parent");
    BH_LET(const auto shares, defers ? std::optional(kParentShares) : read_count(term));
    association.shares = shares.value_or(1);
  } else if (spells(term.key, "Pri|ority")) {
    BH_LET(association.priority, read_count(term));
  } else if (spells(term.key, "Q|osLevel")) {
    BH_TRY(set_qos_list(association, term, registry));
  } else if (spells(term.key, "DefaultQ|OS DefQ|OS")) {
    BH_TRY(require_plain(term));
    association.default_qos = clears(term) ? "" : to_lower(term.value);
    if (!clears(term)) BH_TRY(require_qos(association.default_qos, registry));
  } else if (spells(term.key, "Cla|ssification") && is_top(association)) {
    BH_LET(association.classification, read_classification(term));
  } else if (spells(term.key, "Com|ment")) {
    BH_LET(association.comment, read_text(term));
  } else {
    return false;
  }
  return true;
}

Result<bool> apply_setting(Qos& qos, const AccountTerm& term, const Registry& registry) {
  if (const LimitName* name = find_limit_name(term.key)) {
    BH_TRY(set_limit(qos.limits, *name, term));
  } else if (spells(term.key, "Des|cription")) {
    // That of "normal" has capitals, which loading a dump should not count as a change.
    if (term.sign == 0 && term.value == qos.description) return true;
    BH_LET(qos.description, read_lower_text(term));
  } else if (spells(term.key, "Pri|ority")) {
    BH_LET(const auto priority, read_count(term));
    qos.priority = priority.value_or(0);
  } else if (spells(term.key, "Fl|ags")) {
    BH_LET(const uint32_t flags, parse_qos_flags(term.value));
    qos.flags = term.sign == '-'   ? qos.flags & ~flags
                : term.sign == '+' ? qos.flags | flags
                                   : flags;
  } else if (spells(term.key, "Gra|ceTime")) {
    const bool is_clock = term.value.find(':') != std::string::npos;
    BH_LET(const auto seconds, is_clock ? read_seconds(term) : read_count(term));
    qos.grace_seconds = seconds.value_or(0);
  } else if (spells(term.key, "Pre|empt")) {
    BH_TRY(set_preempts(qos, term, registry));
  } else if (spells(term.key, "PreemptM|ode")) {
    BH_LET(qos.preempt_mode, read_preempt_mode(term));
  } else if (spells(term.key, "PreemptE|xemptTime")) {
    BH_LET(qos.exempt_seconds, read_seconds(term));
  } else if (spells(term.key, "UsageF|actor")) {
    BH_LET(const auto factor, read_factor(term));
    qos.usage_factor = factor.value_or(1);
  } else if (spells(term.key, "UsageT|hreshold")) {
    BH_LET(qos.usage_threshold, read_factor(term));
  } else if (spells(term.key, "Lim|itFactor")) {
    BH_LET(qos.limit_factor, read_factor(term));
  } else {
    return false;
  }
  return true;
}

}  // namespace bulkhead::control::inline accounts
