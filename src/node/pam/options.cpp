#include "node/pam/options.h"

#include "base/text.h"

namespace bulkhead::node::inline pam {
namespace {

Result<> read_action(std::string_view value, LoginAction& action) {
  if (value != "deny" && value != "ignore" && value != "allow")
    return fail("expected deny, ignore or allow");
  action = value == "deny"     ? LoginAction::kDeny
           : value == "ignore" ? LoginAction::kIgnore
                               : LoginAction::kAllow;
  return {};
}

Result<> read_among_several(std::string_view value, std::optional<LoginAction>& action) {
  action.reset();
  if (value == "newest" || read_action(value, action.emplace())) return {};
  return fail("expected newest, deny, ignore or allow");
}

Result<> read_choice(std::string_view value, std::string_view yes, std::string_view no,
                     bool& is_yes) {
  if (value != yes && value != no) return fail("expected {} or {}", yes, no);
  is_yes = value == yes;
  return {};
}

Result<> read_seconds(std::string_view value, std::chrono::seconds& span) {
  const auto count = parse_number<uint16_t>(value);
  if (!count) return fail("expected a number of seconds");
  span = std::chrono::seconds(*count);
  return {};
}

Result<> read_login_option(std::string_view name, std::string_view value, LoginOptions& options) {
  if (value.empty()) return fail("expected NAME=VALUE");
  if (name == "action_no_jobs") return read_action(value, options.without_job);
  if (name == "action_adopt_failure") return read_action(value, options.if_not_joined);
  if (name == "action_generic_failure") return read_action(value, options.on_failure);
  if (name == "action_unknown") return read_among_several(value, options.among_several);
  if (name == "join_container")
    return read_choice(value, "true", "false", options.joins_namespaces);
  if (name == "grace") return read_seconds(value, options.grace);
  if (name == "timeout") return read_seconds(value, options.timeout);
  if (name == "state") {
    options.state = value;
  } else if (name == "nodename") {
    options.node = value;
  } else if (name == "service") {
    options.service = value;
  } else if (name == "allow_groups") {
    for (const std::string_view group : split(value, ','))
      options.exempt_groups.emplace_back(group);
  } else if (name == "log_level" || name == "disable_x11") {
    options.without_effect.emplace_back(name);
  } else {
    return fail("there is no such option");
  }
  return {};
}

}  // namespace

Result<LoginOptions> parse_login_options(const std::vector<std::string_view>& words) {
  LoginOptions options;
  for (const std::string_view word : words) {
    const size_t sign = word.find('=');
    const std::string_view value = sign == word.npos ? "" : word.substr(sign + 1);
    if (const Result<> read = read_login_option(word.substr(0, sign), value, options); !read)
      return fail("{}: {}", word, read.error().message);
  }
  return options;
}

}  // namespace bulkhead::node::inline pam
