#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "base/fd.h"

namespace bulkhead {

// Work done in a child, because a job or a dead server could make it block.
class Errand {
 public:
  // The child keeps no descriptor above 2, and what `work` returns comes back through poll().
  explicit Errand(const std::function<std::string()>& work);
  // What `work` writes to its descriptor comes back through take_lines().
  struct Streaming {};
  Errand(Streaming, const std::function<void(int)>& work);

  // 0 if no child could be started. The caller reaps it.
  pid_t pid() const { return pid_; }
  // Readable when there is something for poll().
  int fd() const { return result_.get(); }
  // The result, once the child is done: empty if it failed.
  std::optional<std::string> poll();
  // What poll() has taken so far.
  const std::string& received() const { return received_; }
  // The whole lines that have come since the last call.
  std::string take_lines();

 private:
  pid_t pid_ = 0;
  Fd result_;
  std::string received_;
};

}  // namespace bulkhead
