// The server's part of what sdiag shows.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "base/clock.h"
#include "control/controller/events.h"

namespace bulkhead::control::inline server {

class Figures {
 public:
  // And logs it, if the log's level asks for that.
  void count_request(const Caller& from, const Request& request);
  void count_slice(Instant began);
  void count_commit(Instant began);
  // For every reply as it leaves. It is the controller that allows a reset.
  void complete(ClientId to, Reply& reply);

 private:
  struct Tally {
    const char* name;
    uint64_t count;
    uint64_t total_us;
  };
  struct Underway {
    Instant began;
    size_t kind;
    UserId uid;
  };

  void count_reply(ClientId to);

  Diagnostics counts_;
  std::array<Tally, std::variant_size_v<Request>> requests_{};
  std::map<UserId, Tally> users_;
  std::map<ClientId, Underway> underway_;
  std::optional<ClientId> resetter_;
};

}  // namespace bulkhead::control::inline server
