// Watches the srun and salloc processes of this host whose death ends a job.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/clock.h"
#include "io/event_loop.h"
#include "model/node_protocol.h"

namespace bulkhead::node::inline agent {

class Submitters {
 public:
  Submitters(EventLoop& loop, std::function<void(SubmitterGone)> report)
      : loop_(loop), report_(std::move(report)), check_(loop) {}

  void watch(const WatchSubmitter& submitter);
  // Only from the process that holds the job.
  void take_salloc_end(int32_t pid, const SallocEnd& salloc_end);

 private:
  struct Watched {
    int32_t pid = 0;
    int64_t host_uptime = 0;
    std::optional<Instant> left;
    std::optional<SallocEnd> salloc_end;
  };

  void check();
  void identify();
  void note_replaced(const std::map<JobId, Watched>& replaced);

  EventLoop& loop_;
  std::function<void(SubmitterGone)> report_;
  std::map<JobId, Watched> watched_;
  std::map<JobId, Watched> gone_;  // the latest, for a controller that missed the report
  Timer check_;
  bool is_identifying_ = false;
  std::optional<Workers> identifier_;  // a process can stall the reading of its start time
};

}  // namespace bulkhead::node::inline agent
