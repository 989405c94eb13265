// A bound on what requests hold at once: for each user, and for all together.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <utility>

#include "front/web/route.h"

namespace bulkhead::front::inline web {

class WebQuota {
 public:
  struct Limit {
    size_t most = 0;
    WebResponse refusal;
  };

  // Begins empty, and gives back what it holds at its end.
  class Share {
   public:
    Share(WebQuota& quota, UserId user) : quota_(quota), user_(user) {}
    Share(const Share&) = delete;
    ~Share() { quota_.change(user_, amount_, 0); }

    tl::expected<void, WebResponse> grow_to(size_t amount) {
      if (const Limit* passed = quota_.change(user_, amount_, amount))
        return tl::unexpected(passed->refusal);
      amount_ = amount;
      return {};
    }

   private:
    WebQuota& quota_;
    UserId user_;
    size_t amount_ = 0;
  };

  WebQuota(Limit each, Limit all) : each_(std::move(each)), all_(std::move(all)) {}

 private:
  // Returns the limit that forbids it, if any.
  const Limit* change(UserId user, size_t from, size_t to) {
    if (from == to) return nullptr;
    const std::lock_guard lock(mutex_);
    if (held_[user] - from + to > each_.most) return &each_;
    if (total_ - from + to > all_.most) return &all_;
    held_[user] += to - from;
    total_ += to - from;
    return nullptr;
  }

  Limit each_;
  Limit all_;
  std::mutex mutex_;
  std::map<UserId, size_t> held_;
  size_t total_ = 0;
};

}  // namespace bulkhead::front::inline web
