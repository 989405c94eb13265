// JSON Web Tokens with Slurm's claims, signed with HS256. libjwt is loaded at the first call, so
// any of these may block.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "model/replies.h"

namespace bulkhead::control::inline server {

inline constexpr size_t kLongestToken = 8192;

struct TokenClaims {
  std::string user;
  UnixTime expiry = 0;
};

inline tl::unexpected<Refusal> bad_token(std::string why) {
  return refuse(std::move(why), "", RefusalKind::kBadToken);
}

// What can be told without the key or the library.
Decision<> check_token_form(std::string_view token);

Result<> load_jwt_library();
Result<std::string> sign_token(const TokenClaims& claims, UnixTime now, const std::string& key);
// No refusal repeats any part of the token.
Decision<TokenClaims> read_token(const std::string& token, UnixTime now, const std::string& key);

}  // namespace bulkhead::control::inline server
