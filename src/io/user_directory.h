#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "io/event_loop.h"

namespace bulkhead {

struct Identity {
  std::string name;  // the number, for a user that the system does not know
  std::vector<uint32_t> groups;
  std::vector<std::string> group_names;
};

// Looks users up off the event loop, so that a stalled directory server delays only those who
// need it. Answers are kept for a second: enough for a burst of jobs, and never stale for long.
class UserDirectory {
 public:
  using Handler = std::function<void(const Identity&)>;

  UserDirectory(EventLoop& loop, bool with_group_names);

  // Handlers for one user run in the order of the calls, and at once if the answer is known.
  void find(uint32_t uid, uint32_t gid, Handler handler);

  // The same, but an answer of the last minutes will do while a new one is fetched.
  void find_recent(uint32_t uid, uint32_t gid, Handler handler);

 private:
  using Key = std::pair<uint32_t, uint32_t>;
  struct Entry {
    Identity identity;
    Instant expiry;
    std::vector<Handler> waiting;
  };

  void deliver(Key key, const Identity& identity);

  EventLoop& loop_;
  bool with_group_names_;
  std::map<Key, Entry> entries_;
  Workers workers_{2};
};

}  // namespace bulkhead
