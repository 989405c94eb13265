#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "base/fd.h"
#include "base/poll_set.h"

namespace bulkhead::node::inline contain {

// Work done in a child, because a job or a dead server could make it block.
class ChildProcess {
 public:
  // The child keeps no descriptor above 2, and what `work` returns comes back through poll().
  explicit ChildProcess(const std::function<std::string()>& work);
  // What `work` writes to its descriptor comes back through take_lines().
  struct Streaming {};
  ChildProcess(Streaming, const std::function<void(int)>& work);

  // 0 if no child could be started. The caller reaps it.
  pid_t pid() const { return pid_; }
  // Readable when there is something for poll().
  int fd() const { return result_.get(); }
  // The result, once the child is done: empty if it failed.
  std::optional<std::string> poll();
  // The same, but it waits until the deadline.
  std::optional<std::string> await(Instant deadline);
  // What poll() has taken so far.
  const std::string& received() const { return received_; }
  // The whole lines that have come since the last call.
  std::string take_lines();

 private:
  pid_t pid_ = 0;
  Fd result_;
  std::string received_;
};

// False, with `slot` empty, if no child could be started.
bool start_child(std::optional<ChildProcess>& slot, const std::function<std::string()>& work);
// If `slot` holds a child that ends during the wait, empties it and passes the result on.
void watch_for_result(PollSet& set, std::optional<ChildProcess>& slot,
                      std::function<void(const std::string&)> take);

}  // namespace bulkhead::node::inline contain
