// The server's part of what sdiag shows.
#pragma once

#include <array>
#include <optional>

#include "base/clock.h"
#include "control/controller/events.h"

namespace bulkhead::control::inline server {

class Figures {
 public:
  void count_request(ClientId from, const Request& request);
  void count_slice(Instant began);
  void count_commit(Instant began);
  // For every reply as it leaves. It is the controller that allows a reset.
  void complete(ClientId to, Reply& reply);

 private:
  struct Tally {
    const char* name;
    uint64_t count;
  };

  Diagnostics counts_;
  std::array<Tally, std::variant_size_v<Request>> requests_{};
  std::optional<ClientId> resetter_;
};

}  // namespace bulkhead::control::inline server
