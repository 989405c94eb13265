// What `sbatch --wait` shows on a terminal.
#pragma once

#include <cstdint>
#include <string>

#include "api/session/session.h"
#include "base/progress.h"

namespace bulkhead::front::inline cli {

// It connects only when it is first asked, and asks the controller once a second at most.
class WaitProgress {
 public:
  WaitProgress(const std::string& state_directory, JobId job);

  Progress describe();

 private:
  api::Answer<Progress> look();
  api::Answer<void> count_failures(uint64_t ended);

  api::Session session_;
  JobId job_;
  Progress latest_;
  Instant next_look_;
  uint64_t tasks_ = 0;  // 0: it is no array
  uint64_t ended_ = 0;
  uint64_t failed_ = 0;  // of those
};

}  // namespace bulkhead::front::inline cli
