// The key that signs tokens: the site's jwt_key, or one that the cluster makes at its first use
// and keeps where every controller finds it.
#pragma once

#include <mutex>
#include <string>
#include <utility>

#include "control/store/database.h"

namespace bulkhead::control::inline server {

class TokenKey {
 public:
  TokenKey(std::string site_file, StoreAddress store, Patience patience)
      : site_file_(std::move(site_file)),
        store_(std::move(store)),
        patience_(std::move(patience)) {}

  // From any thread; it may block. Once the key has been found, it is not looked for again.
  Result<std::string> bytes();

 private:
  Result<std::string> fetch() const;

  std::string site_file_;
  StoreAddress store_;
  Patience patience_;
  std::mutex mutex_;
  std::string bytes_;
  std::string last_fault_;  // is logged once, however many tokens come
};

}  // namespace bulkhead::control::inline server
