// The addresses of one host that must stay in reach while DNS does not answer. The last good ones
// serve while they are looked up again, on a thread that nothing else can hold up.
#pragma once

#include <memory>
#include <vector>

#include "base/clock.h"
#include "io/event_loop.h"
#include "io/tcp.h"

namespace bulkhead::inline io {

class AddressBook {
 public:
  using Addresses = Result<std::vector<SocketAddress>>;

  // The loop must last until the process ends.
  AddressBook(EventLoop& loop, Endpoint endpoint);

  // Never waits. The code EINPROGRESS means that the first look-up is under way.
  Addresses find();

 private:
  struct Entry {
    Addresses addresses = Failure(Error{"its address is being looked up", EINPROGRESS});
    Instant expiry;
  };

  EventLoop& loop_;
  Endpoint endpoint_;
  std::shared_ptr<Entry> entry_ = std::make_shared<Entry>();
};

}  // namespace bulkhead::inline io
