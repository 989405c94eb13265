// Issues tokens, and finds out whom one stands for. The key, the library and the directory of users
// may all block, so that happens on threads, which start with the first token.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/clock.h"
#include "control/server/token_key.h"
#include "io/event_loop.h"
#include "model/replies.h"

namespace bulkhead::control::inline server {

struct Bearer {
  UserId uid = 0;
  GroupId gid = 0;
  UnixTime expiry = 0;
};

struct TokenOrder {
  IssueToken wish;  // with the user filled in
  UserId asker = 0;
  bool is_trusted = false;  // may have anyone's, whatever AuthAltParameters says
  UnixTime own_expiry = 0;  // of the token that the request came with; 0: none
};

class Tokens {
 public:
  explicit Tokens(EventLoop& loop) : loop_(loop) {}

  // Forgets the key and every token that it has checked.
  void configure(const ClusterConfig& cluster, const StoreAddress& store, const Patience& patience);

  // If it passed in the last seconds, and has not expired since.
  std::optional<Bearer> recall(const std::string& token) const;
  // The handlers run on the loop.
  void check(std::string token, std::function<void(const Decision<Bearer>&)> handler);
  void issue(TokenOrder order, std::function<void(Reply)> handler);

 private:
  struct Checked {
    Bearer bearer;
    Instant stale;
  };

  Decision<UnixTime> choose_expiry(const TokenOrder& order, UnixTime now) const;
  Workers& workers();

  EventLoop& loop_;
  Upkeep rules_;
  bool serves_only_owner_ = false;
  std::shared_ptr<TokenKey> key_;
  std::map<std::string, Checked> checked_;  // by digest, so that a search's time gives nothing away
  std::optional<Workers> workers_;
};

}  // namespace bulkhead::control::inline server
