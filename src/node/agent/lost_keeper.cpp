#include "node/agent/lost_keeper.h"

#include <algorithm>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "node/contain/cgroup_readings.h"
#include "node/contain/compartment.h"
#include "node/contain/directory_use.h"
#include "node/contain/node_tree.h"

namespace bulkhead::node::inline agent {
namespace {

Usage usage_left_in(const Cgroup& cgroup) {
  Meter meter;
  if (const auto memory = read_memory(cgroup)) meter.observe(*memory);
  if (const auto peak = memory_peak(cgroup)) meter.observe_peak(*peak, 0);
  Usage usage{.max_rss_bytes = meter.most_need(), .cache_bytes = meter.most_cache()};
  if (const auto time = read_cpu_time(cgroup)) {
    usage.user_cpu_us = time->user_us;
    usage.system_cpu_us = time->system_us;
  }
  return usage;
}

// The cgroups outlive the keeper, and still know what was used in them.
void add_figures(const Cgroup& job, AttemptEnded& record) {
  record.usage = usage_left_in(job);
  // After the script's end, every step has a note.
  if (record.duration) return;
  for (const std::string& name : job.child_names()) {
    std::optional<StepId> step;
    if (name == kScriptCellName) step = kBatchStep;
    if (name.starts_with(kStepCellPrefix))
      step = parse_number<StepId>(name.substr(kStepCellPrefix.size()));
    if (!step || std::ranges::count(record.steps, *step, &StepEnded::step) > 0) continue;
    record.steps.push_back({record.attempt, *step, record.end_time, record.outcome,
                            usage_left_in(job.child(name, kCellControllers)), std::nullopt,
                            record.outcome});
  }
}

}  // namespace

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
  add_figures(Cgroup::from_paths(entry.footprint->cgroups), record);
  if (!destroy_cgroups(entry.footprint->cgroups))
    record.warnings.emplace_back("Some of the job's processes could not be killed.");
  for (const std::string& path : entry.footprint->files) {
    if (!is_in_use(path)) (void)remove_tree(path);
  }
  return record;
}

}  // namespace bulkhead::node::inline agent
