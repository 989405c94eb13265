#include "front/web/http/connection.h"

#include <sys/socket.h>

namespace bulkhead::front::inline web {

void WebConnection::begin_waiting() { grace_end_ = SteadyClock::now() + grace_; }

bool WebConnection::end_waiting() {
  const Instant end = grace_end_.exchange(kNever);
  if (end != kNever) grace_ = end - SteadyClock::now();
  return end != kNever;
}

bool WebConnection::try_to_displace(Instant now) {
  Instant end = grace_end_;
  if (end > now || !grace_end_.compare_exchange_strong(end, kNever)) return false;
  is_displaced_ = true;
  shutdown(socket_.get(), SHUT_RDWR);
  return true;
}

}  // namespace bulkhead::front::inline web
