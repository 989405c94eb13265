// Watches the srun and salloc processes of this host whose death ends a job.
#pragma once

#include <functional>
#include <map>

#include "io/event_loop.h"
#include "model/node_protocol.h"

namespace bulkhead {

class Submitters {
 public:
  Submitters(EventLoop& loop, std::function<void(SubmitterGone)> report)
      : report_(std::move(report)), check_(loop) {}

  void watch(const WatchSubmitter& submitter);

 private:
  void check();

  std::function<void(SubmitterGone)> report_;
  std::map<JobId, WatchSubmitter> watched_;
  Timer check_;
};

}  // namespace bulkhead
