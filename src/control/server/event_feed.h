// The committed changes of jobs' and nodes' states, for the log and for those who wait for them.
// Events cost nothing until someone asks, and stop again when nobody has for a minute.
#pragma once

#include <memory>
#include <vector>

#include "base/clock.h"
#include "control/controller/controller.h"
#include "control/server/activity_log.h"
#include "control/server/callers.h"

namespace bulkhead::control::inline server {

class EventFeed {
 public:
  EventFeed(EventLoop& loop, Callers& callers);
  ~EventFeed();

  void begin(const Snapshot& stored) { log_.begin(stored.nodes); }
  // Replies once: at once, when there is something that the caller may see, or after some seconds.
  void await(const Asked& asked, const AwaitEvents& request, const Controller& controller);
  void publish(const Changes& committed);
  // Forgets the events and the waiters. Whoever goes on from an earlier position is told of a gap.
  void stop();

 private:
  struct Reader {
    ClientId client;
    UserId uid = 0;
    Sight sight;
    uint64_t after = 0;
    UnixTime token_expiry = 0;
    Instant due;
  };
  struct Ring;

  EventPage read(Reader& reader) const;
  void answer_readers();
  void tick();

  Callers& callers_;
  ActivityLog log_;
  std::unique_ptr<Ring> ring_;  // null while nobody listens
  std::vector<Reader> readers_;
  Instant last_asked_;
  Timer tick_;
};

}  // namespace bulkhead::control::inline server
