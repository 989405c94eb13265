// The queue and the ended jobs as each user may see them, kept between that user's requests so that
// turning a page or typing a letter does not list them again.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "api/session/session.h"
#include "base/clock.h"
#include "front/page/job_list.h"

namespace bulkhead::front::inline page {

inline constexpr uint32_t kMostListedHours = 24 * 366;

// From the controller, however many pages it takes, until the list is full.
api::Answer<JobList> list_queue(api::Session& session, ListJobs listing);

// For any number of threads.
class JobLists {
 public:
  using Shared = std::shared_ptr<const JobList>;

  // The jobs that ended in the last `hours`, or with 0 the queue. `caller` is whom the controller
  // has just taken the session for.
  api::Answer<Shared> get(api::Session& session, const CallerView& caller, uint32_t hours);

 private:
  using Key = std::tuple<UserId, bool, uint32_t>;  // the user, whether an operator, the hours
  struct Slot {
    std::mutex filling;  // guards the next three
    Shared list;
    Instant fresh_until;
    Instant grows_until;  // then a list of ended jobs is made afresh
    Instant made = SteadyClock::now();
    size_t bytes = 0;  // guarded by JobLists::mutex_
  };

  std::shared_ptr<Slot> find_slot(const Key& key);
  void make_room(Slot& filled, size_t bytes);

  std::mutex making_[2][2];  // for queues and for ended jobs
  std::mutex mutex_;         // taken after Slot::filling
  std::map<Key, std::shared_ptr<Slot>> slots_;
};

}  // namespace bulkhead::front::inline page
