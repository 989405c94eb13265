#include "control/server/callers.h"

#include "wire/channel.h"
#include "wire/codec.h"

namespace bulkhead::control::inline server {

std::string encode_within_frame(const Reply& reply) {
  constexpr size_t kLargestReply = kLargestFrame - 1024;
  std::string bytes = encode(reply);
  if (bytes.size() <= kLargestReply) return bytes;
  return encode(
      Reply(Refusal{.message = format("The reply is larger than {} MB", kLargestFrame >> 20)}));
}

void Callers::reply(ClientId to, Reply answer) {
  figures_.complete(to, answer);
  reply_encoded(to, encode_within_frame(answer));
}

void Callers::reply_encoded(ClientId to, std::string answer) {
  waiters_.erase(to);
  turns_.end(to);
  agents_.send(to.connection, ClientReply{to.client, std::move(answer)});
}

void Callers::forget(ClientId first, ClientId last) {
  waiters_.erase(waiters_.lower_bound(first), waiters_.upper_bound(last));
  turns_.withdraw(first, last);
}

void Callers::clear() {
  turns_.clear();
  waiters_.clear();
}

}  // namespace bulkhead::control::inline server
