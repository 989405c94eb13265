#include "agent/lost_keeper.h"

#include "base/clock.h"
#include "base/files.h"
#include "contain/node_tree.h"
#include "model/early_outcome.h"

namespace bulkhead {

AttemptEnded clear_after_lost_keeper(AttemptId attempt, const SpoolEntry& entry) {
  AttemptEnded record{attempt, unix_now(),
                      node_lost("The job's keeper was killed, or its node went down.")};
  record.had_logins = entry.had_logins;
  for (const StepEnded& step : entry.ended_steps) {
    if (step.step != kWholeJob) {
      record.steps.push_back(step);
      continue;
    }
    record.end_time = step.end_time;
    record.outcome = step.outcome;
    record.duration = step.duration;
    record.warnings.emplace_back("The job's keeper was lost while it cleared up after the script.");
  }
  if (!destroy_cgroups(entry.footprint->cgroups))
    record.warnings.emplace_back("Some of the job's processes could not be killed.");
  for (const std::string& path : entry.footprint->files) (void)remove_tree(path);
  return record;
}

}  // namespace bulkhead
