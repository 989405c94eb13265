// Watches the srun and salloc processes of this host whose death ends a job.
#pragma once

#include <functional>
#include <map>

#include "base/clock.h"
#include "io/event_loop.h"
#include "model/node_protocol.h"

namespace bulkhead {

class Submitters {
 public:
  Submitters(EventLoop& loop, std::function<void(SubmitterGone)> report)
      : report_(std::move(report)), check_(loop) {}

  void watch(const WatchSubmitter& submitter);

 private:
  struct Watched {
    int32_t pid = 0;
    Instant submitted;
  };

  static bool is_alive(const Watched& watched);
  void check();

  std::function<void(SubmitterGone)> report_;
  std::map<JobId, Watched> watched_;
  Timer check_;
};

}  // namespace bulkhead
