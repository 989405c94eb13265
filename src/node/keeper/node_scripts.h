// A node's Prologs or Epilogs for one job, and what they leave for it.
#pragma once

#include <sys/types.h>

#include <ctime>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "model/ids.h"
#include "node/contain/child_process.h"

namespace bulkhead {

struct NodeScriptPlan {
  std::vector<std::string> patterns;
  Environment environment;
  std::string heading;      // of the output
  std::string output_path;  // where the end of that is kept, if a script fails
};

// A child runs the scripts in turn until one fails. It stays for as long as processes that they
// have started do, or until it is stopped.
class NodeScripts {
 public:
  explicit NodeScripts(const NodeScriptPlan& plan);

  // 0 if it could not be started. The caller reaps it.
  pid_t pid() const { return runner_.pid(); }
  // Once the scripts have ended: what went wrong, or an empty text. SIGCHLD announces it.
  std::optional<std::string> failure();
  bool has_ended() { return runner_.poll().has_value(); }
  // SIGTERM ends a script that still runs, and what the scripts have left running.
  void signal(int number);
  // Once it has ended: the names of the processes that it had to end.
  std::string strays();

 private:
  ChildProcess runner_;
};

// Finds what a Prolog puts into the host's /dev/shm.
class ShmChanges {
 public:
  ShmChanges();
  // The names of new files, and of directories that are new or changed, of this user or of `owner`.
  std::vector<std::string> find(UserId owner) const;

 private:
  std::vector<std::string> names_before_;
  timespec since_{};
};

}  // namespace bulkhead
