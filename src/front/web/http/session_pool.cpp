#include "front/web/http/session_pool.h"

#include <utility>

namespace bulkhead::front::inline web {
namespace {

// With more than 16 clients, an agent keeps waking up to see what they hoard.
constexpr size_t kMostIdleSessions = 8;

}  // namespace

void SessionPool::GiveBack::operator()(api::Session* session) const {
  std::unique_ptr<api::Session> owned(session);
  owned->use_token("");
  const std::lock_guard lock(pool->mutex_);
  if (pool->idle_.size() < kMostIdleSessions) pool->idle_.push_back(std::move(owned));
}

SessionPool::Loan SessionPool::borrow(const std::string& state_directory) {
  std::unique_ptr<api::Session> session;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    session = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!session || session->state_directory() != state_directory) {
    session = std::make_unique<api::Session>(state_directory);
    session->use_token("");
  }
  return {session.release(), {this}};
}

}  // namespace bulkhead::front::inline web
