// A node's Prologs or Epilogs for one job, and what they leave for it.
#pragma once

#include <sys/types.h>

#include <ctime>
#include <string>
#include <vector>

#include "base/environment.h"
#include "model/ids.h"
#include "node/contain/child_process.h"
#include "node/keeper/phase.h"

namespace bulkhead::node::inline keeper {

struct NodeScriptPlan {
  std::vector<std::string> patterns;
  Environment environment;
  std::string heading;         // of the output
  std::string output_path;     // where the end of that is kept, if a script fails
  uint32_t limit_seconds = 0;  // 0: none
};

// A child runs the scripts in turn until one fails. It stays for as long as processes that they
// have started do, or until it is stopped.
class NodeScripts {
 public:
  explicit NodeScripts(const NodeScriptPlan& plan);

  // 0 if it could not be started. The caller reaps it.
  pid_t pid() const { return runner_.pid(); }
  // For the scripts, until their limit.
  Wait await(const std::function<bool()>& is_called_off);
  // Ends a script that still runs.
  Wait cut_short();
  // After that: what went wrong, or an empty text.
  std::string failure();
  // Ends what the scripts have left running.
  Wait end_strays();
  // After that: the names of those processes.
  std::string strays();

 private:
  // SIGCHLD announces both.
  bool scripts_have_ended();
  bool has_ended() { return runner_.poll().has_value(); }
  void signal(int number);

  ChildProcess runner_;
  Instant deadline_ = kNever;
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

}  // namespace bulkhead::node::inline keeper
