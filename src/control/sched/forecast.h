// When the waiting jobs should start, if no others come.
#pragma once

#include <map>
#include <vector>

#include "control/sched/limit_bars.h"
#include "control/sched/lineup.h"
#include "control/sched/placer.h"

namespace bulkhead::control::inline sched {

struct Expectation {
  std::optional<Estimate> estimate;
  uint32_t jobs_ahead = 0;  // in its partition
};

// Plans the first few hundred jobs. Valid until the inventory's layout changes.
class Forecast {
 public:
  Forecast(const SiteView& site, const Queue& queue, Reasons& reasons, UnixTime now)
      : site_(site), queue_(queue), now_(now), lineup_(site, queue, reasons, now), plan_(site) {}

  // Does one bounded piece of work. False once the forecast is complete.
  bool step(const Dispatcher& dispatcher);

  UnixTime time() const { return now_; }
  const Expectation* find(JobId job) const { return find_in(expectations_, job); }
  // For a job that would come after all of those.
  std::optional<Estimate> estimate(const std::shared_ptr<const JobSpec>& spec);
  // For each component of such a job, or nothing.
  std::vector<Estimate> estimate(const std::vector<std::shared_ptr<const JobSpec>>& components);

 private:
  // False if the job waits for something that no plan foresees.
  bool plan_job(const Turn& turn, const Entry& entry, const Dispatcher& dispatcher);
  // Promises the job its slot if `keeps` is set.
  std::optional<Estimate> place(const Group& group, UnixTime not_before, bool keeps);
  std::vector<Estimate> place_together(Group& leader, UnixTime not_before, bool keeps);
  Estimate describe(const Demand& demand, const Slot& slot) const;

  const SiteView& site_;
  const Queue& queue_;
  UnixTime now_;
  Lineup lineup_;
  Plan plan_;
  LimitBars bars_{site_};
  std::shared_ptr<Group> group_;  // of the last job that was planned
  uint32_t tasks_left_ = 0;       // of that job
  uint32_t planned_ = 0;
  std::map<const PartitionStock*, uint32_t> jobs_in_partition_;
  // Without backfill, nobody starts earlier.
  std::map<const PartitionStock*, UnixTime> latest_start_;
  std::map<JobId, Expectation> expectations_;
};

}  // namespace bulkhead::control::inline sched
