// The sattach commands that watch a step's output. Whoever can tell the tasks' bytes apart serves
// them: the step's helper, or srun where the bytes do not pass through the helper.
#pragma once

#include <deque>
#include <list>
#include <string_view>

#include "base/poll_set.h"
#include "wire/channel.h"
#include "wire/client_messages.h"

namespace bulkhead::inline wire {

// With nothing to merge or to label, a node's task writes into srun's own pipes. Not on another
// host, from where no viewer's socket could be passed on to srun.
inline bool goes_straight_to_srun(const AttachStep& request, size_t tasks_on_node) {
  return tasks_on_node == 1 && !request.label && !request.terminal && request.srun_address.empty();
}

class Audience {
 public:
  // A new viewer first gets the latest output.
  void add(Fd socket);
  // A viewer that falls far behind is dropped, so that none can slow the tasks.
  void show(uint32_t task, bool is_error, std::string_view bytes);
  void watch(PollSet& set);
  // Gives slow viewers a moment to take the rest.
  void dismiss();

 private:
  std::deque<TaskOutput> latest_;
  size_t latest_bytes_ = 0;
  std::list<Channel> viewers_;
};

}  // namespace bulkhead::inline wire
