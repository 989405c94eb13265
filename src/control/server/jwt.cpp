#include "control/server/jwt.h"

#include <jwt.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/shared_library.h"
#include "base/text.h"
#include "model/lists.h"

namespace bulkhead::control::inline server {
namespace {

constexpr double kLatestExpiry = 1e15;

struct JwtCalls {
  decltype(&jwt_new) make = nullptr;
  decltype(&jwt_free) destroy = nullptr;
  decltype(&jwt_decode) decode = nullptr;
  decltype(&jwt_encode_str) encode = nullptr;
  decltype(&jwt_get_alg) algorithm = nullptr;
  decltype(&jwt_set_alg) set_algorithm = nullptr;
  decltype(&jwt_get_grant) text = nullptr;
  decltype(&jwt_get_grants_json) json = nullptr;
  decltype(&jwt_add_grant) add_text = nullptr;
  decltype(&jwt_add_grant_int) add_number = nullptr;
};

using OwnedToken = std::unique_ptr<jwt_t, decltype(&jwt_free)>;
using MallocedText = std::unique_ptr<char, void (*)(void*)>;

Result<JwtCalls> bind_jwt_calls() {
  BH_LET(const SharedLibrary library, SharedLibrary::load(BULKHEAD_JWT_LIBRARY));
  JwtCalls calls;
  BH_TRY(library.bind("jwt_new", calls.make));
  BH_TRY(library.bind("jwt_free", calls.destroy));
  BH_TRY(library.bind("jwt_decode", calls.decode));
  BH_TRY(library.bind("jwt_encode_str", calls.encode));
  BH_TRY(library.bind("jwt_get_alg", calls.algorithm));
  BH_TRY(library.bind("jwt_set_alg", calls.set_algorithm));
  BH_TRY(library.bind("jwt_get_grant", calls.text));
  BH_TRY(library.bind("jwt_get_grants_json", calls.json));
  BH_TRY(library.bind("jwt_add_grant", calls.add_text));
  BH_TRY(library.bind("jwt_add_grant_int", calls.add_number));
  return calls;
}

const Result<JwtCalls>& jwt_calls() {
  static const Result<JwtCalls> calls = bind_jwt_calls();
  return calls;
}

const unsigned char* key_bytes(const std::string& key) {
  return reinterpret_cast<const unsigned char*>(key.data());
}

// A time may have a fraction. A claim that is no number reads as `otherwise`.
std::optional<double> time_claim(jwt_t* token, const char* name, double otherwise) {
  const MallocedText json(jwt_calls()->json(token, name), std::free);
  if (!json) return std::nullopt;
  return parse_number<double>(json.get()).value_or(otherwise);
}

}  // namespace

Decision<> check_token_form(std::string_view token) {
  if (token.size() > kLongestToken)
    return bad_token(format("The token is longer than {} bytes", kLongestToken));
  constexpr std::string_view kAlphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.";
  const std::vector<std::string_view> parts = split(token, '.');
  if (token.find_first_not_of(kAlphabet) != std::string_view::npos || parts.size() != 3 ||
      holds(parts, "")) {
    return bad_token("The token is not a signed JSON Web Token");
  }
  return {};
}

Result<> load_jwt_library() {
  if (jwt_calls()) return {};
  return fail("tokens need libjwt on the controller's host: {}", jwt_calls().error().message);
}

Result<std::string> sign_token(const TokenClaims& claims, UnixTime now, const std::string& key) {
  BH_TRY(load_jwt_library());
  const JwtCalls& calls = *jwt_calls();
  jwt_t* made = nullptr;
  if (calls.make(&made) != 0) return fail("libjwt cannot make a token");
  const OwnedToken token(made, calls.destroy);
  if (calls.add_number(made, "iat", now) != 0 ||
      calls.add_number(made, "exp", claims.expiry) != 0 ||
      calls.add_text(made, "sun", claims.user.c_str()) != 0 ||
      calls.set_algorithm(made, JWT_ALG_HS256, key_bytes(key), static_cast<int>(key.size())) != 0) {
    return fail("libjwt cannot make a token for {}", printable(claims.user));
  }
  const MallocedText text(calls.encode(made), std::free);
  if (!text) return fail("libjwt cannot sign a token");
  return std::string(text.get());
}

Decision<TokenClaims> read_token(const std::string& token, UnixTime now, const std::string& key) {
  BH_TRY(check_token_form(token));
  // With no key, libjwt would check no signature.
  if (key.empty() || !jwt_calls()) return bad_token("The controller cannot check tokens");
  const JwtCalls& calls = *jwt_calls();
  jwt_t* read = nullptr;
  if (calls.decode(&read, token.c_str(), key_bytes(key), static_cast<int>(key.size())) != 0)
    return bad_token("The token is not signed with this cluster's key");
  const OwnedToken owned(read, calls.destroy);
  if (calls.algorithm(read) != JWT_ALG_HS256)
    return bad_token("The token's algorithm must be HS256");
  const std::optional<double> expiry = time_claim(read, "exp", 0);
  if (!expiry) return bad_token("The token has no expiry (exp)");
  const auto whole_expiry = static_cast<UnixTime>(std::clamp(*expiry, 0.0, kLatestExpiry));
  if (whole_expiry <= now) return bad_token("The token has expired");
  if (time_claim(read, "nbf", kLatestExpiry).value_or(0) >= static_cast<double>(now + 1))
    return bad_token("The token is not valid yet (nbf)");
  const char* user = calls.text(read, "sun");
  if (user == nullptr) user = calls.text(read, "username");
  if (user == nullptr) return bad_token("The token names no user (sun)");
  return TokenClaims{user, whole_expiry};
}

}  // namespace bulkhead::control::inline server
