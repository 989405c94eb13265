// How the PAM module finds a user's job and joins it. It is in frames of plain text, since the
// module runs inside sshd, and on a socket that only root can open.
//   "UID"                         the agent answers with that user's attempts, newest first
//   "UID ATTEMPT" and a socket    the attempt's keeper sends a LoginAnswer on that socket
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/environment.h"

namespace bulkhead::inline wire {

// Among a node's files in the state directory.
inline constexpr std::string_view kLoginSocket = "logins.sock";

enum class LoginVerdict : uint8_t {
  kAdmitted,
  kNotYet,      // the job's Prolog runs
  kRefused,     // the job is ending or suspended
  kNoEntrance,  // the job runs, but cannot be joined
};

// With kAdmitted come descriptors: each cgroup's list of processes, and then the namespaces.
struct LoginAnswer {
  LoginVerdict verdict = LoginVerdict::kRefused;
  std::string reason;
  size_t cgroups = 0;
  Environment variables;

  std::string pack() const;
  static std::optional<LoginAnswer> unpack(std::string_view bytes);
};

}  // namespace bulkhead::inline wire
