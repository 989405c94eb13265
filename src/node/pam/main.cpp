// pam_bulkhead.so: lets a user in only with a job on this node, and puts the login into that job.
// The account stack refuses early and with a reason. The session stack has the last word, since
// pam_systemd moves the login, and sshd may run the other in a passing child. Only it takes on the
// job's namespaces and variables, in which the modules between the two must not work as root.
#include <pwd.h>
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <security/pam_modutil.h>
#include <syslog.h>

#include <algorithm>
#include <cstdint>

#include "base/text.h"
#include "node/pam/adoption.h"

namespace bulkhead::node::inline pam {
namespace {

enum class Stack : uint8_t { kAccount, kSession };

std::string pam_text(pam_handle_t* pam, int item) {
  const void* value = nullptr;
  const bool is_set = pam_get_item(pam, item, &value) == PAM_SUCCESS && value != nullptr;
  return is_set ? static_cast<const char*>(value) : "";
}

LoginAction action_for(Adoption::Kind kind, const LoginOptions& options) {
  if (kind == Adoption::Kind::kNoJob) return options.without_job;
  if (kind == Adoption::Kind::kNotJoined) return options.if_not_joined;
  if (kind == Adoption::Kind::kFailure) return options.on_failure;
  return options.among_several.value_or(LoginAction::kDeny);
}

int decide(pam_handle_t* pam, int flags, const std::vector<std::string_view>& words, Stack stack) {
  const std::string name = pam_text(pam, PAM_USER);
  const passwd* user = pam_modutil_getpwnam(pam, name.c_str());
  if (user == nullptr) return PAM_USER_UNKNOWN;
  // First, so that no mistake in the options can lock the administrator out.
  if (user->pw_uid == 0) return PAM_SUCCESS;
  Result<LoginOptions> options = parse_login_options(words);
  if (!options) {
    pam_syslog(pam, LOG_ERR, "%s", options.error().message.c_str());
    return PAM_SERVICE_ERR;
  }
  for (const std::string& option : options->without_effect)
    pam_syslog(pam, LOG_NOTICE, "%s is not supported, and has no effect", option.c_str());
  if (options->service != "*" && options->service != pam_text(pam, PAM_SERVICE)) return PAM_IGNORE;
  const auto is_member = [&](const std::string& group) {
    return pam_modutil_user_in_group_nam_nam(pam, name.c_str(), group.c_str()) != 0;
  };
  if (std::ranges::any_of(options->exempt_groups, is_member)) return PAM_SUCCESS;

  if (stack == Stack::kAccount) options->joins_namespaces = false;
  const char* joined = pam_getenv(pam, "SLURM_JOB_ID");
  const Adoption adoption = adopt_login(*options, user->pw_uid, joined != nullptr ? joined : "");
  if (adoption.kind == Adoption::Kind::kJoined) {
    for (const std::string& entry : adoption.variables) {
      if (stack == Stack::kSession || entry.starts_with("SLURM_JOB_ID="))
        pam_putenv(pam, entry.c_str());
    }
    pam_syslog(pam, LOG_INFO, "%s joins %s", printable(name).c_str(), adoption.detail.c_str());
    return PAM_SUCCESS;
  }
  const LoginAction action = action_for(adoption.kind, *options);
  pam_syslog(pam, LOG_NOTICE, "%s is %s: %s", printable(name).c_str(),
             action == LoginAction::kDeny ? "refused" : "in no job", adoption.detail.c_str());
  if (action != LoginAction::kDeny) return action == LoginAction::kAllow ? PAM_SUCCESS : PAM_IGNORE;
  if ((static_cast<unsigned>(flags) & PAM_SILENT) == 0)
    pam_error(pam, "Access denied: %s.", adoption.detail.c_str());
  return stack == Stack::kAccount ? PAM_PERM_DENIED : PAM_SESSION_ERR;
}

int guarded(pam_handle_t* pam, int flags, int argc, const char** argv, Stack stack) noexcept {
  try {
    return decide(pam, flags, {argv, argv + argc}, stack);
  } catch (...) {
    return PAM_SYSTEM_ERR;
  }
}

}  // namespace
}  // namespace bulkhead::node::inline pam

extern "C" {

int pam_sm_acct_mgmt(pam_handle_t* pamh, int flags, int argc, const char** argv) {
  return bulkhead::node::guarded(pamh, flags, argc, argv, bulkhead::node::Stack::kAccount);
}

int pam_sm_open_session(pam_handle_t* pamh, int flags, int argc, const char** argv) {
  return bulkhead::node::guarded(pamh, flags, argc, argv, bulkhead::node::Stack::kSession);
}

int pam_sm_close_session(pam_handle_t* /*pamh*/, int /*flags*/, int /*argc*/,
                         const char** /*argv*/) {
  return PAM_SUCCESS;
}
}
