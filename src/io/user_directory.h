#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "io/event_loop.h"

namespace bulkhead::inline io {

struct Identity {
  std::string name;  // the number, for a user that the system does not know
  std::vector<uint32_t> groups;
  std::vector<std::string> group_names;
};

// Looks each user up on a thread of its own, so that a stalled directory server delays only those
// who need it. Answers are kept for a second: enough for a burst of jobs, and never stale for long.
class UserDirectory {
 public:
  using Handler = std::function<void(const Identity&)>;

  UserDirectory(EventLoop& loop, bool with_group_names);
  // Does not wait for look-ups that are stalled.
  ~UserDirectory();

  // Handlers for one user run in the order of the calls, and at once if the answer is known.
  void find(uint32_t uid, uint32_t gid, Handler handler);

  // For what does not depend on groups. An answer of the last minutes will do while a new one is
  // fetched. If the directory stalls, so will any earlier one, or the name or the number alone.
  void find_recent(uint32_t uid, uint32_t gid, Handler handler);

 private:
  using Key = std::pair<uint32_t, uint32_t>;
  struct Entry {
    Identity identity;
    std::optional<Instant> fetched;
    bool is_being_fetched = false;
    bool is_stalled = false;
    std::vector<Handler> waiting;
    std::vector<Handler> impatient;
    std::optional<Timer> stall;
  };
  struct Mailbox;

  void fetch(Key key, Entry& entry);
  void start_threads();
  void note_stall(Key key);
  void deliver(Key key, const Identity& identity);

  EventLoop& loop_;
  bool with_group_names_;
  std::map<Key, Entry> entries_;
  std::deque<Key> without_thread_;
  size_t threads_ = 0;
  Timer thread_retry_;
  std::shared_ptr<Mailbox> mailbox_;
};

}  // namespace bulkhead::inline io
