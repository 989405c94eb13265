// Keeps a few connections to the agent between requests.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "api/session/session.h"

namespace bulkhead::front::inline web {

// For any number of threads.
class SessionPool {
 public:
  struct GiveBack {
    SessionPool* pool = nullptr;
    void operator()(api::Session* session) const;
  };
  using Loan = std::unique_ptr<api::Session, GiveBack>;

  // It has no token that the controller would accept.
  Loan borrow(const std::string& state_directory);

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<api::Session>> idle_;
};

}  // namespace bulkhead::front::inline web
