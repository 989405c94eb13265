// The words after pam_bulkhead.so, with pam_slurm_adopt's names where it has them.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace bulkhead::node::inline pam {

enum class LoginAction : uint8_t { kDeny, kIgnore, kAllow };

struct LoginOptions {
  std::string state = "/var/lib/bulkhead";
  std::string node;  // empty: any of this host's
  std::string service = "sshd";
  std::vector<std::string> exempt_groups;
  LoginAction without_job = LoginAction::kDeny;
  LoginAction if_not_joined = LoginAction::kDeny;
  LoginAction on_failure = LoginAction::kDeny;
  std::optional<LoginAction> among_several;  // none: the login joins the newest job
  bool joins_namespaces = true;
  std::chrono::seconds grace{2};  // for a job that is on its way here
  std::chrono::seconds timeout{20};
  std::vector<std::string> without_effect;
};

Result<LoginOptions> parse_login_options(const std::vector<std::string_view>& words);

}  // namespace bulkhead::node::inline pam
