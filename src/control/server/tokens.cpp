#include "control/server/tokens.h"

#include <unistd.h>

#include <algorithm>

#include "base/users.h"
#include "control/server/jwt.h"
#include "control/store/store.h"

namespace bulkhead::control::inline server {
namespace {

constexpr int64_t kDefaultLifespan = 1800;
constexpr size_t kTokenThreads = 4;
constexpr size_t kMostCheckedTokens = 4096;
constexpr std::chrono::seconds kCheckLasts(5);
constexpr size_t kLongestUserName = 256;

// `owner_only` is for a cluster that was started without root.
Decision<Bearer> find_bearer(const TokenClaims& claims, bool owner_only) {
  const std::string& name = claims.user;
  const bool is_a_name = name.size() <= kLongestUserName && name.find('\0') == std::string::npos;
  const auto user = is_a_name ? find_user(name) : std::nullopt;
  // In a container, the owner may have nothing but a number.
  if (!user && name == std::to_string(geteuid()) && !find_user(geteuid()))
    return Bearer{geteuid(), getegid(), claims.expiry};
  if (!user) return bad_token("The token's user is unknown on the controller's host");
  if (owner_only && user->uid != geteuid())
    return bad_token(format("This cluster serves only user {}, who started it", geteuid()));
  return Bearer{user->uid, user->gid, claims.expiry};
}

Decision<Bearer> judge_token(const std::string& token, TokenKey& key, bool owner_only) {
  const Result<std::string> bytes = key.bytes();
  if (!bytes && is_outage(bytes.error()))
    return refuse(kNoContact, "the store is away", RefusalKind::kUnavailable);
  if (!bytes) return bad_token("The controller cannot check tokens; its log says why");
  BH_LET(const TokenClaims claims, read_token(token, unix_now(), *bytes));
  return find_bearer(claims, owner_only);
}

Reply make_token(const TokenOrder& order, const TokenClaims& claims, UnixTime now, TokenKey& key,
                 bool owner_only) {
  const Decision<Bearer> bearer = find_bearer(claims, owner_only);
  if (!order.is_trusted && (!bearer || bearer->uid != order.asker)) {
    return Refusal{RefusalKind::kDenied, "Invalid user id",
                   "only root, SlurmUser and the cluster's owner get tokens for other users"};
  }
  if (!bearer) return Refusal{.message = "Invalid user id", .detail = bearer.error().message.text};
  const Result<std::string> bytes = key.bytes();
  if (!bytes) return Refusal{.message = bytes.error().message};
  Result<std::string> text = sign_token(claims, now, *bytes);
  if (!text) return Refusal{.message = text.error().message};
  return IssuedToken{std::move(*text)};
}

}  // namespace

void Tokens::configure(const ClusterConfig& cluster, const StoreAddress& store,
                       const Patience& patience) {
  rules_ = cluster.upkeep;
  // SlurmUser's controller has agents of root's.
  const Membership& members = cluster.membership;
  serves_only_owner_ =
      geteuid() != 0 && (members.controllers.empty() || members.slurm_user.empty());
  key_ = std::make_shared<TokenKey>(rules_.token_key_file, store, patience);
  checked_.clear();
}

std::optional<Bearer> Tokens::recall(const std::string& token) const {
  const auto found = checked_.find(make_blob(token).digest);
  if (found == checked_.end()) return std::nullopt;
  const auto& [bearer, stale] = found->second;
  if (stale <= SteadyClock::now() || bearer.expiry <= unix_now()) return std::nullopt;
  return bearer;
}

void Tokens::check(std::string token, std::function<void(const Decision<Bearer>&)> handler) {
  workers().post([this, token = std::move(token), handler = std::move(handler), key = key_,
                  owner_only = serves_only_owner_] {
    loop_.post([this, handler, key, digest = make_blob(token).digest,
                verdict = judge_token(token, *key, owner_only)] {
      if (key != key_) {
        return handler(
            refuse(kNoContact, "the configuration has changed", RefusalKind::kUnavailable));
      }
      if (checked_.size() >= kMostCheckedTokens) checked_.clear();
      if (verdict) checked_[digest] = {*verdict, SteadyClock::now() + kCheckLasts};
      handler(verdict);
    });
  });
}

void Tokens::issue(TokenOrder order, std::function<void(Reply)> handler) {
  const UnixTime now = unix_now();
  const Decision<UnixTime> expiry = choose_expiry(order, now);
  if (!expiry) return handler(expiry.error());
  const TokenClaims claims{order.wish.user, *expiry};
  workers().post([this, order = std::move(order), claims, now, handler = std::move(handler),
                  key = key_, owner_only = serves_only_owner_] {
    loop_.post(
        [handler, made = make_token(order, claims, now, *key, owner_only)] { handler(made); });
  });
}

Decision<UnixTime> Tokens::choose_expiry(const TokenOrder& order, UnixTime now) const {
  if (!order.is_trusted && !rules_.users_make_tokens)
    return denied("AuthAltParameters has disable_token_creation");
  int64_t longest = INT32_MAX;
  std::string_view bound = "the longest there is";
  if (!order.is_trusted && rules_.longest_token_seconds > 0) {
    longest = std::min(longest, rules_.longest_token_seconds);
    bound = "max_token_lifespan";
  }
  if (order.own_expiry != 0 && order.own_expiry - now < longest) {
    longest = order.own_expiry - now;
    bound = "what is left of the token that asks";
  }
  const int64_t lifespan = order.wish.lifespan.value_or(std::min(kDefaultLifespan, longest));
  if (lifespan < 1 || lifespan > longest) {
    return refuse(kInvalidTimeLimit,
                  format("the lifespan must be from 1 to {} seconds, which is {}", longest, bound));
  }
  return now + lifespan;
}

Workers& Tokens::workers() { return workers_ ? *workers_ : workers_.emplace(kTokenThreads); }

}  // namespace bulkhead::control::inline server
